// Proves that sizes within a node hold no wanted subset, and picks the term to branch on.
#pragma once

#include <vector>

#include "search/exact/incumbents.hpp"
#include "search/exact/least_squares/node.hpp"

namespace beamstep::detail::exact {

/// Holds one thread's scratch memory.
class Bounds {
 public:
  explicit Bounds(const ColumnSpace& space);

  /// Raises the node's least size and lowers its most. Returns whether any size is left.
  bool narrow(LeastSquaresNode& node, Limits& limits);

  /// A lower bound on the rank of the node's subsets of this size, as of the last narrow().
  int least_rank(const LeastSquaresNode& node, int size) const {
    return terms_.least_rank(node, size);
  }

  /// A lower bound on the RSS for each size in the range, from the least. It serves least_rank()
  /// too.
  std::vector<double> by_size(LeastSquaresNode& node);

  /// The free term whose loss would cost most, so that the subsets without it are soon pruned.
  /// A dependent column counts as if it explained that much more of the RSS.
  int strongest_term(LeastSquaresNode& node, double dependence_bonus);

 private:
  struct Separable {
    double rest;  ///< the bound before any summand is taken off
    double gap;   ///< c'b - b'Db
  };

  /// The free columns of a dependent set, and by their number the most that some of them gain.
  struct Set {
    int size = 0;  ///< 0 if its columns count one by one, like any others
    int most_taken = 0;
    int positions[most_in_a_bounded_set];
    double gains[most_in_a_bounded_set + 1];
  };

  bool has_wrong_sign(LeastSquaresNode& node, int position) const;
  double rss_of_all(LeastSquaresNode& node) const;
  Separable separable_bound(LeastSquaresNode& node);
  double bound_sets(LeastSquaresNode& node);
  double bound_set(LeastSquaresNode& node, double anchor, Set& set);
  void add_sets(LeastSquaresNode& node);
  void tune_theta(LeastSquaresNode& node, double gap, int added);
  void add_up_largest(int terms, int count);

  const ColumnSpace& space_;
  FreeTerms terms_;
  Matrix values_;  // one for each free column or, once summed, term
  Matrix scaled_;  // D b over the root of the curvature, for each free column
  std::vector<Set> sets_;
  std::vector<double> largest_;  // [r]: the sum of the r largest values
};

}  // namespace beamstep::detail::exact

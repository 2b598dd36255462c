// Proves that sizes within a branch hold no wanted subset, and picks the term to branch on.
#pragma once

#include <vector>

#include "search/exact/branch.hpp"
#include "search/exact/incumbents.hpp"

namespace beamstep::detail::exact {

/// Holds one thread's scratch memory.
class Bounds {
 public:
  explicit Bounds(const Terms& terms);

  /// Raises the branch's least size and lowers its most. Returns whether any size is left.
  bool narrow(Branch& branch, Limits& limits);

  /// A lower bound on the rank of the branch's subsets of this size, as of the last narrow().
  int least_rank(const Branch& branch, int size) const {
    const int added = size - branch.size();
    return branch.rank + (added < count_of(least_columns_) ? least_columns_[added] : added);
  }

  /// The free term whose loss would cost most, so that the subsets without it are soon pruned.
  int strongest_term(Branch& branch);

 private:
  struct Separated {
    double rest;  ///< the bound before any summand is taken off
    double gap;   ///< c'b - b'Db
  };

  void count_least_columns(const Branch& branch);
  Separated separate(Branch& branch);
  void tune_theta(Branch& branch, double gap, int added);
  void merge_by_term(const Branch& branch);
  void add_up_largest(int terms, int count);

  Matrix values_;                   // one for each free column or, once merged, term
  std::vector<int> merged_terms_;   // the term of each merged value
  std::vector<int> slot_of_term_;   // its position among them, or -1 between uses
  std::vector<double> largest_;     // [r]: the sum of the r largest values
  std::vector<int> least_columns_;  // [r]: of any r free terms; empty if that is r
};

}  // namespace beamstep::detail::exact

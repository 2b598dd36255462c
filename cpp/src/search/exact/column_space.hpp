// Ranks and residuals of any set of columns, by orthogonal projections.
#pragma once

#include <optional>
#include <vector>

#include "linear/matrix.hpp"
#include "problem/problem.hpp"

namespace beamstep::detail::exact {

/// Bounds cost the cube of the columns, so a node with more than this has none.
constexpr int most_bounded_columns = 600;

struct Residual {
  int rank = 0;        ///< with the intercept and the forced columns
  double squares = 0;  ///< the RSS, in the standardised response's units
};

/// A result depends on the terms asked for, and not on earlier calls.
class ColumnSpace {
 public:
  /// `reduced` has the weighted `columns`, or their triangular factor: the intercept, the forced
  /// columns, those of the `reachable` terms, and a response, which may be zero.
  ColumnSpace(const Problem& problem, std::vector<int> reachable, Span<int> columns, Matrix reduced,
              const Monitor& monitor);

  const Terms& terms() const { return problem_.terms(); }
  const Constraints& constraints() const { return problem_.constraints(); }
  /// The terms that some model holds, given the constraints.
  const std::vector<int>& reachable() const { return reachable_; }
  /// The forced columns that are not aliased.
  const std::vector<int>& starting_columns() const { return starting_columns_; }
  int starting_rank() const { return 1 + count_of(starting_columns_); }

  /// Disjoint sets of ascending terms, such as full sets of dummy columns, in which each term is
  /// one column, is bound by no constraint, and is exactly a combination of the others.
  const std::vector<std::vector<int>>& dependent_sets() const { return dependent_sets_; }
  /// Which of them holds the term, or -1.
  int set_of(int term) const { return set_of_term_[term]; }
  /// With these multipliers, the starting model explains the sum of a set's columns.
  double multiplier(int term) const { return multipliers_[term]; }

  /// Above every column's number.
  int columns() const { return problem_.columns(); }
  /// The length of every column here.
  Index rows() const { return reduced_.rows(); }
  const double* column(int index) const { return reduced_.column(position_[index]); }
  double total_weight() const;
  double mean(int index) const;
  double centred_squares(int index) const { return centred_squares_[index]; }
  /// Whether a column with this residual sum of squares is aliased.
  bool is_aliased(int index, double squares) const { return squares <= aliased_below_[index]; }

  /// Fills `block` with the columns of `held`, then `others`, then the response, each less what the
  /// starting model explains, and projects the first out of the rest. Appends to `kept` the columns
  /// of `held` that are not aliased.
  Residual project(Span<int> held, Span<int> others, const Monitor& monitor, Matrix& block,
                   std::vector<int>* kept = nullptr) const;
  /// The same for ascending terms that are to be a model. Empty if the constraints refuse them, or
  /// one adds no rank to the others.
  std::optional<Residual> project_model(Span<int> held, const Monitor& monitor, Matrix& block,
                                        std::vector<int>* kept = nullptr) const;

 private:
  void find_dependent_sets(Span<int> columns, const Monitor& monitor);
  bool is_interchangeable(int column) const;

  const Problem& problem_;
  std::vector<int> reachable_;
  std::vector<int> position_;  // of each of the problem's columns in the two matrices
  Matrix reduced_;
  Matrix residuals_;  // the same without what the starting model explains
  std::vector<double> centred_squares_;
  std::vector<double> aliased_below_;
  std::vector<int> starting_columns_;
  std::vector<std::vector<int>> dependent_sets_;
  std::vector<int> set_of_term_;
  std::vector<double> multipliers_;
};

double squares_of(const Matrix& block, Index column);

/// One step of modified Gram-Schmidt, whose residuals are as accurate as Householder's: projects a
/// column out of the later ones before `end`. Returns false instead if its squares are negligible.
bool project_out(Matrix& block, int column, Index end, double negligible, const Monitor& monitor);

}  // namespace beamstep::detail::exact

// Least squares on any subset by orthogonal projections: all that the exact search reports.
#pragma once

#include <optional>
#include <vector>

#include "problem/sample.hpp"
#include "scorers/gaussian/profile.hpp"

namespace beamstep::detail::exact {

struct Residual {
  int rank = 0;        ///< with the intercept and the forced columns
  double squares = 0;  ///< the RSS, in the standardised response's units
};

/// Reads the data once. A result depends on the terms asked for, and not on earlier calls.
class Fitter {
 public:
  /// Throws StartFailure if the starting model cannot be scored.
  Fitter(const Sample& sample, const Scoring& scoring, const Monitor& monitor);

  const Terms& terms() const { return problem_.terms(); }
  const Constraints& constraints() const { return problem_.constraints(); }
  const GaussianProfile& likelihood() const { return likelihood_; }
  /// The terms that some order of entry admits, given the prerequisites.
  const std::vector<int>& reachable() const { return reachable_; }
  int starting_rank() const { return starting_rank_; }
  /// The length of the columns that project() gives.
  Index rows() const { return residuals_.rows(); }
  /// Infinite where a model of this size and rank has no score.
  double penalty(int size, int rank) const { return penalties_[size](rank); }
  double score(int size, Residual residual) const {
    return likelihood_.minus_two_log_likelihood(residual.squares) + penalty(size, residual.rank);
  }
  double tie(double score) const { return penalties_[0].tie(score); }

  /// Fills `block` with the columns of `terms`, then `others`, then the response, and projects
  /// the first out of the rest.
  Residual project(Span<int> terms, Span<int> others, const Monitor& monitor, Matrix& block) const;
  /// Whether a column with this residual sum of squares is aliased.
  bool is_aliased(int column, double squares) const { return squares <= aliased_below_[column]; }

  /// For ascending terms. Empty if one of them lacks a prerequisite or adds no rank to the others.
  std::optional<Residual> fit(Span<int> terms, const Monitor& monitor, Matrix& block) const;

  Model describe(const std::vector<int>& terms, Residual residual) const;
  Coefficients coefficients(Span<int> terms, const Monitor& monitor) const;

 private:
  void read(const Sample& sample, const Monitor& monitor);
  void project_starting_model(const Monitor& monitor);

  const Problem& problem_;
  std::vector<int> reachable_;
  std::vector<int> position_;  // of each of the problem's columns in the two matrices
  Matrix reduced_;             // the rows, or their triangular factor where that is smaller
  Matrix residuals_;           // the same without what the starting model explains
  std::vector<double> aliased_below_;
  int starting_rank_ = 1;
  GaussianProfile likelihood_;
  std::vector<Penalty> penalties_;  // by size
};

double squares_of(const Matrix& block, Index column);

/// One step of modified Gram-Schmidt, whose residuals are as accurate as Householder's: projects a
/// column out of the later ones before `end`. Returns false instead if its squares are negligible.
bool project_out(Matrix& block, int column, Index end, double negligible, const Monitor& monitor);

}  // namespace beamstep::detail::exact

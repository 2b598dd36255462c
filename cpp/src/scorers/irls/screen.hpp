// Bounds the deviance of many children of one parent at once, where each adds one coefficient.
#pragma once

#include <vector>

#include "scorers/irls/newton.hpp"

namespace beamstep::detail {

/// The parent's equations, in the metric that its children are screened in.
///
/// Any positive weights give a step that solves the child's score equations, and so a bound. The
/// likelihood's own curvature gives the tightest. But near separation its step overshoots on the
/// confident rows and proves nothing, so there each row's share of the step is reweighted.
struct Metric {
  Columns design;
  Span<double> max_norms;  ///< the largest absolute value of each column
  const Evaluation* evaluation = nullptr;
  const Equations* equations = nullptr;

  /// Chooses the metric at a point whose `own` equations are solved.
  void choose(const Likelihood& likelihood, Newton& newton, const Evaluation& at,
              const Equations& own);
  bool is_reweighted() const { return equations == &reweighted_equations; }
  const Evaluation& weighting() const { return is_reweighted() ? reweighted : *evaluation; }

  Matrix shares;
  Evaluation reweighted;
  Equations reweighted_equations;
};

/// Holds the buffers of one thread.
class Screen {
 public:
  /// Takes the first Newton step of each child, with the children across the vector lanes.
  void solve(const Likelihood& likelihood, const Metric& metric, Columns columns,
             Span<double> max_norms, const Monitor& monitor);

  /// Whether the child's column is far from aliased. Otherwise nothing below holds.
  bool is_sound(int child) const { return pivot_ratio_(child) > least_sound_pivot_ratio; }
  /// Twice the gain that the step promises.
  double decrement(int child) const { return decrement_(child); }
  /// A bound on the gain that needs no pass over the rows.
  double rough_gain(const Likelihood& likelihood, const Metric& metric, int child) const;
  /// The family's own bound, from the step's change on every row.
  double close_gain(const Likelihood& likelihood, const Metric& metric, int child,
                    const double* column);

 private:
  Matrix steps_;  // a row for each child, and a column for each coefficient, its own last
  Matrix pivot_ratio_;
  Matrix gross_;
  Matrix decrement_;
  Matrix largest_change_;
  Matrix change_;
  std::vector<const double*> pointers_;
  std::vector<double> factors_;
};

}  // namespace beamstep::detail

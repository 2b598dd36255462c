// Damped Newton's method (IRLS) for any Likelihood (McCullagh and Nelder 1989, section 2.5). For
// the columns X, with residuals r and curvatures W, each step solves X'WX step = X'r by Cholesky.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "families/dual_bound.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

/// Coefficient a * predictors + k belongs to column a and linear predictor k.
struct Point {
  Matrix linear;
  Evaluation evaluation;
};

/// Above this pivot_ratio a step has the digits that a proof needs, and no column may be aliased.
constexpr double least_sound_pivot_ratio = 1e-7;

/// Newton's equations H step = gradient at one point.
struct Equations {
  Matrix upper;  ///< H, and after solve() its Cholesky factor
  std::vector<double> gradient;
  std::vector<double> step;
  double decrement = 0;    ///< gradient' step: twice the gain that the step promises
  double pivot_ratio = 1;  ///< the least ratio of a squared pivot to its diagonal entry

  /// How far any linear predictor has moved since H was formed. H is right to about that share.
  double staleness = 0;

  /// Factors the columns from `first` on, the earlier ones being done with the given pivot_ratio.
  void solve(int first, double earlier_pivot_ratio);
  bool is_sound() const { return pivot_ratio > least_sound_pivot_ratio; }
};

enum class Outcome {
  converged,
  separated,  ///< the loss has the limit 0
  exceeds,    ///< the least loss is proven to lie above the ceiling
  failed,
};

struct Solution {
  Outcome outcome;
  double loss;  ///< the least loss, or for `exceeds` a lower bound on it
  double dispersion = 1;
  bool drifts = false;  ///< the loss has converged, but the steps do not shrink
};

/// Rough costs, in multiply-adds, that depend on neither the machine nor the values: of the linear
/// predictors and the loss, and of those with Newton's equations.
double cost_of_evaluating(const Likelihood& likelihood, int columns);
double cost_of_newton_step(const Likelihood& likelihood, int columns);

/// Holds the buffers of one thread.
class Newton {
 public:
  /// The monitor has the threads that long columns may use, and must outlive that use.
  void use(const Likelihood& likelihood, const Monitor& monitor);

  /// The rough cost of all that was done since the last call.
  double take_work() { return std::exchange(work_, 0); }

  /// Evaluates the likelihood at the coefficients. The point's dispersion is where that starts.
  void locate(Columns design, const std::vector<double>& coefficients, Point& point) const;
  /// Fills the block of H and of the gradient for the columns `right`, against the columns `left`.
  /// Coefficient i of `left` and j of `right` meet at out(i, j).
  void add_information(const Evaluation& evaluation, Columns left, Columns right, bool symmetric,
                       double* out, Index stride);
  void gradient_of(const Evaluation& evaluation, Columns columns, double* out);
  /// Fills in H and the gradient.
  void form(Columns design, const Evaluation& evaluation, Equations& equations);
  /// Forms and solves the equations, with `damping` added to the diagonal of H.
  void linearise(Columns design, const Evaluation& evaluation, Equations& equations,
                 double damping = 0);
  /// Lowers the pivot_ratio of solved equations by the digits that the entries of H had already
  /// lost, for their last columns. Without this, rounding can pass for information on an aliased
  /// column.
  void allow_for_cancellation(const Evaluation& evaluation, Columns last,
                              Equations& equations) const;

  /// DualBound::gain for the step of solved equations.
  double first_gain_bound(Columns design, const Point& at, const Equations& equations);

  /// Minimises the loss from `from`, whose equations are solved; they are overwritten. Stops as
  /// soon as the minimum is proven to lie above `ceiling`.
  Solution minimise(Columns design, const Point& from, Equations& equations,
                    std::vector<double>& coefficients, double ceiling);
  /// The same from any coefficients, with no ceiling.
  Solution minimise_from(Columns design, std::vector<double>& coefficients, Dispersion dispersion);

  /// What more a reported fit needs.
  struct Polished {
    Solution solution;
    std::vector<double> drift;  ///< the last step, if it does not shrink: no maximum exists
    Equations information;
  };
  /// Minimises from the coefficients to full accuracy, and follows a separating direction until the
  /// fitted probabilities are 0 or 1. Gives up where the equations' pivot_ratio is below the least.
  std::optional<Polished> polish(Columns design, std::vector<double>& coefficients,
                                 double dispersion, double least_pivot_ratio);

 private:
  void apply(Columns design, const std::vector<double>& coefficients, Matrix& out) const;
  double change_by(Columns design, const Equations& equations);
  bool has_converged(const Point& at, const Equations& equations, double largest_change) const;
  double lower_bound(Columns design, const Point& at, const Equations& equations, double ceiling);
  Point* search_line(const Point& at, const Equations& equations, double largest_change,
                     std::vector<double>& coefficients);
  Point* advance(Columns design, const Point& at, Equations& equations, double largest_change,
                 std::vector<double>& coefficients);

  const Likelihood* likelihood_ = nullptr;
  const Monitor* monitor_ = nullptr;
  Point points_[2];
  double work_ = 0;
  double moved_ = 0;  // the largest_change of the last step taken
  Matrix change_;
  Matrix block_;
  Evaluation clipped_;
  Matrix clipped_change_;
  Equations clipped_equations_;
};

}  // namespace beamstep::detail

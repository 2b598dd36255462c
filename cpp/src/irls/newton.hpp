// Damped Newton's method (IRLS) for any Likelihood.
#pragma once

#include <optional>
#include <vector>

#include "irls/likelihood.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

/// Coefficient a * predictors + k belongs to column a and linear predictor k.
struct Point {
  Matrix linear;
  Tangent tangent;
};

/// Above this health a step has the digits that a proof needs, and no column may be aliased.
constexpr double least_sound_health = 1e-7;

/// Newton's equations H step = gradient at one point.
struct Equations {
  Matrix upper;  ///< H, and after solve() its Cholesky factor
  std::vector<double> gradient;
  std::vector<double> step;
  double decrement = 0;  ///< gradient' step: twice the gain that the step promises
  double health = 1;     ///< the least ratio of a squared pivot to its diagonal entry

  /// How far any linear predictor has moved since H was formed. H is right to about that share.
  double staleness = 0;

  /// Factors the columns from `first` on, the earlier ones being done with the given health.
  void solve(int first, double earlier_health);
  bool is_sound() const { return health > least_sound_health; }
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
};

/// Holds the buffers of one thread.
class Newton {
 public:
  /// The monitor has the threads that long columns may use, and must outlive that use.
  void use(const Likelihood& likelihood, const Monitor& monitor);

  /// Evaluates the likelihood at the coefficients. The point's dispersion is where that starts.
  void locate(Columns design, const std::vector<double>& coefficients, Point& point) const;
  /// Fills the block of H and of the gradient for the columns `right`, against the columns `left`.
  /// Coefficient i of `left` and j of `right` meet at out(i, j).
  void add_information(const Tangent& tangent, Columns left, Columns right, bool symmetric,
                       double* out, Index stride);
  void gradient_of(const Tangent& tangent, Columns columns, double* out);
  /// Forms and solves the equations, with `damping` added to the diagonal of H.
  void linearise(Columns design, const Tangent& tangent, Equations& equations, double damping = 0);
  /// Lowers the health of solved equations by the digits that the entries of H had already lost,
  /// for their last columns. Without this, rounding can pass for information on an aliased column.
  void allow_for_cancellation(const Tangent& tangent, Columns last, Equations& equations) const;

  /// Likelihood::gain_bound for the step of solved equations.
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
  /// fitted probabilities are 0 or 1. Gives up where the equations' health is below the least.
  std::optional<Polished> polish(Columns design, std::vector<double>& coefficients,
                                 double dispersion, double least_health);

 private:
  void apply(Columns design, const std::vector<double>& coefficients, Matrix& out) const;
  double change_by(Columns design, const Equations& equations);
  bool has_converged(const Point& at, const Equations& equations, double reach) const;
  double lower_bound(Columns design, const Point& at, const Equations& equations, double ceiling);
  Point* search_line(const Point& at, const Equations& equations, double reach,
                     std::vector<double>& coefficients);
  Point* advance(Columns design, const Point& at, Equations& equations, double reach,
                 std::vector<double>& coefficients);

  const Likelihood* likelihood_ = nullptr;
  const Monitor* monitor_ = nullptr;
  Point points_[2];
  double moved_ = 0;  // the reach of the last step taken
  Matrix change_;
  Matrix block_;
  Tangent pinned_;
  Matrix pinned_change_;
  Equations pinned_equations_;
};

}  // namespace beamstep::detail

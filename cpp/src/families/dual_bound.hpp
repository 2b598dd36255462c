// How far a loss can fall at most, proven from one Newton step and with no fit.
//
// It holds for a sum of linear terms and of exponentials, or log-sums of exponentials, of the
// linear predictors. The step moves each probability or mean m to m (1 + u), and these solve the
// score equations. If none is negative they are feasible for the Fenchel dual (Boyd and
// Vandenberghe 2004, chapter 5), so the loss can fall by no more than the duality gap,
//
//     sum m h(u),    h(u) = (1 + u) log(1 + u) - u.
#pragma once

#include "families/likelihood.hpp"

namespace beamstep::detail {

/// The decrement g' H^-1 g is sum m u^2, and for u >= -fall, h(u) / u^2 <= 1/2 + fall/6 + fall^2/3.
inline double duality_gap(double decrement, double fall) {
  return fall <= 1 ? decrement * (0.5 + fall / 6 + fall * fall / 3) : infinity;
}

/// Below this fall, duality_gap() is so close that a pass over the rows would gain under 2%.
constexpr double slight_fall = 0.05;

/// As it stands, it serves any log-sum. A family may override it with something tighter.
class DualBound {
 public:
  virtual ~DualBound() = default;

  /// The largest -u of a step that changes no linear predictor by more than `largest_change`.
  virtual double fall_within(const Evaluation& /*at*/, double largest_change) const {
    return 2 * largest_change;
  }
  /// The gap, given the step's change in the linear predictors. Infinite when nothing is proven.
  /// In a log-sum, u is a predictor's change less a mean of the changes, so their range bounds it.
  virtual double gain(const Evaluation& /*at*/, const Matrix& change, double decrement) const {
    Range range{0, 0};
    for (Index k = 0; k < change.columns(); ++k) {
      const Range own = range_of(change.column(k), padded(change.rows()));
      range = {std::min(range.lowest, own.lowest), std::max(range.highest, own.highest)};
    }
    return duality_gap(decrement, range.highest - range.lowest);
  }
  /// Where gain() fails, holds the infeasible rows at the edge of the dual's domain, as an active
  /// set. Writes an evaluation without their curvature, whose loss less its gain() is again a lower
  /// bound. `clipped` may be `at`. Returns whether it did.
  virtual bool clip(const Evaluation& /*at*/, const Matrix& /*change*/,
                    Evaluation& /*clipped*/) const {
    return false;
  }
  /// Where steps would overshoot on most rows, writes the share in (0, 1] of a step that each row
  /// should take, and returns true. It needs a diagonal Hessian, and a gain() that holds for any
  /// change that solves the score equations.
  virtual bool reweight(const Evaluation& /*at*/, Matrix& /*shares*/) const { return false; }
};

}  // namespace beamstep::detail

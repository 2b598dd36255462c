// A family's likelihood on one sample, as a few operations on whole vectors of the caller's.
#pragma once

#include <vector>

#include "linear/stripes.hpp"
#include "problem/sample.hpp"
#include "search/criterion.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

/// A linear predictor separates only by more than this, so that rounding cannot prove it.
constexpr double least_margin = 1e-6;

/// A parameter that is optimised at each evaluation, starting from its value, unless it is held.
struct Dispersion {
  double value = 1;
  bool is_held = false;
};

/// The loss, which is half the deviance, and its derivatives by the linear predictors.
struct Tangent {
  double loss = 0;
  Matrix residual;   ///< minus the gradient, one column a predictor
  Matrix curvature;  ///< the Hessian's diagonal, one column for each pair of predictors
  Matrix extra;      ///< whatever else the family needs later
  Dispersion dispersion;
};

/// Vectors are padded with zeros to length(). No method changes the object, so threads share it.
class Likelihood {
 public:
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;
  virtual ~Likelihood() = default;

  /// The leading rows of the sample that carry information.
  Index rows() const { return rows_; }
  Index length() const { return padded(rows_); }
  const double* weights() const { return weights_.column(); }
  double total_weight() const { return total_weight_; }
  const Dimensions& dimensions() const { return dimensions_; }
  int predictors() const { return dimensions_.predictors; }
  bool has_intercept() const { return has_intercept_; }
  double minus_two_log_likelihood(double deviance) const { return deviance + constant_; }

  /// A rough fit of the intercept alone, one value a predictor.
  virtual std::vector<double> starting_intercepts() const = 0;
  /// `linear` has one column a predictor, and lacks the offset.
  virtual void evaluate(const Matrix& linear, Tangent& tangent) const = 0;
  /// out += left' H right, for the block H of the Hessian that belongs to a pair of predictors:
  /// (a, b) with b <= a is pair a (a + 1) / 2 + b.
  virtual void add_information(const Tangent& tangent, int pair, Columns left, Columns right,
                               Products out, const Monitor& monitor) const {
    add_products(left, right, length(), tangent.curvature.column(pair), out, monitor);
  }
  /// Where a column's diagonal entry of H is a difference, the larger of its two parts, whose
  /// rounding it inherits. Otherwise 0. Only for families with one linear predictor.
  virtual double gross_information(const Tangent& /*tangent*/, const double* /*column*/) const {
    return 0;
  }
  /// Whether `linear` proves that the loss has the limit 0.
  virtual bool separates(const Matrix& /*linear*/) const { return false; }

  /// Whether the loss is a sum of linear terms and of exponentials or log-sums of exponentials of
  /// the linear predictors. Then it is convex, and gain_bound() holds.
  virtual bool is_exponential() const { return true; }
  /// The largest share by which a step that changes no linear predictor by more than `reach` can
  /// shrink a probability or mean, to first order.
  virtual double fall_within(double reach) const { return 2 * reach; }
  /// How far the loss can fall at most, given the Newton step's change in the linear predictors
  /// and its decrement, g' H^-1 g. Infinite when nothing is proven.
  virtual double gain_bound(const Tangent& tangent, const Matrix& change, double decrement) const;
  /// Where gain_bound() fails, a family may give up the rows that spoil it. It writes a tangent
  /// without their curvature, whose `loss` less its gain bound is again a lower bound.
  /// `pinned` may be `tangent`. Returns whether it did.
  virtual bool pin(const Tangent& /*tangent*/, const Matrix& /*change*/,
                   Tangent& /*pinned*/) const {
    return false;
  }
  /// Where steps would overshoot on most rows, writes the share in (0, 1] of a step that each row
  /// should take, and returns true. It needs a diagonal Hessian, and a gain_bound() that holds for
  /// any change that solves the score equations.
  virtual bool temper(const Tangent& /*tangent*/, Matrix& /*shares*/) const { return false; }
  /// Where a model with that many coefficients may have several minima in the dispersion, a rising
  /// grid that comes near each.
  virtual std::vector<double> rival_dispersions(int /*unknowns*/) const { return {}; }
  /// The saturated model's loss. As the dispersion rises this must fall, and the rest of the loss
  /// must rise.
  virtual double least_loss_at(double /*dispersion*/) const { return 0; }
  /// Replaces observed by expected curvature, for standard errors, where the two differ.
  virtual void use_expected_curvature(Tangent& /*tangent*/) const {}

 protected:
  /// Gathers the first `rows` responses, weights (times counts) and offsets of the sample.
  Likelihood(const Sample& sample, Index rows);
  /// Shapes the residual and curvature, and gives `extra` that many columns.
  void shape(Tangent& tangent, Index extra_columns) const;

  Index rows_;
  Matrix response_;
  Matrix weights_;
  Matrix offset_;
  double total_weight_ = 0;
  Dimensions dimensions_;
  bool has_intercept_ = true;
  double constant_ = 0;
};

/// The gain bound of an exponential likelihood, when the Newton step's linear model shrinks no
/// probability or mean by more than the share `fall`.
double exponential_gain_bound(double decrement, double fall);

/// A loss is known to a few dozen roundings of the terms that it sums.
double rounding_of(const Likelihood& likelihood, double loss);

/// loss - gain, less a margin for rounding in either.
double safe_bound(const Likelihood& likelihood, double loss, double gain);

}  // namespace beamstep::detail

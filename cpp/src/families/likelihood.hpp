// A family's likelihood on some rows, as a few operations on whole vectors of the caller's.
#pragma once

#include <vector>

#include "data/rows.hpp"
#include "families/dimensions.hpp"
#include "linear/stripes.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

class DualBound;

/// A linear predictor separates only by more than this, so that rounding cannot prove it.
constexpr double least_margin = 1e-6;

/// A parameter that is optimised at each evaluation, starting from its value, unless it is held.
struct Dispersion {
  double value = 1;
  bool is_held = false;
};

/// The loss, which is half the deviance, and its derivatives by the linear predictors.
struct Evaluation {
  double loss = 0;
  Matrix residual;   ///< minus the gradient, one column a predictor
  Matrix curvature;  ///< the Hessian's diagonal, one column for each pair of predictors
  Matrix extra;      ///< whatever else the family needs later
  Dispersion dispersion;
};

/// For a family whose loss is convex only once its Dispersion is held.
class DispersionProfile {
 public:
  virtual ~DispersionProfile() = default;
  /// Where a model with that many coefficients may have several minima in the dispersion, a rising
  /// grid that comes near each.
  virtual std::vector<double> starting_values(int unknowns) const = 0;
  /// As the dispersion rises the saturated model's loss must fall, and the rest must rise.
  virtual double saturated_loss(double dispersion) const = 0;
};

/// For a family with no intercept, whose evaluate() minimises over thresholds on its one linear
/// predictor. A model is reported with a linear predictor for each: eta less the threshold.
class Thresholds {
 public:
  virtual ~Thresholds() = default;
  virtual int count() const = 0;
  virtual std::vector<double> values(const Evaluation& at) const = 0;
  /// How they follow a change in the linear predictor, to first order.
  virtual std::vector<double> shifts(const Evaluation& at, const double* change) const = 0;
  /// Each row's derivative of the log-likelihood, along a move of the thresholds alone.
  virtual void write_scores(const Evaluation& at, const double* moves, double* scores) const = 0;
  /// Theirs, were the linear predictor known.
  virtual Matrix covariance(const Evaluation& at) const = 0;
};

/// Vectors are padded with zeros to length(). No method changes the object, so threads share it.
class Likelihood {
 public:
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;
  virtual ~Likelihood() = default;

  /// The leading rows that carry information.
  Index rows() const { return rows_; }
  Index length() const { return padded(rows_); }
  const double* weights() const { return weights_.column(); }
  double total_weight() const { return total_weight_; }
  const Dimensions& dimensions() const { return dimensions_; }
  int predictors() const { return dimensions_.predictors; }
  bool has_intercept() const { return has_intercept_; }
  /// Whether more than one constant is lost on it, so that columns must pass through centre().
  bool needs_centring() const { return needs_centring_; }
  /// It rises with the deviance, but where a dispersion is profiled out it is no straight line.
  virtual double minus_two_log_likelihood(double deviance) const { return deviance + constant_; }
  /// Its inverse, or a little more.
  virtual double deviance_at(double minus_two_log_likelihood) const {
    return minus_two_log_likelihood - constant_;
  }
  /// Such a family counts the loss in units of the null model's dispersion, so that the units of y
  /// change nothing. The user's deviance is this times twice the loss.
  double deviance_unit() const { return deviance_unit_; }
  /// Roughly, the loss that is worth one unit of log-likelihood, to a model with this loss.
  double dispersion_at(double loss) const { return null_loss_ > 0 ? loss / null_loss_ : 1; }
  /// What evaluate() costs for each row and linear predictor, in multiply-adds.
  double row_cost() const { return row_cost_; }
  /// If a row may be overdispersed: its excess kurtosis, times its expected curvature.
  double kurtosis() const { return kurtosis_; }
  /// Null unless the family opts in. Without a bound every candidate is fitted.
  const DualBound* bound() const { return bound_; }
  const DispersionProfile* profile() const { return profile_; }
  const Thresholds* thresholds() const { return thresholds_; }
  /// The linear predictors of a reported model.
  int reported_predictors() const { return thresholds_ ? thresholds_->count() : predictors(); }

  /// A rough fit of the intercept alone, one value a predictor.
  virtual std::vector<double> starting_intercepts() const = 0;
  /// `linear` has one column a predictor, and lacks the offset.
  virtual void evaluate(const Matrix& linear, Evaluation& evaluation) const = 0;
  /// out += left' H right, for the block H of the Hessian that belongs to a pair of predictors:
  /// (a, b) with b <= a is pair a (a + 1) / 2 + b.
  virtual void add_information(const Evaluation& evaluation, int pair, Columns left, Columns right,
                               Products out, const Monitor& monitor) const {
    add_products(left, right, length(), evaluation.curvature.column(pair), out, monitor);
  }
  /// Where a column's diagonal entry of H is a difference, the larger of its two parts, whose
  /// rounding it inherits. Otherwise 0. Only for families with one linear predictor.
  virtual double gross_information(const Evaluation& /*evaluation*/,
                                   const double* /*column*/) const {
    return 0;
  }
  /// Along a change d of the linear predictors, writes each row's share of the log-likelihood's
  /// derivative, and H d. Both d and H d are a block of length() for each predictor.
  virtual void differentiate(const Evaluation& evaluation, const double* direction, double* scores,
                             double* informed) const;
  /// Whether `linear` proves that the loss has the limit 0.
  virtual bool separates(const Matrix& /*linear*/) const { return false; }
  /// A linear map that leaves the loss as it is, and takes a column that can't change it to 0.
  virtual void centre(double* /*column*/) const {}
  /// Where standard errors rest on something else than the observed curvature, writes that, and any
  /// estimate of the dispersion that it uses, for a fit of that many coefficients.
  virtual bool use_expected_curvature(Evaluation& /*evaluation*/, int /*unknowns*/) const {
    return false;
  }

 protected:
  /// Gathers the first `count` responses, weights (times counts) and offsets.
  Likelihood(const Rows& rows, Index count);
  /// Shapes the residual and curvature, and gives `extra` that many columns.
  void shape(Evaluation& evaluation, Index extra_columns) const;
  /// column' diag(curvature) column
  double weighted_square(const Evaluation& evaluation, const double* column) const;

  Index rows_;
  Matrix response_;
  Matrix weights_;
  Matrix offset_;
  double total_weight_ = 0;
  Dimensions dimensions_;
  bool has_intercept_ = true;
  bool needs_centring_ = false;
  double row_cost_ = 15;
  double constant_ = 0;  ///< -2 log-likelihood less the deviance
  double kurtosis_ = 1;
  double deviance_unit_ = 1;
  double null_loss_ = 0;  ///< only where a dispersion is profiled out
  const DualBound* bound_ = nullptr;
  const DispersionProfile* profile_ = nullptr;
  const Thresholds* thresholds_ = nullptr;
};

/// A loss is known to a few dozen roundings of the terms that it sums.
double rounding_of(const Likelihood& likelihood, double loss);

/// loss - gain, less a margin for rounding in either.
double safe_bound(const Likelihood& likelihood, double loss, double gain);

}  // namespace beamstep::detail

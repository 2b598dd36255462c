// Counts with variance mu + mu^2 / theta. Each evaluation first maximises over theta, so Newton's
// method sees the profile likelihood. That is not convex, and has no bound to screen with.
#include <algorithm>
#include <cmath>

#include "families/counts.hpp"
#include "families/stirling.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class NegativeBinomial final : public Counts, DispersionProfile {
 public:
  explicit NegativeBinomial(const Rows& rows)
      : Counts(rows),
        poisson_saturated_loss_(constant_ / 2),
        largest_theta_(1e8 * tallies_.back().count),
        effective_rows_(total_weight_ * total_weight_ / dot(weights(), weights(), length())) {
    constant_ = 0;
    dimensions_.extra_parameters = 1;
    profile_ = this;
    row_cost_ = 100;
  }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    Counts::evaluate(linear, evaluation);
    evaluation.loss += poisson_saturated_loss_;
    const Means mean = means_of(linear, evaluation);
    if (evaluation.dispersion.is_held) {
      if (evaluation.dispersion.value < infinity)
        evaluation.loss = loss_at(mean, evaluation.dispersion.value);
    } else {
      optimise_theta(mean, evaluation);
    }
    const double theta = evaluation.dispersion.value;
    if (theta == infinity) return;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet y = load(response_.column() + i);
      const Packet mu = load(mean.values + i);
      const Packet reciprocal = Packet(1.0) / (mu + theta);
      const Packet scale = load(weights() + i) * theta * reciprocal;
      store(evaluation.residual.column() + i, scale * (y - mu));
      store(evaluation.curvature.column() + i, scale * (mu * reciprocal) * (y + theta));
    }
  }

  // A few rows that carry much of the likelihood can be fitted closely with a large theta, or be
  // given up with a small one. So the profile is scanned where Kish's effective rows are few.
  std::vector<double> starting_values(int unknowns) const override {
    constexpr double ample_rows = 30;  // a parameter
    if (effective_rows_ >= ample_rows * (unknowns + 1)) return {};
    std::vector<double> grid{0.03};
    while (grid.back() < 30 * tallies_.back().count) grid.push_back(3 * grid.back());
    grid.push_back(infinity);
    return grid;
  }

  double saturated_loss(double theta) const override {
    double loss = poisson_saturated_loss_;
    if (theta == infinity) return loss;
    const double alone = Stirling(theta).value;
    for (const Tally& tally : tallies_) {
      loss += tally.weight *
              (0.5 * std::log1p(tally.count / theta) - Stirling(tally.count + theta).value + alone);
    }
    return loss;
  }

  bool use_expected_curvature(Evaluation& evaluation, int /*unknowns*/) const override {
    for (Index i = 0; i < rows_; ++i) {
      const double mu = evaluation.extra(i);
      evaluation.curvature(i) = weights_(i) * mu / (1 + mu / evaluation.dispersion.value);
    }
    return true;
  }

 private:
  /// The means are clamped. Beyond that, an outlier's loss goes on linearly in its linear
  /// predictor, with the slope theta above and y below.
  struct Means {
    const double* values;
    double above;  ///< the weighted sum of the linear predictors' excess
    double below;  ///< that of their shortfall, times y
  };

  /// Of the log-likelihood by log theta.
  struct Derivatives {
    double slope;
    double curvature;
  };

  Means means_of(const Matrix& linear, const Evaluation& evaluation) const {
    Packet above = 0.0;
    Packet below = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet eta = load(linear.column() + i) + load(offset_.column() + i);
      const Packet v = load(weights() + i);
      above = multiply_add(v, max(eta - exp_limit, 0.0), above);
      below = multiply_add(v * load(response_.column() + i), max(-eta - exp_limit, 0.0), below);
    }
    return {evaluation.extra.column(), sum(above), sum(below)};
  }

  // Given the Poisson limit's loss in the evaluation, writes the best theta and its loss.
  void optimise_theta(const Means& mean, Evaluation& evaluation) const {
    const bool limit_is_local_maximum = excess_variance(mean) <= 0;
    const double last = 10 * tallies_.back().count;
    double theta = evaluation.dispersion.value < infinity ? evaluation.dispersion.value : last;
    evaluation.dispersion.value = infinity;
    if (limit_is_local_maximum) {
      // A few large counts that fit well can hide a higher maximum that the small ones prefer.
      theta = 0.3;
      while (theta < last && derivatives(mean, theta).slope >= 0) theta *= 6;
      if (theta >= last) return;
    }
    theta = maximise(mean, theta);
    if (theta >= largest_theta_) return;
    const double loss = loss_at(mean, theta);
    if (limit_is_local_maximum && loss >= evaluation.loss) return;
    evaluation.loss = loss;
    evaluation.dispersion.value = theta;
  }

  // Twice the log-likelihood's slope by 1 / theta, at the Poisson limit.
  double excess_variance(const Means& mean) const {
    Packet total = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet y = load(response_.column() + i);
      const Packet residual = y - load(mean.values + i);
      total = total + load(weights() + i) * (residual * residual - y);
    }
    return sum(total);
  }

  // A row's log density is that of the saturated model, which depends on y and theta alone, less
  // y log(y / mu) - (y + theta) log((y + theta) / (mu + theta)).
  Derivatives derivatives(const Means& mean, double theta) const {
    Packet slopes = 0.0;
    Packet curvatures = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet y = load(response_.column() + i);
      const Packet mu = load(mean.values + i);
      const Packet v = load(weights() + i);
      const Packet reciprocal = Packet(1.0) / (mu + theta);
      const Packet excess = (y - mu) * reciprocal;
      slopes = multiply_add(v, log_ratio((y + theta) * reciprocal, excess) - excess, slopes);
      curvatures = multiply_add(v * excess, excess / (y + theta), curvatures);
    }
    double slope = sum(slopes) - mean.above;
    double curvature = sum(curvatures);
    const Stirling alone(theta);
    for (const Tally& tally : tallies_) {
      const double total = tally.count + theta;
      const Stirling joint(total);
      const double half = 0.5 * tally.count / (theta * total);
      slope += tally.weight * (half + joint.slope - alone.slope);
      curvature +=
          tally.weight * (joint.curvature - alone.curvature - half * (1 / theta + 1 / total));
    }
    return {theta * slope, theta * (slope + theta * curvature)};
  }

  // Newton's method in log theta, kept inside a bracket.
  double maximise(const Means& mean, double theta) const {
    double lower = 0;
    double upper = infinity;
    double longest = 1;
    for (int iteration = 0; iteration < 200 && theta < largest_theta_; ++iteration) {
      const auto [slope, curvature] = derivatives(mean, theta);
      (slope > 0 ? lower : upper) = theta;
      double step = curvature < 0 ? -slope / curvature : std::copysign(longest, slope);
      // The loss left after the step is of order curvature x step^4.
      constexpr double last_step = 2e-4;
      if (curvature < 0 && std::abs(step) < last_step) return theta * std::exp(step);
      if (std::abs(step) >= longest) {
        step = std::copysign(longest, step);
        longest = std::min(2 * longest, 8.0);
      }
      theta *= std::exp(step);
      if (theta <= lower || theta >= upper) theta = std::sqrt(lower * upper);
      if (upper < lower * (1 + 1e-9) || theta < 1e-100) break;
    }
    return theta;
  }

  double loss_at(const Means& mean, double theta) const {
    Packet losses = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet y = load(response_.column() + i);
      const Packet mu = load(mean.values + i);
      const Packet outer = Packet(1.0) / (mu + theta);
      const Packet inner = Packet(1.0) / (mu * (y + theta));
      const Packet own =
          y * log_ratio(max(y, 1.0) * (mu + theta) * inner, (y - mu) * theta * inner) -
          log_ratio((y + theta) * outer, (y - mu) * outer) * theta;
      losses = multiply_add(load(weights() + i), own, losses);
    }
    return sum(losses) + saturated_loss(theta) + theta * mean.above + mean.below;
  }

  double poisson_saturated_loss_;
  double largest_theta_;  // beyond it, the likelihood is Poisson's to rounding
  double effective_rows_;
};

}  // namespace

extern const FamilyRules negative_binomial_rules{"negative_binomial", check_counts,
                                                 make_likelihood<NegativeBinomial>,
                                                 exponential_means, count_deviance};

}  // namespace beamstep::detail

// Amounts with variance phi mu^p / w and a log link: Tweedie's compound Poisson law for 1 < p < 2,
// which has exact zeros, and the gamma at p = 2 (Jorgensen 1997, chapter 4).
//
// With a = p - 1, b = 2 - p and u = log(mu / y), half a row's deviance is
//
//     w y^b ((e^(b u) - 1) / b + (e^(-a u) - 1) / a),    or w mu^b / b where y = 0.
//
// That is a sum of two exponentials of the linear predictor, so the dual bound holds. And
//
//     -2 log-likelihood = deviance / phi + sum_{y > 0} (2 log y + s(log(w y^b / phi))),
//
// where s is the same for every model. Evaluation::extra holds w mu^b, the expected curvature.
#include <algorithm>
#include <cmath>
#include <optional>

#include "families/deviance_curve.hpp"
#include "families/dual_bound.hpp"
#include "families/family.hpp"
#include "families/stirling.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// Nearer to 1 the density is a comb of spikes, and nearer to 2 the deviance loses its digits.
constexpr double least_power = 1.05;
constexpr double most_power = 1.99;

// s(x) = -2 log(y f(y)), for the density f whose mean is y, at x = log t and t = w y^b / phi.
class SaturatedDensity {
 public:
  explicit SaturatedDensity(double power) : power_(power), shape_((2 - power) / (power - 1)) {}

  double operator()(double x) {
    const double t = std::exp(x);
    constexpr double nearly_normal = 1e6;  // the saddlepoint's next term is then below rounding
    if (t > nearly_normal) return log_two_pi - x + power_ * (3 - power_) / (12 * t);
    if (power_ == 2) return log_two_pi - x + 2 * Stirling(std::max(t, 1e-300)).value;
    return 2 * log_two_pi - std::log(shape_) - 2 * log_series(x - std::log(2 - power_));
  }

 private:
  // The sum over the Poisson number j of gamma amounts (Dunn and Smyth 2005), from its peak
  // outwards. Stirling's formula takes the large parts out of each term.
  double log_series(double log_rate) {
    const double rate = std::exp(log_rate);
    const auto log_term = [&](double j) {
      const double log_ratio = rate > 1 ? std::log1p((j - rate) / rate) : std::log(j) - log_rate;
      return -(1 + shape_) * (j * log_ratio - (j - rate)) - remainders(j);
    };
    // A wide bell has the same sum on a coarser lattice.
    const double spread = std::sqrt(rate / (1 + shape_));
    const double stride = spread < 8 ? 1 : std::floor(spread / 2);
    const double peak = std::max(1.0, std::round(rate));
    const double top = log_term(peak);
    double total = 1;
    for (const double step : {stride, -stride}) {
      double term = 1;
      for (double j = peak + step; j >= 1 && term > 1e-17; j += step) {
        total += term = std::exp(log_term(j) - top);
      }
    }
    return top + std::log(total * stride);
  }

  double remainders(double j) {
    const auto compute = [&](double k) { return Stirling(k).value + Stirling(k * shape_).value; };
    constexpr double most_kept = 256;
    if (j > most_kept) return compute(j);
    while (count_of(remainders_) < j) remainders_.push_back(compute(count_of(remainders_) + 1));
    return remainders_[static_cast<int>(j) - 1];
  }

  double power_;
  double shape_;  // of each amount
  std::vector<double> remainders_;
};

// The least value on a grid, refined by golden sections.
double least_between(const Curve& curve, double low, double high, double step) {
  double best = low;
  double least = infinity;
  const auto improves = [&](double x) {
    const double value = curve(x);
    if (!(value < least)) return false;
    least = value;
    best = x;
    return true;
  };
  for (int j = 0; low + j * step < high + step; ++j) improves(low + j * step);
  constexpr double golden = 0.3819660112501051;
  double near = best - step;
  double far = best + step;
  while (std::abs(far - near) > 1e-7) {
    if (std::abs(near - best) > std::abs(far - best)) std::swap(near, far);
    const double from = best;
    const double x = from + golden * (far - from);
    if (improves(x)) {
      near = from;
    } else {
      far = x;
    }
  }
  return least;
}

// -2 log-likelihood by the logarithm of the deviance. `rows` has each positive row's log(w y^b).
//
// The gamma's phi is the mean deviance, as in R's logLik(). With many zeros that is far too small,
// and would halve the evidence for a term, so Tweedie's is the maximum likelihood estimate.
// Either way the curve rises: s falls, and a minimum of rising functions rises.
Curve profile_of(double power, const std::vector<PointMass>& rows, double constant) {
  const double width = std::min(1.0, 2 * (power - 1));  // s has poles pi (p - 1) from the real line
  double count = 0;
  for (const PointMass& row : rows) count += row.mass;
  Curve saturated = [density = Interpolant(SaturatedDensity(power), width),
                     masses = condense(rows, width), constant](double log_phi) mutable {
    double total = 0;
    for (const auto& [place, mass] : masses) total += mass * density(place - log_phi);
    return total + constant;
  };
  if (power == 2) return [=](double z) { return count + saturated(z - std::log(count)); };
  return [=, summed = Interpolant(saturated, width)](double z) mutable {
    // At the estimate, deviance / phi = -sum s', and -s' runs from about 1 to 2 / (p - 1).
    const double mean = z - std::log(count);
    return least_between([&](double log_phi) { return std::exp(z - log_phi) + summed(log_phi); },
                         mean - std::log(2 / (power - 1)), mean + (power < 1.25 ? 1 : 0),
                         width / 4);
  };
}

// Within this, the logarithm of a ratio of two doubles, an exponential times a weight is finite.
BEAMSTEP_INLINE Packet wide_exp(Packet a) { return bounded_exp(min(max(a, -600.0), 600.0)); }

template <bool IsGamma>
class Tweedie final : public Likelihood, DualBound {
 public:
  explicit Tweedie(const Rows& rows)
      : Likelihood(rows, rows.size()),
        power_(IsGamma ? 2 : rows.response().power),
        shifts_(rows_, 1),
        levels_(rows_, 1) {
    const double mean = dot(response_.column(), weights(), length()) / total_weight_;
    if (!(mean > 0)) throw StartFailure("every value of y is zero");
    find_start(mean);
    std::vector<PointMass> positive;
    const WeightType type = rows.response().weight_type;
    const bool are_precisions = type != WeightType::likelihood && type != WeightType::sampling;
    double log_sum = 0;
    double total_level = 0;
    for (Index i = 0; i < rows_; ++i) {
      const double log_y = std::log(response_(i) > 0 ? response_(i) : mean);
      shifts_(i) = offset_(i) - log_y;
      total_level += levels_(i) = weights_(i) * (IsGamma ? 1 : std::exp((2 - power_) * log_y));
      if (response_(i) == 0) continue;
      const double copies = are_precisions ? static_cast<double>(rows.count(i)) : weights_(i);
      const double precision = weights_(i) / copies;
      const double place = (precision == 1 ? 0 : std::log(precision)) + (2 - power_) * log_y;
      if (positive.empty() || positive.back().place != place) positive.push_back({place, 0});
      positive.back().mass += copies;
      log_sum += copies * log_y;
    }
    // As the terms of the loss sum to it, it is the measure of their rounding.
    rescale(weights_, total_level / total_weight_);
    total_weight_ = total_level;

    Matrix linear(rows_, 1);
    std::fill_n(linear.column(), rows_, intercept_);
    Evaluation null;
    evaluate(linear, null);
    const double least = 2 * rounding_of(*this, 0);
    if (!(2 * null.loss > least)) throw StartFailure("y is constant, apart from any offset");
    require(std::isfinite(null.loss), "the offset varies too much");
    curve_.emplace(profile_of(power_, positive, 2 * log_sum), least, 2 * null.loss);

    deviance_unit_ = curve_->usual_dispersion();
    rescale(weights_, 1 / deviance_unit_);
    rescale(levels_, 1 / deviance_unit_);
    total_weight_ /= deviance_unit_;
    null_loss_ = null.loss / deviance_unit_;
    dimensions_.extra_parameters = 1;
    kurtosis_ = power_ * (2 * power_ - 1);
    bound_ = this;
  }

  double minus_two_log_likelihood(double deviance) const override {
    return (*curve_)(deviance * deviance_unit_);
  }
  double deviance_at(double minus_two_log_likelihood) const override {
    return curve_->inverse(minus_two_log_likelihood) / deviance_unit_;
  }

  std::vector<double> starting_intercepts() const override { return {intercept_}; }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 1);
    const double a = power_ - 1;
    const double b = 2 - power_;
    // The loss is sum_{k >= 2} (b^(k-1) - (-a)^(k-1)) u^k / k!, which a close fit needs.
    constexpr double series_range = 0.04;  // its first omitted term is below rounding
    double series[7];
    double b_power = 1;
    double a_power = 1;
    for (int k = 2; k <= 8; ++k) series[8 - k] = (b_power *= b / k) - (a_power *= -a / k);
    Packet loss = 0.0;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      const Packet u = load(linear.column() + i) + load(shifts_.column() + i);
      const Packet level = load(levels_.column() + i);
      Packet falling = wide_exp(u * -a);
      Packet rising = 1.0;
      Packet own = 0.0;
      if constexpr (IsGamma) {
        own = select(abs(u) < series_range, u * u * polynomial(u, series), u + (falling - 1.0));
      } else {
        const Mask is_positive = load(response_.column() + i) > 0.0;
        rising = wide_exp(u * b);
        own = select(abs(u) < series_range, u * u * polynomial(u, series),
                     (rising - 1.0) * (1 / b) + (falling - 1.0) * (1 / a));
        own = select(is_positive, own, rising * (1 / b));
        falling = select(is_positive, falling, 0.0);
      }
      loss = multiply_add(level, own, loss);
      store(evaluation.residual.column() + i, level * (falling - rising));
      store(evaluation.curvature.column() + i, level * multiply_add(falling, a, rising * b));
      store(evaluation.extra.column() + i, level * rising);
    }
    evaluation.loss = sum(loss);
  }

  // With Pearson's estimate of phi, as in R's summary().
  bool use_expected_curvature(Evaluation& evaluation, int unknowns) const override {
    double pearson = 0;
    for (Index i = 0; i < rows_; ++i) {
      pearson += evaluation.residual(i) * (evaluation.residual(i) / evaluation.extra(i));
    }
    const double phi = std::max(pearson, rounding_of(*this, 0)) /
                       std::max(dimensions_.observations - unknowns, 1.0);
    evaluation.curvature.assign(evaluation.extra);
    rescale(evaluation.curvature, 1 / phi);
    rescale(evaluation.residual, 1 / phi);
    evaluation.dispersion.value = phi * deviance_unit_;
    return true;
  }

  // A change d moves one exponential by the share -a d, and the other by b d.
  double fall_within(const Evaluation& /*at*/, double largest_change) const override {
    return std::max(power_ - 1, 2 - power_) * largest_change;
  }
  double gain(const Evaluation& /*at*/, const Matrix& change, double decrement) const override {
    const Range range = range_of(change.column(), length());
    return duality_gap(decrement,
                       std::max((power_ - 1) * range.highest, (power_ - 2) * range.lowest));
  }

 private:
  void rescale(Matrix& values, double factor) const {
    for (Index i = 0; i < rows_; ++i) values(i) *= factor;
  }

  // The best intercept is log(sum w y e^(-a offset) / sum w e^(b offset)).
  void find_start(double mean) {
    const double middle = dot(offset_.column(), weights(), length()) / total_weight_;
    Packet observed = 0.0;
    Packet expected = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet offset = load(offset_.column() + i) - middle;
      const Packet w = load(weights() + i);
      observed = observed +
                 w * load(response_.column() + i) * (1 / mean) * clamped_exp(offset * (1 - power_));
      expected = expected + w * clamped_exp(offset * (2 - power_));
    }
    intercept_ = std::log(mean) + std::log(sum(observed) / sum(expected)) - middle;
  }

  double power_;
  double intercept_ = 0;
  Matrix shifts_;  // u less the linear predictor. The mean of y stands in for a zero
  Matrix levels_;  // w y^b, likewise
  std::optional<DevianceCurve> curve_;
};

void check_power(double power) {
  require(power >= least_power && power <= most_power, "power must be between ", least_power,
          " and ", most_power, ", but is ", power, "; 1 is the poisson family, and 2 the gamma");
}

void check_amounts(CheckedResponse& response) {
  check_power(response.power);
  for (const Index row : response.rows) {
    require(response.y[row] >= 0, "y must not be negative, but row ", row, " has ",
            response.y[row]);
  }
}

void check_positive_amounts(CheckedResponse& response) {
  for (const Index row : response.rows) {
    require(response.y[row] > 0, "y must be positive (the tweedie family takes zeros), but row ",
            row, " has ", response.y[row]);
  }
}

double gamma_deviance(double y, const double* mean, double /*shape*/) {
  const double u = std::log(std::clamp(*mean, 1e-150, 1e150)) - std::log(y);
  return std::max(2 * (u + std::expm1(-u)), 0.0);
}

double tweedie_deviance(double y, const double* mean, double power) {
  check_power(power);
  const double mu = std::clamp(*mean, 1e-150, 1e150);
  const double a = power - 1;
  const double b = 2 - power;
  if (y == 0) return 2 * std::pow(mu, b) / b;
  const double u = std::log(mu) - std::log(y);
  return std::max(2 * std::pow(y, b) * (std::expm1(b * u) / b + std::expm1(-a * u) / a), 0.0);
}

}  // namespace

extern const FamilyRules gamma_rules{"gamma",
                                     check_positive_amounts,
                                     make_likelihood<Tweedie<true>>,
                                     exponential_means,
                                     gamma_deviance,
                                     /*has_classes=*/false,
                                     /*needs_event=*/false,
                                     /*estimates_scale=*/true,
                                     /*may_be_overdispersed=*/true};
extern const FamilyRules tweedie_rules{"tweedie",
                                       check_amounts,
                                       make_likelihood<Tweedie<false>>,
                                       exponential_means,
                                       tweedie_deviance,
                                       /*has_classes=*/false,
                                       /*needs_event=*/false,
                                       /*estimates_scale=*/true,
                                       /*may_be_overdispersed=*/true};

}  // namespace beamstep::detail

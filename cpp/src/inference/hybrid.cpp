#include "inference/hybrid.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "support/checks.hpp"

namespace beamstep::detail {
namespace {

constexpr double band_share = 0.1;
// Past this, Student's t is the normal to five digits, and the beta function loses as many.
constexpr double most_freedom = 1e7;
// With very few rows the band is vast, and a search along all of it would change little.
constexpr double largest_extent = 40;

// The point between `low`, where the condition holds, and `high`, where it does not.
template <class Condition>
double bisect(double low, double high, const Condition& holds) {
  constexpr int halvings = 40;
  for (int round = 0; round < halvings; ++round) {
    const double middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return (low + high) / 2;
}

// The same, where the condition fails somewhere above `low`.
template <class Condition>
double bisect_above(double low, const Condition& holds) {
  constexpr double farthest = 1e150;
  double high = low + 1;
  for (; high < farthest && holds(high); high *= 2) low = high;
  return bisect(low, high, holds);
}

double conditional_rate(double error_rate) {
  return error_rate * (1 - band_share) / (1 - error_rate * band_share);
}

}  // namespace

double Hybrid::beyond(double radius) const {
  if (radius <= 0) return 1;
  const double square = radius * radius;
  if (freedom_ <= most_freedom) {
    return Eigen::numext::betainc(freedom_ / 2, dimensions_ / 2.0, freedom_ / (freedom_ + square));
  }
  return dimensions_ == 1 ? std::erfc(radius / std::sqrt(2.0))
                          : Eigen::numext::igammac(dimensions_ / 2.0, square / 2);
}

// Proportional to the probability of (from, to): of t in one dimension, and otherwise of R.
double Hybrid::mass(double from, double to) const {
  if (from >= to) return 0;
  const double negative = dimensions_ == 1 && from < 0 ? beyond(-to) - beyond(-from) : 0;
  return negative + (beyond(from) - beyond(to));
}

double Hybrid::band(double error_rate) const {
  return bisect_above(0,
                      [&](double radius) { return multiplicity_ * beyond(radius) > error_rate; });
}

double Hybrid::extent() const {
  constexpr double usual_error_rate = 0.05;
  return std::min(2 * band(band_share * usual_error_rate), largest_extent);
}

// If the mean is `distance` standard errors below (side -1) or above (+1) the estimate, the
// probability of an estimate that is further from it on the same side.
double Hybrid::tail(const Truncation& truncation, double side, double distance,
                    double half_width) const {
  const double mean = side * distance;
  double below = 0;
  double above = 0;
  for (std::size_t at = 0; at + 1 < truncation.pieces.size(); at += 2) {
    const double from = std::max(truncation.pieces[at] - mean, -half_width);
    const double to = std::min(truncation.pieces[at + 1] - mean, half_width);
    below += mass(from, std::min(to, -mean));
    above += mass(std::max(from, -mean), to);
  }
  return below + above > 0 ? (side < 0 ? above : below) / (below + above) : 0.5;
}

// How many standard errors the interval reaches below (side -1) or above (+1) the estimate.
double Hybrid::reach(const Truncation& truncation, double side, double half_width,
                     double rate) const {
  return bisect(0, half_width, [&](double distance) {
    return tail(truncation, side, distance, half_width) >= conditional_rate(rate) / 2;
  });
}

// The least error rate at which the mean 0 is rejected. The search is over the band that it has.
double Hybrid::p_value(const Truncation& truncation) const {
  const double statistic = truncation.estimate / truncation.standard_error;
  if (truncation.pieces.empty()) return std::min(1.0, multiplicity_ * beyond(std::abs(statistic)));
  const double side = statistic > 0 ? -1 : 1;
  const auto rate_of = [&](double width) { return multiplicity_ * beyond(width) / band_share; };
  const auto rejects = [&](double width) {
    const double sides = dimensions_ == 1 ? 2 : 1;
    return sides * tail(truncation, side, std::abs(statistic), width) <
           conditional_rate(rate_of(width));
  };
  // Any band that leaves out the estimate rejects.
  const double narrowest = std::max(band(band_share), std::abs(statistic));
  double widest = bisect_above(narrowest, rejects);
  // The heavy tails of t can accept a mean beyond one that they reject. The interval then decides.
  const auto leaves_out_zero = [&](double width) {
    constexpr double rounding = 1e-6;
    return reach(truncation, side, width, rate_of(width)) < std::abs(statistic) + rounding;
  };
  if (dimensions_ == 1 && !leaves_out_zero(widest))
    widest = bisect(narrowest, widest, leaves_out_zero);
  return std::min(1.0, rate_of(widest));
}

Interval Hybrid::interval(const Truncation& truncation, double level) const {
  if (dimensions_ > 1) return {not_a_number, not_a_number, p_value(truncation)};
  const bool is_known = !truncation.pieces.empty();
  const double width = band((1 - level) * (is_known ? band_share : 1));
  const auto bound = [&](double side) {
    const double distance = is_known ? reach(truncation, side, width, 1 - level) : width;
    return truncation.estimate + side * distance * truncation.standard_error;
  };
  return {bound(-1), bound(1), p_value(truncation)};
}

}  // namespace beamstep::detail

#pragma once

#include <algorithm>
#include <cmath>

#include "problem/sample.hpp"
#include "scorers/criterion.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

/// The likelihood at its best variance, for an RSS in the standardised response's units:
///
///     -2 log-likelihood = n log(2 pi RSS / n) + n - sum log(weight).
class GaussianProfile {
 public:
  GaussianProfile() = default;
  /// `weight` is the sum of the weights; `mean` and `total` are the standardised response's
  /// weighted mean and centred sum of squares. Throws StartFailure if it is constant.
  GaussianProfile(const Sample& sample, double weight, double mean, double total) {
    const Problem& problem = sample.problem();
    const double scale = problem.scales()[problem.response_column()];
    const double level = std::abs(mean + problem.origins()[problem.response_column()] * scale);
    // y is known to a few roundings of its level, and a fit to about 1e-12 of its spread.
    const double rounding = 1e-15 * level + 1e-14 * std::abs(mean);
    floor_ = rounding * rounding * weight + 1e-24 * total;
    if (!(total > floor_)) throw StartFailure("y is constant, so there is nothing to explain");
    const double n = sample.observations();
    constexpr double two_pi = 6.283185307179586476925;
    constant_ = n * (std::log(two_pi / n) + 1 - 2 * std::log(scale)) - sample.log_weight_sum();
    unit_ = 1 / scale;
    dimensions_ = {n, n, sample.distinct_rows(), 1, 1};
  }
  /// The same from a factor of regression_columns() that has `size` columns.
  GaussianProfile(const Sample& sample, const Matrix& factor, int size)
      : GaussianProfile(sample, factor(0, 0) * factor(0, 0), factor(0, size - 1) / factor(0, 0),
                        centred_squares(factor, size - 1)) {}

  const Dimensions& dimensions() const { return dimensions_; }
  /// Any smaller RSS is rounding error: the fit is perfect, and is scored at the floor.
  double floor() const { return floor_; }
  double minus_two_log_likelihood(double squares) const {
    return dimensions_.observations * std::log(std::max(squares, floor_)) + constant_;
  }
  /// The inverse of minus_two_log_likelihood, ignoring the floor.
  double squares_at(double minus_two_log_likelihood) const {
    return std::exp((minus_two_log_likelihood - constant_) / dimensions_.observations);
  }
  /// The RSS in the user's units.
  double deviance(double squares) const { return std::max(squares, floor_) * unit_ * unit_; }

 private:
  static double centred_squares(const Matrix& factor, int column) {
    double total = 0;
    for (int i = 1; i <= column; ++i) total += factor(i, column) * factor(i, column);
    return total;
  }

  Dimensions dimensions_;
  double floor_ = 0;
  double constant_ = 0;
  double unit_ = 1;
};

}  // namespace beamstep::detail

// What the baselines that average fits size by size share.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "methods/baselines/coefficient_sum.hpp"
#include "problem/factor.hpp"
#include "scorers/gaussian/profile.hpp"

namespace beamstep::detail {

/// Fits are made in parallel this many at a time, and then summed in order, so that the sum does
/// not depend on the threads.
constexpr int fits_per_round = 128;

/// Checks a gaussian problem, and returns an empty sum for each size from 0.
inline std::vector<CoefficientSum> sums_by_size(const Sample& sample, std::optional<int> max_size,
                                                const Monitor& monitor) {
  const Problem& problem = sample.problem();
  require(problem.family().is_least_squares(), "this method is for the gaussian family");
  require(max_size.value_or(0) >= 0, "max_size must not be negative");
  const Matrix response = orthogonal_factor(sample, regression_columns(problem, {}), monitor);
  (void)GaussianProfile(sample, response, 2);  // refuses a constant y

  const int largest = std::min(max_size.value_or(50), count_of(problem.terms().candidates()));
  const double sizes = largest + 1.0;
  monitor.require_memory(32 * sizes * problem.columns() + 6.0 * fits_per_round * sizes * sizes,
                         "use a smaller max_size");
  return std::vector<CoefficientSum>(largest + 1);
}

}  // namespace beamstep::detail

#pragma once

#include <cmath>
#include <vector>

#include "beamstep/forest.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

/// The weighted mean of the vectors predicted(0), predicted(1), ... No weights mean equal ones.
template <class Predicted>
std::vector<double> weighted_mean(const std::vector<Coefficients>& models,
                                  const std::vector<double>& weights, const Predicted& predicted) {
  require(!models.empty(), "there is no model to predict with");
  require(weights.empty() || weights.size() == models.size(), "there are ", weights.size(),
          " weights for ", models.size(), " models");
  std::vector<double> result;
  double total = 0;
  for (std::size_t index = 0; index < models.size(); ++index) {
    const double weight = weights.empty() ? 1 : weights[index];
    require(weight >= 0 && std::isfinite(weight), "weights must be finite and not negative");
    require(models[index].predictors == models[0].predictors, "the models differ in their classes");
    const std::vector<double> values = predicted(index);
    result.resize(values.size());
    for (std::size_t i = 0; weight > 0 && i < values.size(); ++i) result[i] += weight * values[i];
    total += weight;
  }
  require(total > 0, "some weight must be positive");
  for (double& value : result) value /= total;
  return result;
}

}  // namespace beamstep::detail

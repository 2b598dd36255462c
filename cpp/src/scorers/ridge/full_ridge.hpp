#pragma once

#include <vector>

#include "scorers/ridge/ridge_likelihood.hpp"

namespace beamstep::detail {

/// Ridge regression on all these terms, for each of the falling penalties. `family` is null for
/// least squares.
std::vector<RidgeSolution> full_ridge(RidgeProblem& ridge, const RidgeLikelihood* family,
                                      Span<int> terms, Span<double> penalties,
                                      const Monitor& monitor);

}  // namespace beamstep::detail

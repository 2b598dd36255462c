#pragma once

#include <vector>

#include "scorers/ridge/ridge_problem.hpp"

namespace beamstep::detail {

/// Ridge regression on all candidate terms, for each penalty.
std::vector<RidgeSolution> full_ridge(RidgeProblem& ridge, Span<double> penalties,
                                      const Monitor& monitor);

}  // namespace beamstep::detail

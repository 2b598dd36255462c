// The lowest of several local minima, for a loss that is convex once its dispersion is held.
#pragma once

#include <vector>

#include "scorers/irls/newton.hpp"

namespace beamstep::detail {

/// Profiles the loss over DispersionProfile::starting_values(), and descends from each dip. If that
/// finds a lower minimum, it replaces `solution` and `coefficients`, and returns true.
bool find_lower_minimum(const Likelihood& likelihood, Newton& newton, Columns design,
                        Solution& solution, std::vector<double>& coefficients);

}  // namespace beamstep::detail

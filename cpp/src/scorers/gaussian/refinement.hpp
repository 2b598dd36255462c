#pragma once

#include "scorers/gaussian/regression.hpp"

namespace beamstep::detail {

/// Iterative refinement: corrects the coefficients by regressing their residuals on the columns,
/// with the regression's own factor. Residuals and their products come from the user's values in
/// twice the precision, so each round gains as many digits as the factor has, up to the last.
/// Returns the RSS, in the standardised response's units.
double refine(const Sample& sample, const Regression& regression, int rounds,
              Coefficients& coefficients, const Monitor& monitor);

}  // namespace beamstep::detail

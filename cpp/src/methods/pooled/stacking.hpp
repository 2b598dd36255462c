#pragma once

#include <vector>

#include "families/likelihood.hpp"

namespace beamstep::detail {

/// Stacking (Breiman 1996): the weights, not negative and of sum 1, whose mean of the candidates'
/// linear predictors has the least loss, to within `tolerance`. `linear` has a column for each
/// candidate and predictor, and the search starts from the candidate `best`.
std::vector<double> stacking_weights(const Likelihood& likelihood, const Matrix& linear, int best,
                                     double tolerance, const Monitor& monitor);

}  // namespace beamstep::detail

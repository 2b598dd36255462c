// One model fitted to full accuracy, in standardised units.
#pragma once

#include <vector>

#include "beamstep/fit.hpp"
#include "problem/sample.hpp"
#include "scorers/criterion.hpp"

namespace beamstep::detail {

struct Estimate {
  std::vector<int> columns;   ///< those that are not aliased
  Coefficients coefficients;  ///< in the units of x, of all the columns asked for
  /// Row-major (1 + columns) x predictors, the intercept first.
  std::vector<double> values;
  Matrix covariance;
  /// Where the likelihood has no maximum, the way that the values would go on. Otherwise empty.
  std::vector<double> drift;
  Dimensions dimensions;
  double minus_two_log_likelihood = 0;
  double deviance = 0;
  double dispersion = 1;
  bool perfect = false;
};

/// By whichever of the next two suits the family.
Estimate estimate_model(const Sample& sample, Span<int> columns, const Monitor& monitor);
Estimate estimate_least_squares(const Sample& sample, Span<int> columns, const Monitor& monitor);
Estimate estimate_by_newton(const Sample& sample, Span<int> columns, const Monitor& monitor);

}  // namespace beamstep::detail

#pragma once

namespace beamstep::detail {

/// What a criterion must know of the rows and the family.
struct Dimensions {
  double observations = 0;
  double criterion_observations = 0;  ///< the n of BIC and AICc: events, for Cox
  double distinct_rows = 0;
  int predictors = 1;  ///< coefficients a column
  /// Added to the count of coefficients: 1 for a variance or theta, -1 where there is no intercept.
  int extra_parameters = 0;

  /// `rank` always counts the intercept.
  int parameters(int rank) const { return rank * predictors + extra_parameters; }
};

}  // namespace beamstep::detail

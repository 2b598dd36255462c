// What Cox models say beyond relative risks: their baseline hazards, and survival curves.
#pragma once

#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

/// Step functions that rise at the training data's event times, by stratum and then by time.
struct BaselineHazards {
  std::vector<double> strata;  ///< each time's label; 0 if the data has no strata
  std::vector<double> times;
  /// Row-major models x times. A row's cumulative hazard is exp(this + its linear predictor).
  std::vector<double> log_cumulative;
};

/// Each model's baseline on its training data: Breslow's, with Efron's ties, as in R's survfit.
BEAMSTEP_API BaselineHazards baseline_hazards(const Data& data,
                                              const std::vector<Coefficients>& models,
                                              const Control& control = {});

/// For each training row, the hazard that it ran. Its event less this is its martingale residual.
BEAMSTEP_API std::vector<double> expected_events(const Data& data, const Coefficients& model);

/// Row-major rows x times: the weighted mean of the models' chances of no event up to each time.
/// `strata` has a label for each row of x, if the data had them. With no weights, the models count
/// equally.
BEAMSTEP_API std::vector<double> predict_survival(const BaselineHazards& baselines,
                                                  const std::vector<Coefficients>& models,
                                                  const MatrixView& x, VectorView times,
                                                  VectorView strata = {}, VectorView offset = {},
                                                  const std::vector<double>& weights = {});

}  // namespace beamstep

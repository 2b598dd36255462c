// Exact search: branch and bound, in every family. One that runs out of time returns the best
// models that it found, and in Forest::score_bound a score that no model is below.
#pragma once

#include <optional>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

struct BestSubsetOptions {
  std::optional<int> max_size;  ///< by default every size
  int n_best = 1;
  std::optional<double> time_limit;  ///< seconds
  Scoring scoring;
};

/// The n_best models of each size. They are proven optimal if stop_reason is `exhausted`.
BEAMSTEP_API Forest best_subset(const Data& data, const BestSubsetOptions& options = {},
                                const Control& control = {});

struct ExactModelsOptions {
  double Delta = 2;
  std::optional<int> max_size;
  std::optional<double> time_limit;  ///< seconds
  Scoring scoring;
};

/// Every model whose score is within Delta of the optimum.
BEAMSTEP_API Forest exact_models(const Data& data, const ExactModelsOptions& options = {},
                                 const Control& control = {});

}  // namespace beamstep

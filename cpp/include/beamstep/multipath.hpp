// Multi-path selection: the forest, stability over draws, and the plausible models.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"
#include "beamstep/resampling.hpp"

namespace beamstep {

struct PathOptions {
  /// Steps. By default 10, or the size of the best model by ebicc if the search finds that larger.
  std::optional<int> K;
  double eps = 1e-6;           ///< a child must beat its parent by this much
  double delta = 2;            ///< and be this close to its parent's best child
  std::optional<int> L = 100;  ///< models kept a step; nullopt for all
  Scoring scoring;
};

BEAMSTEP_API Forest build_paths(const Data& data, const PathOptions& options = {},
                                const Control& control = {});

/// The deepest frontier of one draw's forest.
struct Draw {
  std::string failure;     ///< why the starting model could not be fitted; empty on success
  int size = 0;            ///< terms in each model
  std::vector<int> terms;  ///< the models, best first, `size` ascending terms each
  bool perfect = false;    ///< the forest holds an exact fit or a separated model
};

/// Searches the draws numbered first, ..., last - 1, so that machines can share the work.
BEAMSTEP_API std::vector<Draw> search_draws(const Data& data, const PathOptions& options,
                                            const DrawOptions& draws, int first, int last,
                                            const Control& control = {});

/// The same for draws that are already summarised. `data` gives the terms. With no K they take 10
/// steps, so pass Forest::K.
BEAMSTEP_API std::vector<Draw> search_summaries(const Data& data, const PathOptions& options,
                                                const std::vector<Summary>& summaries,
                                                const Control& control = {});

struct Stability {
  std::vector<double> pi;              ///< by term; 1 for a forced term
  std::vector<double> standard_error;  ///< Monte Carlo error of pi; NaN from one draw or pair
  int successful = 0;
  std::vector<Draw> draws;
};

/// Averages the shares over the successful draws. Throws if there are none.
BEAMSTEP_API Stability score_draws(std::vector<Draw> draws, int terms,
                                   const std::vector<int>& forced, Resampling resampling);

BEAMSTEP_API Stability stability(const Data& data, const PathOptions& options = {},
                                 const DrawOptions& draws = {}, const Control& control = {});

struct PlausibleOptions {
  double Delta = 2;         ///< distance from the best score
  double tau = 0.6;         ///< least mean stability of a model's terms
  bool keeps_best = false;  ///< whatever its stability, so that the set is never empty
};

struct Plausible {
  std::vector<int> models;             ///< positions in Forest::models, best first
  std::vector<double> weights;         ///< score_weights over these models
  std::vector<double> mean_stability;  ///< NaN for the starting model, or without pi
  double best_score = 0;               ///< of the whole forest
};

/// With an empty `pi` only the rule on scores applies.
BEAMSTEP_API Plausible plausible_models(const Forest& forest, const std::vector<double>& pi,
                                        const PlausibleOptions& options = {});

struct MultiPathOptions {
  PathOptions paths;
  DrawOptions draws;
  PlausibleOptions plausible;
};

struct MultiPathResult {
  Forest forest;
  Stability stability;
  Plausible plausible;
};

BEAMSTEP_API MultiPathResult multipath_aic(const Data& data, const MultiPathOptions& options = {},
                                           const Control& control = {});

}  // namespace beamstep

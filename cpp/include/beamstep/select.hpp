// Selection whose defaults can be believed: the multi-path pipeline under a criterion that knows
// how many terms were searched, with its list of models completed by exact search.
#pragma once

#include <vector>

#include "beamstep/multipath.hpp"

namespace beamstep {

struct SelectOptions : MultiPathOptions {
  SelectOptions() {
    paths.scoring.criterion = Criterion::ebicc;
    plausible = {6, 0, true};  // odds of 20 to 1, and no filter on stability
  }
  int max_models = 5000;  ///< within Delta; the best are kept
  /// The work that the proof may take. 1 is about a second, and is the same work on any machine.
  double effort = 1;
};

/// Terms of which at least one is needed: together they carry 95% of the weight or more.
struct Group {
  std::vector<int> terms;  ///< one of the best model's, then its stand-ins, the likeliest first
  double weight = 0;       ///< of the models within Delta that hold any of them
};

struct GoodModels {
  /// The multi-path forest, every other model found within Delta, and the best model's nearest
  /// rivals. Its stop_reason is `exhausted` if it is proven that none within Delta is missing, and
  /// otherwise `work_limit`, `model_limit`, or `size_reached` for a K that cut. The draws take its
  /// K.
  Forest forest;
  std::vector<Group> groups;
};

/// The part of select() that needs no draws.
BEAMSTEP_API GoodModels good_models(const Data& data, const SelectOptions& options = {},
                                    const Control& control = {});

struct SelectResult : MultiPathResult {
  std::vector<Group> groups;
  bool complete = false;  ///< it is proven that `plausible` lacks no model within Delta
};

BEAMSTEP_API SelectResult select(const Data& data, const SelectOptions& options = {},
                                 const Control& control = {});

}  // namespace beamstep

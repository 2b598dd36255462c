// Beam search: the best subsets of each size that forward steps reach.
#pragma once

#include <optional>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

struct BeamOptions {
  int width = 10;               ///< 1 is forward stepwise
  std::optional<int> max_size;  ///< by default min(candidate terms, 50)
  Scoring scoring;              ///< ranks subsets of one size whose terms differ in rank
};

/// The forest ends at the last size that has a model of full rank.
BEAMSTEP_API Forest beam_search(const Data& data, const BeamOptions& options = {},
                                const Control& control = {});

}  // namespace beamstep

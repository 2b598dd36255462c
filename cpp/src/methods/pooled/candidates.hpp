#pragma once

#include <vector>

#include "beamstep/pooled.hpp"
#include "problem/sample.hpp"

namespace beamstep::detail {

/// The options for all the samples of a problem, with `with_ridge` settled. Refuses the rules that
/// an average of models cannot keep.
PooledOptions settled(const Problem& problem, PooledOptions options);

/// The candidates of a sample, without the columns' ranges.
PooledBeam find_candidates(const Sample& sample, const PooledOptions& options,
                           const Monitor& monitor);

/// In the order of PooledModel::weights.
std::vector<const PooledCandidate*> candidates_of(const PooledBeam& beam);

}  // namespace beamstep::detail

#pragma once

#include <vector>

#include "beamstep/pooled.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

/// pool(), within a call.
PooledModel pool_folds(PooledBeam beam, const Data& data, const std::vector<PooledFold>& folds,
                       const Monitor& monitor);

}  // namespace beamstep::detail

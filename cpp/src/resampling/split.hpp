// Spreads a number of draws over units by halving, so that any range of units can be had alone.
#pragma once

#include "beamstep/resampling.hpp"
#include "resampling/random.hpp"

namespace beamstep::detail {

/// Adds to counts[unit - first], for the units in [first, last), their counts when `drawn` of
/// `units` are drawn. `member` chooses one of two complementary draws.
void spread(Resampling resampling, const Random& random, Index units, Index drawn, int member,
            Index first, Index last, int* counts);

}  // namespace beamstep::detail

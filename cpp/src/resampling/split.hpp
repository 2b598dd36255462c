// Spreads a number of draws over units by halving, so that any range of units can be had alone.
#pragma once

#include <vector>

#include "beamstep/resampling.hpp"
#include "resampling/random.hpp"

namespace beamstep::detail {

/// Adds to counts[unit - first], for the units in [first, last), their counts when `drawn` of
/// `units` are drawn. `member` chooses one of two complementary draws.
void spread(Resampling resampling, const Random& random, Index units, Index drawn, int member,
            Index first, Index last, Index* counts);

/// The same for all rows of a frequency table, where row i has the individuals from starts[i] up to
/// starts[i + 1]. Unless they are very many, the draw is the very one of the expanded rows.
void spread_individuals(Resampling resampling, const Random& random,
                        const std::vector<Index>& starts, Index drawn, int member, Index* counts);

}  // namespace beamstep::detail

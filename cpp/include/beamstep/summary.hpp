// Gaussian data larger than memory: reduce each chunk of rows, then merge.
#pragma once

#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/resampling.hpp"

namespace beamstep {

BEAMSTEP_API Summary summarise(const Data& chunk, const Control& control = {});

/// One summary for each draw from the whole data. Both row numbers count rows of positive
/// weight: `first_row` those before this chunk, and `total_rows` all of them.
BEAMSTEP_API std::vector<Summary> summarise_draws(const Data& chunk, const DrawOptions& draws,
                                                  Index first_row, Index total_rows,
                                                  const Control& control = {});

/// The summary of the rows of both, by orthogonal transformations.
BEAMSTEP_API Summary merge(const Summary& first, const Summary& second);

}  // namespace beamstep

#pragma once

#include "beamstep/beam.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail {

/// Checks the options, and gives the rule that makes the frontier search a beam.
KeepRule beam_rule(const Problem& problem, const BeamOptions& options);

}  // namespace beamstep::detail

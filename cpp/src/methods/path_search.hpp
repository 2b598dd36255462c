// The multi-path search on all rows, and how many steps it takes when the user does not say.
#pragma once

#include "beamstep/multipath.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail {

/// The published default.
constexpr int usual_steps = 10;

/// Checks the options, and gives their rule for that many steps, unless they have their own K.
KeepRule path_rule(const Problem& problem, const PathOptions& options, int steps = usual_steps);

/// Looks ahead from a run that took all of its steps, for as long as ebicc keeps falling. Returns
/// the node of its tree that is best by ebicc.
int follow_clear_gains(FrontierSearch& search, const Tree& tree);

Forest grow_forest(const Sample& sample, const PathOptions& options, const Monitor& monitor);

void check_thresholds(const PlausibleOptions& options);

/// The stages that follow the forest: the draws, which take its K steps, and the plausible models.
MultiPathResult filter_by_draws(const Problem& problem, Forest forest,
                                const MultiPathOptions& options, const Monitor& monitor);

}  // namespace beamstep::detail

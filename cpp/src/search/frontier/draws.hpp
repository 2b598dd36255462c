// Runs one search for each of many draws, on as many threads as fit in memory.
#pragma once

#include <functional>

#include "resampling/resampler.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail {

/// Draws the problem's individuals or clusters.
Resampler resampler_of(const Problem& problem, const DrawOptions& draws);

/// Calls use(draw, search, sample) for first <= draw < last, from several threads, with a search
/// that is ready to run.
void for_each_draw(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                   const DrawOptions& draws, int first, int last, const Monitor& monitor,
                   const std::function<void(int, FrontierSearch&, const Sample&)>& use);

}  // namespace beamstep::detail

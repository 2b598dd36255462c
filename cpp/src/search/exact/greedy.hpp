// Beam searches in the service of an exact one: its incumbents, and its answer if time runs out.
#pragma once

#include "search/exact/search.hpp"

namespace beamstep::detail::exact {

/// A beam this wide usually has the best model of each size, or one close to it.
constexpr int beam_width = 10;

/// The models that the goal asks for, among those of a beam of that many steps.
Forest wanted_from_beam(const Sample& sample, const Goal& goal, int steps, int width,
                        const Monitor& monitor);

/// Runs ever longer beams, as long as larger models may be wanted, and leaves in `found` what the
/// last one gave. So there is something to show if the monitor interrupts it.
void lengthen_beam(const Sample& sample, const Goal& goal, int first_steps, const Monitor& monitor,
                   Forest& found);

}  // namespace beamstep::detail::exact

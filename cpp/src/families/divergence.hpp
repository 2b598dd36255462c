// The duality gap of dual_bound.hpp, row by row.
#pragma once

#include "linear/simd.hpp"

namespace beamstep::detail {

/// An upper bound on h(u) / u^2 for u >= -1: its series, with the remainder that it has at -1. The
/// ratio falls as u rises, so a large u may be capped.
BEAMSTEP_INLINE Packet divergence_factor(Packet u) {
  constexpr double coefficients[] = {1.0 / 5, -1.0 / 20, 1.0 / 12, -1.0 / 6, 1.0 / 2};
  return polynomial(min(u, 0.55), coefficients);
}

}  // namespace beamstep::detail

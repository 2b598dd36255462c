// The duality gap of logistic losses, log(1 + exp(eta)) less something linear.
#pragma once

#include "families/divergence.hpp"
#include "families/dual_bound.hpp"

namespace beamstep::detail {

/// Summed row by row, which is much tighter than by the largest share (see dual_bound.hpp).
class LogisticGap {
 public:
  /// A change d moves the probability mu by the share (1 - mu) d, and 1 - mu by the share -mu d.
  BEAMSTEP_INLINE void add(Packet curvature, Packet mu, Packet change) {
    const Packet d = select(curvature > 0.0, change, 0.0);
    const Packet other_share = -(mu * d);
    const Packet event_share = d + other_share;
    lowest_ = min(lowest_, min(event_share, other_share));
    const Packet event_factor = divergence_factor(event_share);
    const Packet factor =
        multiply_add(mu, divergence_factor(other_share) - event_factor, event_factor);
    gap_ = multiply_add(curvature * d * d, factor, gap_);
  }
  /// Infinite if some probability leaves [0, 1].
  double total() const { return smallest(lowest_) >= -1 ? sum(gap_) : infinity; }

 private:
  Packet gap_ = 0.0;
  Packet lowest_ = 0.0;
};

}  // namespace beamstep::detail

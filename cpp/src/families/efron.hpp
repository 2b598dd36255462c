// Efron's sum over d tied events, sum_{l < d} f(l / d), as a sum over few points when d is huge.
#pragma once

#include <cmath>

#include "beamstep/data.hpp"

namespace beamstep::detail {

/// Calls use(l / d, how many events the point stands for). Up to `most_exact` events each is its
/// own point. Otherwise runs of them take the three-point Gauss rule of the discrete uniform law.
/// Since f may be singular at 1, a run is a sixteenth of the events left, and errs by under 1e-11
/// of them.
template <class Use>
void for_each_tied_event(Index tied, Index most_exact, const Use& use) {
  const auto all = static_cast<double>(tied);
  for (Index first = 0; first < tied;) {
    const Index run = tied <= most_exact ? 0 : (tied - first) / 16;
    if (run <= 3) {
      use(static_cast<double>(first++) / all, 1.0);
      continue;
    }
    const auto m = static_cast<double>(run);
    const double middle = static_cast<double>(first) + (m - 1) / 2;
    const double square = (3 * m * m - 7) / 20;
    const double outer = m * (m * m - 1) / (24 * square);
    use((middle - std::sqrt(square)) / all, outer);
    use(middle / all, m - 2 * outer);
    use((middle + std::sqrt(square)) / all, outer);
    first += run;
  }
}

}  // namespace beamstep::detail

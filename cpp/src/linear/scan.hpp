#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "linear/simd.hpp"

namespace beamstep::detail {

/// Calls visit(j) for each j, ascending, where holds(values[j]). A branch on each value would often
/// be mispredicted, so the answers for a run of values are summed as powers of two, and the sum's
/// bits then name them one by one.
template <class Holds, class Visit>
void for_each_where(const double* values, Index length, const Holds& holds, const Visit& visit) {
  static constexpr double powers[] = {1, 2, 4, 8, 16, 32, 64, 128};
  constexpr Index run = 48;  // within the 53 bits of a double
  for (Index first = 0; first < length; first += run) {
    Packet power = load(powers);
    Packet flags = 0.0;
    for (Index j = first; j < std::min(length, first + run); j += lanes) {
      flags = flags + select(holds(load(values + j)), power, 0.0);
      power = power * static_cast<double>(1U << static_cast<unsigned>(lanes));
    }
    for (auto bits = static_cast<std::int64_t>(sum(flags)); bits != 0; bits &= bits - 1) {
      const auto lowest = static_cast<double>(bits & -bits);
      std::uint64_t pattern = 0;
      std::memcpy(&pattern, &lowest, sizeof pattern);
      visit(static_cast<int>(first + static_cast<Index>(pattern >> 52U) - 1023));
    }
  }
}

}  // namespace beamstep::detail

// Random numbers that are the same on every platform, which the standard's distributions are not.
#pragma once

#include <cstdint>

#include "beamstep/data.hpp"

namespace beamstep::detail {

/// The output function of Steele, Lea and Flood's SplitMix64: a bijection that mixes every bit.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// An independent stream for each key. This one does not move.
  Random branch(Index key) const {
    return Random(scramble(scramble(state_ + increment) ^ static_cast<std::uint64_t>(key)));
  }
  /// In [0, 1).
  double uniform() {
    state_ += increment;
    return static_cast<double>(static_cast<std::int64_t>(scramble(state_) >> 11U)) * 0x1p-53;
  }
  /// In 0, ..., bound - 1.
  Index below(Index bound) { return static_cast<Index>(uniform() * static_cast<double>(bound)); }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;
  std::uint64_t state_;
};

}  // namespace beamstep::detail

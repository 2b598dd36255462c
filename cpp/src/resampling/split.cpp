#include "resampling/split.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace beamstep::detail {
namespace {

constexpr Index leaf_units = 16384;

// Inverts a unimodal distribution on [lowest, highest], given ratio(k) = P(k + 1) / P(k) and a
// point near the mode. It uses no library function, so it is the same everywhere.
template <class Ratio>
Index invert(Random& random, Index lowest, Index highest, double near_mode, const Ratio& ratio) {
  constexpr double negligible = 1e-18;
  Index first = std::clamp(static_cast<Index>(near_mode), lowest, highest);
  double mass = 1;
  for (; first > lowest && mass > negligible; --first)
    mass /= ratio(static_cast<double>(first - 1));
  std::vector<double> cumulative{mass};
  for (Index k = first; k < highest && (mass > negligible || static_cast<double>(k) < near_mode);
       ++k) {
    mass *= ratio(static_cast<double>(k));
    cumulative.push_back(cumulative.back() + mass);
  }
  const double target = random.uniform() * cumulative.back();
  return first +
         (std::lower_bound(cumulative.begin(), cumulative.end(), target) - cumulative.begin());
}

// How many of `drawn` draws from `units` fall among the first `left`.
Index share_of(Random& random, bool with_replacement, Index units, Index left, Index drawn) {
  if (drawn == 0) return 0;
  const auto all = static_cast<double>(drawn);
  const auto inside = static_cast<double>(left);
  const auto outside = static_cast<double>(units - left);
  const double mean = all * inside / (inside + outside);
  if (with_replacement) {
    return invert(random, 0, drawn, mean,
                  [&](double k) { return (all - k) * inside / ((k + 1) * outside); });
  }
  return invert(
      random, std::max<Index>(0, drawn - (units - left)), std::min(drawn, left), mean,
      [&](double k) { return (all - k) * (inside - k) / ((k + 1) * (outside - all + k + 1)); });
}

struct Part {
  Index begin;
  Index end;
  Index drawn[2];  // by member of the pair
};

}  // namespace

void spread(Resampling resampling, const Random& random, Index units, Index drawn, int member,
            Index first, Index last, int* counts) {
  const bool with_replacement = resampling == Resampling::bootstrap;
  const Index second = resampling == Resampling::complementary_pairs ? drawn : 0;
  const auto hit = [&](Index unit) {
    if (unit >= first && unit < last) ++counts[unit - first];
  };
  std::vector<Part> pending{{0, units, {drawn, second}}};
  std::vector<int> shuffled;
  while (!pending.empty()) {
    const Part part = pending.back();
    pending.pop_back();
    if (part.end <= first || part.begin >= last) continue;
    const Index size = part.end - part.begin;
    Random own = random.branch(part.begin).branch(size);
    if (size > leaf_units) {
      const Index left = (size + leaf_units) / (2 * leaf_units) * leaf_units;
      const Index one = share_of(own, with_replacement, size, left, part.drawn[0]);
      const Index two = share_of(own, false, size - part.drawn[0], left - one, part.drawn[1]);
      pending.push_back({part.begin + left, part.end, {part.drawn[0] - one, part.drawn[1] - two}});
      pending.push_back({part.begin, part.begin + left, {one, two}});
    } else if (with_replacement) {
      for (Index k = 0; k < part.drawn[0]; ++k) hit(part.begin + own.below(size));
    } else {
      shuffled.resize(size);
      std::iota(shuffled.begin(), shuffled.end(), 0);
      const Index skipped = member == 0 ? 0 : part.drawn[0];
      for (Index k = 0; k < skipped + part.drawn[member]; ++k) {
        std::swap(shuffled[k], shuffled[k + own.below(size - k)]);
        if (k >= skipped) hit(part.begin + shuffled[k]);
      }
    }
  }
}

}  // namespace beamstep::detail

#include "resampling/split.hpp"

#include <algorithm>
#include <cmath>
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

// The same at a cost that does not grow with the counts. Past this variance the normal law is close
// enough for a draw, and is itself the sum of twelve uniforms, which needs no library function.
Index rough_share_of(Random& random, bool with_replacement, Index units, Index left, Index drawn) {
  constexpr double wide_variance = 100;
  if (left == 0 || left == units) return left == 0 ? 0 : drawn;
  const auto all = static_cast<double>(drawn);
  const double share = static_cast<double>(left) / static_cast<double>(units);
  const double unsampled = with_replacement ? 1 : 1 - all / static_cast<double>(units);
  const double variance = all * share * (1 - share) * unsampled;
  if (variance < wide_variance) return share_of(random, with_replacement, units, left, drawn);
  double deviate = -6;
  for (int k = 0; k < 12; ++k) deviate += random.uniform();
  // Both ends of the range lie at least a variance from the mean, which is ten deviations or more.
  return static_cast<Index>(std::floor(all * share + deviate * std::sqrt(variance) + 0.5));
}

struct Part {
  Index begin;
  Index end;
  Index drawn[2];  // by member of the pair
};

}  // namespace

void spread(Resampling resampling, const Random& random, Index units, Index drawn, int member,
            Index first, Index last, Index* counts) {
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

void spread_individuals(Resampling resampling, const Random& random,
                        const std::vector<Index>& starts, Index drawn, int member, Index* counts) {
  constexpr Index few_individuals = 1 << 18;
  const auto rows = static_cast<Index>(starts.size()) - 1;
  if (starts.back() <= std::max(few_individuals, 8 * rows)) {
    std::vector<Index> each(starts.back());
    spread(resampling, random, starts.back(), drawn, member, 0, starts.back(), each.data());
    for (Index row = 0; row < rows; ++row) {
      counts[row] +=
          std::accumulate(each.begin() + starts[row], each.begin() + starts[row + 1], Index{0});
    }
    return;
  }
  // Each row in turn takes its share of the draws that are left.
  const bool with_replacement = resampling == Resampling::bootstrap;
  Index left[2] = {drawn, resampling == Resampling::complementary_pairs ? drawn : 0};
  Random own = random;
  for (Index row = 0; row < rows; ++row) {
    const Index units = starts.back() - starts[row];
    const Index size = starts[row + 1] - starts[row];
    const Index one = rough_share_of(own, with_replacement, units, size, left[0]);
    const Index two =
        left[1] == 0 ? 0 : rough_share_of(own, false, units - left[0], size - one, left[1]);
    counts[row] += member == 0 ? one : two;
    left[0] -= one;
    left[1] -= two;
  }
}

}  // namespace beamstep::detail

// Checking survival times, and putting the rows in the order of cox.hpp.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <tuple>

#include "families/cox.hpp"

namespace beamstep::detail {
namespace {

// A time, and its row's position. A start's position is complemented.
using Times = std::vector<std::pair<double, Index>>;

// Times tie when they differ by rounding, by the rule of R's survival: a gap of up to
// sqrt(epsilon), or that share of the mean distinct time. In tiny units the first would merge real
// times, so there only the second counts.
void tie_times(CheckedResponse& response, const Times& ascending) {
  constexpr double rounding = 1.4901161193847656e-8;
  constexpr double tiny_unit = 0.01;
  double total = 0;
  double distinct = 0;
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    if (i > 0 && ascending[i].first == ascending[i - 1].first) continue;
    total += std::abs(ascending[i].first);
    ++distinct;
  }
  const double mean = total / distinct;
  const double tolerance = rounding * (mean < tiny_unit ? mean : std::max(mean, 1.0));
  double* stops = nullptr;
  double* starts = nullptr;
  const auto tied = [&](Index position) -> double& {
    return position < 0 ? starts[response.rows[~position]] : stops[response.rows[position]];
  };
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    const double gap = ascending[i].first - ascending[i - 1].first;
    if (gap > tolerance || (gap == 0 && !stops)) continue;
    if (!stops) {
      stops = response.edit(response.y);
      starts = response.edit(response.start);
    }
    tied(ascending[i].second) = tied(ascending[i - 1].second);
  }
}

}  // namespace

void check_times(CheckedResponse& response) {
  response.make_whole(response.event, 1, "the event must be 1, or 0 for a censored time");
  const std::vector<Index>& rows = response.rows;
  const bool has_starts = !response.start.empty();
  Times ascending;
  ascending.reserve(rows.size() * (has_starts ? 2 : 1));
  for (Index position = 0; position < static_cast<Index>(rows.size()); ++position) {
    ascending.emplace_back(response.y[rows[position]], position);
    if (has_starts) ascending.emplace_back(response.start[rows[position]], ~position);
  }
  std::sort(ascending.begin(), ascending.end());
  tie_times(response, ascending);
  for (std::size_t i = 0; has_starts && i < rows.size(); ++i) {
    require(response.start[rows[i]] < response.y[rows[i]],
            "the start must be before the stop, by more than rounding, but row ", rows[i],
            " runs from ", std::setprecision(15), response.start[rows[i]], " to ",
            response.y[rows[i]]);
  }

  std::vector<Index>& order = response.order;
  for (auto each = ascending.rbegin(); each != ascending.rend(); ++each) {
    if (each->second >= 0) order.push_back(each->second);
  }
  const auto key = [&](Index position) {
    return std::tuple(response.y[rows[position]], response.event[rows[position]], position);
  };
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    while (last != order.end() && std::get<0>(key(*last)) == std::get<0>(key(*first))) ++last;
    std::sort(first, last, [&](Index a, Index b) { return key(a) < key(b); });
  }
  if (response.strata.empty()) return;
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return response.strata[rows[a]] > response.strata[rows[b]];
  });
}

}  // namespace beamstep::detail

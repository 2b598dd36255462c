#include "search/draws.hpp"

#include <algorithm>

namespace beamstep::detail {

void for_each_draw(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                   const DrawOptions& draws, int first, int last, const Monitor& monitor,
                   const std::function<void(int, FrontierSearch&, const Sample&)>& use) {
  const Data& data = problem.data();
  require(!data.summary, "draws need the rows; for summaries, use search_summaries");
  const Resampler resampler(draws, data.x.rows, &problem.rows());
  require(first >= 0 && first <= last && last <= draw_count(draws), "draws ", first, " to ", last,
          " are out of range");
  const auto rows = static_cast<Index>(problem.rows().size());
  const double cells = static_cast<double>(rows) * problem.columns();
  int workers = monitor.workers_for(last - first, (last - first) * (2e5 + 20 * cells));
  // IRLS copies each draw's rows, about half of x. Large data allows two such copies at a time, and
  // the other threads work inside the searches.
  if (data.family != Family::gaussian) {
    workers = std::min(workers, static_cast<int>(std::clamp(2e7 / (cells + 1), 2.0, 1e6)));
  }

  struct Worker {
    std::optional<FrontierSearch> search;
    std::vector<int> counts;
  };
  std::vector<Worker> states(workers);
  const Monitor each = monitor.part(1.0 / std::max(1, last - first), workers);
  monitor.parallel_for(last - first, workers, [&](Index item, int worker) {
    Worker& state = states[worker];
    if (!state.search) state.search.emplace(problem, rule, scoring, each);
    const int draw = first + static_cast<int>(item);
    monitor.check();
    resampler.count(draw, 0, rows, state.counts);
    use(draw, *state.search, Sample(problem, state.counts));
  });
}

}  // namespace beamstep::detail

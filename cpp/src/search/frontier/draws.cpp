#include "search/frontier/draws.hpp"

#include <algorithm>

#include "scorers/gaussian/shared_products.hpp"

namespace beamstep::detail {

namespace {

constexpr int draws_that_repay_a_copy = 10;
// Rough multiply-adds of one draw, which only decide whether threads pay.
constexpr double work_of_a_search = 2e5;
constexpr double work_a_cell = 20;
constexpr double cells_in_copies = 2e7;  // 160 MB

// Writes x by rows to `storage`.
MatrixView copy_by_rows(const MatrixView& x, Matrix& storage, const Monitor& monitor) {
  constexpr Index side = 8 * line;  // of a tile that stays in the cache
  storage.reshape(x.rows * x.columns);
  const Index bands = (x.rows + side - 1) / side;
  monitor.parallel_for(bands, monitor.threads(), [&](Index band, int) {
    for (Index first = 0; first < x.columns; first += side) {
      if (first % (side * side) == 0) monitor.check();
      for (Index i = band * side; i < std::min(x.rows, (band + 1) * side); ++i) {
        for (Index j = first; j < std::min(x.columns, first + side); ++j) {
          storage(i * x.columns + j) = x(i, j);
        }
      }
    }
  });
  return MatrixView::row_major(storage.column(), x.rows, x.columns);
}

}  // namespace

Resampler resampler_of(const Problem& problem, const DrawOptions& draws) {
  return {draws, problem.data().x.rows, &problem.rows(), problem.response().frequencies,
          problem.clusters()};
}

void for_each_draw(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                   const DrawOptions& draws, int first, int last, const Monitor& monitor,
                   const std::function<void(int, FrontierSearch&, const Sample&)>& use) {
  const Data& data = problem.data();
  require(!data.summary, "draws need the rows; for summaries, use search_summaries");
  const Resampler resampler = resampler_of(problem, draws);
  require(first >= 0 && first <= last && last <= draw_count(draws), "draws ", first, " to ", last,
          " are out of range");
  const auto rows = static_cast<Index>(problem.rows().size());
  const double cells = static_cast<double>(rows) * problem.columns();
  int together = last - first < 4 ? 1 : draws_that_share(problem, rule.steps);
  if (data.x.column_stride != 1 && prefers_rows(problem, together)) {
    if (draw_count(draws) >= draws_that_repay_a_copy &&
        monitor.has_memory(2 * sizeof(double) * static_cast<double>(data.x.rows) *
                           problem.columns())) {
      Matrix storage;
      Data by_rows = data;
      by_rows.x = copy_by_rows(data.x, storage, monitor);
      return for_each_draw(Problem(by_rows, problem, monitor), rule, scoring, draws, first, last,
                           monitor, use);
    }
    together = 1;
  }
  const int groups = (last - first + together - 1) / together;
  int workers =
      monitor.workers_for(groups, (last - first) * (work_of_a_search + work_a_cell * cells));
  // IRLS copies each draw's rows, about half of x. Large data allows two such copies at a time, and
  // the other threads work inside the searches.
  if (!problem.family().is_least_squares()) {
    workers = std::min(workers, static_cast<int>(std::max(2.0, cells_in_copies / (cells + 1))));
  }

  struct Worker {
    std::optional<FrontierSearch> search;
    std::vector<std::vector<Index>> counts;
  };
  std::vector<Worker> states(workers);
  const Monitor each = monitor.part(1.0 / std::max(1, last - first), workers);
  monitor.parallel_for(groups, workers, [&](Index group, int worker) {
    Worker& state = states[worker];
    if (!state.search) state.search.emplace(problem, rule, scoring, each);
    const int start = first + static_cast<int>(group) * together;
    state.counts.resize(std::min(together, last - start));
    for (int k = 0; k < count_of(state.counts); ++k) {
      monitor.check();
      resampler.count(start + k, 0, rows, state.counts[k]);
    }
    std::vector<Matrix> products;
    if (state.counts.size() > 1) products = shared_products(problem, state.counts, each);
    for (int k = 0; k < count_of(state.counts); ++k) {
      Sample sample(problem, state.counts[k]);
      if (!products.empty()) sample.known_products = &products[k];
      use(start + k, *state.search, sample);
    }
  });
}

}  // namespace beamstep::detail

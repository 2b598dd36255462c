#include <algorithm>
#include <memory>

#include "beamstep/baselines.hpp"
#include "methods/baselines/nested_fit.hpp"
#include "methods/baselines/size_path.hpp"
#include "search/frontier/draws.hpp"

namespace beamstep {

using namespace detail;

namespace {

// The coefficients of each size that the draw has the rank for.
std::vector<Coefficients> stepwise_path(FrontierSearch& search, const Sample& draw,
                                        const Monitor& monitor) {
  std::vector<Coefficients> path;
  try {
    const Tree& tree = search.run(draw);
    for (int node = 0; node < count_of(tree.nodes); ++node) {
      // A size that a leap passed over repeats the one before it.
      while (count_of(path) < tree.nodes[node].size) path.push_back(path.back());
      path.push_back(search.coefficients(node));
    }
  } catch (const StartFailure&) {
    // The draw has nothing to explain, or no rows to spare: its path is its starting model.
    const ReducedRows rows(draw, draw.problem().terms().forced_columns(), 0, monitor);
    path = {NestedFit(rows, 0, monitor).in_original_units()};
  }
  return path;
}

}  // namespace

std::vector<Coefficients> bagged_stepwise(const Data& data, const BaggingOptions& options,
                                          const Control& control) {
  require(!data.summary, "bagging needs the rows, not their summary");
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  require(!problem.constraints().has_limits(),
          "bagging averages models of different terms, so it can't honour never_together or a "
          "budget");
  require(!problem.constraints().is_signed({}),
          "bagging averages a model of every size from every draw, so it can't honour the signs of "
          "forced terms");
  std::vector<CoefficientSum> sums = sums_by_size(Sample(problem), options.max_size, monitor);
  const Resampler resampler = resampler_of(problem, options.draws);
  const auto rows = static_cast<Index>(problem.rows().size());
  const int draws = draw_count(options.draws);

  KeepRule rule;
  rule.steps = count_of(sums) - 1;
  rule.width = 1;
  const double work = static_cast<double>(rows) * problem.columns() * rule.steps;
  const int workers = monitor.workers_for(std::min(draws, fits_per_round), work * draws);
  const Monitor each = monitor.part(1.0 / draws, workers);
  std::vector<std::unique_ptr<FrontierSearch>> searches(workers);
  for (auto& search : searches) {
    search = std::make_unique<FrontierSearch>(problem, rule, Scoring{}, each);
  }

  for (Index first = 0; first < draws; first += fits_per_round) {
    std::vector<std::vector<Coefficients>> paths(std::min<Index>(fits_per_round, draws - first));
    monitor.parallel_for(count_of(paths), workers, [&](Index item, int worker) {
      each.check();
      std::vector<Index> counts;
      resampler.count(static_cast<int>(first + item), 0, rows, counts);
      const Sample draw(problem, counts);
      paths[item] = stepwise_path(*searches[worker], draw, each);
    });
    for (const std::vector<Coefficients>& path : paths) {
      for (int size = 0; size < count_of(sums); ++size) {
        const Coefficients& fit = path[std::min(size, count_of(path) - 1)];
        sums[size].add(fit.columns, fit.values.data(), 1.0 / draws);
      }
    }
  }
  std::vector<Coefficients> means;
  means.reserve(sums.size());
  for (const CoefficientSum& sum : sums) means.push_back(sum.total());
  return means;
}

}  // namespace beamstep

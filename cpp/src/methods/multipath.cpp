#include "beamstep/multipath.hpp"

#include <algorithm>
#include <cmath>

#include "methods/design_effects.hpp"
#include "methods/path_search.hpp"
#include "search/frontier/draws.hpp"

namespace beamstep {
namespace {

using namespace detail;

// Draws take as many steps as the search on all rows does.
PathOptions with_steps(const Problem& problem, PathOptions options, const Monitor& monitor) {
  if (!options.K && count_of(problem.terms().candidates()) > usual_steps) {
    options.K = grow_forest(Sample(problem), options, monitor.part(0)).K;
  }
  return options;
}

Draw deepest_frontier(FrontierSearch& search, const Sample& sample) {
  Draw draw;
  try {
    const Tree& tree = search.run(sample);
    search.require_models();
    draw.size = tree.nodes.back().size;
    draw.terms.assign(tree.term_pool.begin() + tree.nodes[tree.deepest].first_term,
                      tree.term_pool.end());
    draw.perfect = std::any_of(tree.nodes.begin(), tree.nodes.end(),
                               [](const Node& node) { return node.perfect; });
  } catch (const StartFailure& failure) {
    draw.failure = failure.what();
  }
  return draw;
}

std::vector<Draw> draws_of(const Problem& problem, const PathOptions& options,
                           const DrawOptions& draws, int first, int last, const Monitor& monitor) {
  std::vector<Draw> result(std::clamp<Index>(Index{last} - first, 0, draw_count(draws)));
  for_each_draw(
      problem, path_rule(problem, with_steps(problem, options, monitor)), options.scoring, draws,
      first, last, monitor, [&](int draw, FrontierSearch& search, const Sample& sample) {
        Draw& own = result[draw - first] = deepest_frontier(search, sample);
        monitor.require_memory(static_cast<double>(sizeof(int) * own.terms.size() * result.size()),
                               "use a smaller B or L");
      });
  return result;
}

Stability stability_of(const Problem& problem, const PathOptions& options, const DrawOptions& draws,
                       const Monitor& monitor) {
  return score_draws(draws_of(problem, options, draws, 0, draw_count(draws), monitor),
                     problem.terms().count(), problem.data().forced, draws.resampling);
}

}  // namespace

MultiPathResult detail::filter_by_draws(const Problem& problem, Forest forest,
                                        const MultiPathOptions& options, const Monitor& monitor) {
  PathOptions paths = options.paths;
  paths.K = forest.K;
  Stability scores = stability_of(problem, paths, options.draws, monitor);
  Plausible plausible = plausible_models(forest, scores.pi, options.plausible);
  return {std::move(forest), std::move(scores), std::move(plausible)};
}

Forest build_paths(const Data& data, const PathOptions& options, const Control& control) {
  const Monitor monitor(control);
  const ScoredProblem problem(data, monitor);
  return grow_forest(Sample(problem), options, monitor);
}

std::vector<Draw> search_draws(const Data& data, const PathOptions& options,
                               const DrawOptions& draws, int first, int last,
                               const Control& control) {
  const Monitor monitor(control);
  return draws_of(ScoredProblem(data, monitor, draws.clusters), options, draws, first, last,
                  monitor);
}

std::vector<Draw> search_summaries(const Data& data, const PathOptions& options,
                                   const std::vector<Summary>& summaries, const Control& control) {
  const Monitor monitor(control);
  const int count = count_of(summaries);
  const int workers = monitor.workers_for(count, 1e6 * count);
  const Monitor each = monitor.part(1.0 / std::max(1, count), workers);
  std::vector<Draw> result(count);
  monitor.parallel_for(count, workers, [&](Index draw, int) {
    const Data own{
        {}, data, data.family, {}, summaries[draw], {}, data.dispersion, data.design_effects};
    const Problem problem(own, each);
    FrontierSearch search(problem, path_rule(problem, options), options.scoring, each);
    result[draw] = deepest_frontier(search, Sample(problem));
  });
  return result;
}

Stability stability(const Data& data, const PathOptions& options, const DrawOptions& draws,
                    const Control& control) {
  const Monitor monitor(control);
  return stability_of(ScoredProblem(data, monitor, draws.clusters), options, draws, monitor);
}

MultiPathResult multipath_aic(const Data& data, const MultiPathOptions& options,
                              const Control& control) {
  const Monitor monitor(control);
  const ScoredProblem problem(data, monitor, options.draws.clusters);
  const double share = 1.0 / (draw_count(options.draws) + 1);
  check_thresholds(options.plausible);
  return filter_by_draws(problem, grow_forest(Sample(problem), options.paths, monitor.part(share)),
                         options, monitor.part(1 - share));
}

}  // namespace beamstep

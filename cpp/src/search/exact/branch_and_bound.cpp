// Searches the tree: on one thread at first, then on all of them from the beam's incumbents.
#include <algorithm>

#include "problem/factor.hpp"
#include "search/exact/least_squares/relaxation.hpp"
#include "search/exact/methods.hpp"
#include "search/exact/threads.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail::exact {
namespace {

// Past these, one step of the tree, or the fits of the answer alone, would take too long.
constexpr int most_columns = 5000;
constexpr int most_sizes = 200;
// In multiply-adds. A search that ends within the first needs neither threads nor the beam.
constexpr double work_alone = 2e7;

void offer_beam(const Sample& sample, const Goal& goal, const Monitor& monitor,
                const Incumbents& incumbents, Relaxation& relaxation) {
  KeepRule rule;
  rule.steps = std::min(goal.max_size, most_sizes);
  rule.width = fallback_width;
  FrontierSearch search(sample.problem(), rule, goal.scoring, monitor.part(0));
  const Tree& tree = search.run(sample);
  // Best first, so that most of the rest fail their cutoff and are not fitted again.
  std::vector<int> order = sequence(0, count_of(tree.nodes));
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return tree.nodes[a].score < tree.nodes[b].score; });
  for (const int node : order) {
    if (tree.nodes[node].score > incumbents.cutoff(tree.nodes[node].size)) continue;
    relaxation.offer_model({tree.terms_of(node).begin(), tree.terms_of(node).end()});
  }
}

}  // namespace

Forest branch_and_bound(const Sample& sample, const Goal& asked, const Deadline& deadline,
                        const Control& control) {
  const Monitor monitor(control);
  const Terms& terms = sample.problem().terms();
  const int columns = count_of(terms.model_columns(terms.candidates()));
  require(columns <= most_columns, "an exact search takes at most ", most_columns,
          " columns, but there are ", columns, ": exclude some, or use beam_search");
  Goal goal = asked;
  goal.max_size =
      static_cast<int>(std::clamp<double>(sample.distinct_rows() - 2, 0, goal.max_size));
  require(goal.Delta < infinity || goal.max_size <= most_sizes, "an exact search gives at most ",
          most_sizes, " sizes, but ", goal.max_size, " are asked for: set max_size");
  // A thread holds up to two matrices for each size.
  const double bytes =
      2.0 * sizeof(double) * (goal.max_size + 1) * static_cast<double>(Bordered::storage(columns));
  monitor.require_memory(bytes, "use a smaller max_size, or fewer columns");
  const auto threads = static_cast<int>(std::min<double>(
      monitor.threads(), static_cast<double>(control.memory_limit) / std::max(bytes, 1.0)));

  if (sample.distinct_rows() < 2) throw StartFailure("there are fewer than two distinct rows");
  const LeastSquaresFitter fitter(sample, monitor);
  goal.max_size = std::min(goal.max_size, count_of(fitter.space().reachable()));
  Incumbents incumbents(goal, {goal.scoring, fitter.dimensions(), count_of(terms.candidates())},
                        monitor);
  if (incumbents.penalty(0, fitter.space().starting_rank()) == infinity) {
    throw StartFailure("the starting model has no valid fit: there are too few rows for it");
  }
  std::vector<TreeSearch<LeastSquaresRelaxation>> searches;
  searches.reserve(threads);
  searches.emplace_back(fitter, incumbents, monitor);
  searches[0].begin_at_root();
  monitor.advance(searches[0].explore(work_alone));

  Forest forest;
  forest.stop_reason = StopReason::exhausted;
  if (!searches[0].is_idle()) {
    offer_beam(sample, goal, monitor, incumbents, searches[0].relaxation());
    while (count_of(searches) < threads) {
      searches.emplace_back(fitter, incumbents, monitor);
    }
    if (!explore_together(searches, deadline, monitor)) forest.stop_reason = StopReason::time_limit;
  }
  for (const Incumbents::Entry& entry : incumbents.ranked()) {
    monitor.check();
    Model& model = forest.models.emplace_back(incumbents.describe(entry));
    if (goal.with_coefficients) model.coefficients = fitter.coefficients(entry.terms, monitor);
  }
  return forest;
}

}  // namespace beamstep::detail::exact

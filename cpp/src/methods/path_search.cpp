#include "methods/path_search.hpp"

#include <algorithm>

namespace beamstep::detail {

KeepRule path_rule(const Problem& problem, const PathOptions& options, int steps) {
  const int terms = count_of(problem.terms().candidates());
  require(options.K.value_or(0) >= 0, "K must not be negative");
  require(options.L.value_or(1) >= 1, "L must be at least 1");
  require(options.eps >= 0 && options.eps < infinity, "eps must be finite and not negative");
  require(options.delta >= 0, "delta must not be negative");
  return {options.K.value_or(std::min(terms, steps)), options.eps, options.delta, options.L};
}

int follow_clear_gains(FrontierSearch& search, const Tree& tree) {
  // While many real terms are left out they act as noise, so a few steps may fail to pay.
  constexpr int patience = 3;
  const Penalty strict = search.penalty().under(Criterion::ebicc);
  int best = 0;
  int last_fall = 0;
  double least = infinity;
  double previous = infinity;
  for (int index = 0; index < count_of(tree.nodes) ||
                      (tree.nodes.back().size < last_fall + patience && search.look_ahead());
       ++index) {
    const Node& node = tree.nodes[index];
    if (index > 0 && node.size == tree.nodes[index - 1].size) continue;
    const auto charge = [&](const Penalty& penalty) {
      return penalty.for_size(node.size)(node.rank) + penalty.surcharge(tree.terms_of(index));
    };
    const double score = node.score - charge(search.penalty()) + charge(strict);
    if (score < previous) last_fall = node.size;
    if (score < least) best = index;
    least = std::min(least, score);
    previous = score;
    if (node.perfect) break;
  }
  return best;
}

Forest grow_forest(const Sample& sample, const PathOptions& options, const Monitor& monitor) {
  KeepRule rule = path_rule(sample.problem(), options);
  rule.keeps_counts = true;
  FrontierSearch search(sample.problem(), rule, options.scoring, monitor);
  const Tree& tree = search.run(sample);
  Forest forest = search.forest(false);
  forest.K = rule.steps;
  if (forest.stop_reason != StopReason::size_reached || !search.look_ahead()) return forest;

  const double ahead = (tree.nodes.back().score + search.penalty().tie(tree.nodes.back().score)) /
                       search.penalty().unit();
  forest.larger_is_better = std::all_of(forest.models.begin(), forest.models.end(),
                                        [&](const Model& model) { return ahead < model.score; });
  if (options.K) return forest;
  PathOptions deeper = options;
  const int best = follow_clear_gains(search, tree);
  deeper.K = tree.nodes[best].size;
  return *deeper.K > rule.steps ? grow_forest(sample, deeper, monitor.part(0)) : forest;
}

}  // namespace beamstep::detail

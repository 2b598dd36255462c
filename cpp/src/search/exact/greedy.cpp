#include "search/exact/greedy.hpp"

#include <algorithm>
#include <utility>

#include "search/frontier/frontier.hpp"

namespace beamstep::detail::exact {

Forest wanted_from_beam(const Sample& sample, const Goal& goal, int steps, int width,
                        const Monitor& monitor) {
  KeepRule rule;
  rule.steps = steps;
  rule.width = width;
  FrontierSearch search(sample.problem(), rule, goal.scoring, monitor);
  const Tree& tree = search.run(sample);
  if (tree.first_model == count_of(tree.nodes)) return {};
  Forest all = search.forest(false);
  double best = infinity;
  for (const Model& model : all.models) best = std::min(best, model.score);
  const double cutoff = best + goal.Delta + tie_at(std::abs(best) + sample.observations());

  Forest forest;
  forest.rejected = all.rejected;
  std::vector<int> kept(steps + 1);
  for (int node = 0; node < count_of(all.models); ++node) {
    Model& model = all.models[node];
    const int size = count_of(model.terms);
    if (size > steps || model.score > cutoff || kept[size]++ >= goal.n_best) continue;
    monitor.check();
    model.parent = -1;
    if (goal.with_coefficients) model.coefficients = search.coefficients(tree.first_model + node);
    forest.models.push_back(std::move(model));
  }
  return forest;
}

void lengthen_beam(const Sample& sample, const Goal& goal, int first_steps, const Monitor& monitor,
                   Forest& found) {
  constexpr int growth = 4;  // so that all the shorter beams cost little beside the last
  for (int steps = first_steps;; steps *= growth) {
    found = wanted_from_beam(sample, goal, std::min(steps, goal.max_size), beam_width, monitor);
    if (steps >= goal.max_size || found.models.empty() ||
        count_of(found.models.back().terms) < steps) {
      return;
    }
  }
}

}  // namespace beamstep::detail::exact

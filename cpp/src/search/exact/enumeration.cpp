// Exact search where there is no bound to prune with: every subset is a candidate of the beam.
#include <algorithm>
#include <cmath>
#include <iomanip>

#include "search/exact/methods.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail::exact {
namespace {

// Every subset of 20 terms, which takes minutes on a few thousand rows.
constexpr double most_models = 1 << 20;

struct OutOfTime {};

// The width that loses no wanted model. Refuses if there are too many models.
int full_width(int terms, const Goal& goal) {
  double width = goal.n_best;
  double of_size = 1;
  double models = 1;
  int feasible_size = 0;
  for (int size = 1; size <= goal.max_size; ++size) {
    // The last size has no children, so only its n_best are needed.
    width = std::max(width, of_size);
    of_size = std::round(of_size * (terms - size + 1) / size);
    models += of_size;
    if (models <= most_models) feasible_size = size;
  }
  require(models <= most_models, std::setprecision(models < 1e15 ? 15 : 3),
          "an exact search of this family fits every subset, and there are ",
          models < infinity ? "" : "over ", std::min(models, 1e308), " models; the limit is ",
          static_cast<int>(most_models), ": use max_size <= ", feasible_size,
          ", fewer terms, or beam_search");
  return static_cast<int>(std::min(width, models));
}

Forest wanted_from_beam(const Sample& sample, const Goal& goal, int width, const Control& control) {
  const Monitor monitor(control);
  KeepRule rule;
  rule.steps = goal.max_size;
  rule.width = width;
  FrontierSearch search(sample.problem(), rule, goal.scoring, monitor);
  const Tree& tree = search.run(sample);
  Forest all = search.forest(false);
  double best = infinity;
  for (const Model& model : all.models) best = std::min(best, model.score);
  const Penalty penalty(goal.scoring, Dimensions{sample.observations(), sample.observations()}, 0);
  const double cutoff = best + goal.Delta + penalty.tie(best);

  Forest forest;
  forest.rejected = all.rejected;
  std::vector<int> kept(goal.max_size + 1);
  for (int node = 0; node < count_of(all.models); ++node) {
    Model& model = all.models[node];
    if (model.score > cutoff || kept[model.terms.size()]++ >= goal.n_best) continue;
    monitor.check();
    model.parent = -1;
    if (goal.with_coefficients) model.coefficients = search.scorer().coefficients(tree, node);
    forest.models.push_back(std::move(model));
  }
  return forest;
}

}  // namespace

Forest enumerate(const Sample& sample, const Goal& goal, const Deadline& deadline,
                 const Control& control) {
  const int width = full_width(count_of(sample.problem().terms().candidates()), goal);
  Control timed = control;
  // A beam that is no wider than the fallback has nothing quicker to fall back on.
  if (width > fallback_width) {
    timed.progress = [&](double done) {
      if (deadline.has_passed()) throw OutOfTime();
      return !control.progress || control.progress(done);
    };
  }
  Forest forest;
  try {
    forest = wanted_from_beam(sample, goal, width, timed);
    forest.stop_reason = StopReason::exhausted;
  } catch (const OutOfTime&) {
    forest = wanted_from_beam(sample, goal, fallback_width, control);
    forest.stop_reason = StopReason::time_limit;
  }
  return forest;
}

}  // namespace beamstep::detail::exact

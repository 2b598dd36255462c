#include "beamstep/exact.hpp"

#include "methods/design_effects.hpp"
#include "scorers/criterion.hpp"
#include "search/exact/search.hpp"

namespace beamstep {
namespace {

using detail::require;
using detail::exact::Goal;
using detail::exact::unlimited;

Forest search_exactly(const Data& data, const Goal& goal, std::optional<double> time_limit,
                      const Control& control) {
  require(goal.max_size >= 0, "max_size must not be negative, but is ", goal.max_size);
  require(time_limit.value_or(1) > 0, "time_limit must be positive, but is ",
          time_limit.value_or(1));
  detail::check_scoring(goal.scoring);
  const detail::exact::Deadline deadline(time_limit);
  const detail::Monitor monitor(control);
  const detail::ScoredProblem problem(data, monitor);
  Forest forest = detail::exact::search(detail::Sample(problem), goal, deadline, monitor);
  require(!forest.models.empty(), "no model ",
          forest.stop_reason == StopReason::exhausted ? "" : "that was found within time_limit ",
          "has a valid fit and the signs asked for: see whether the forced terms separate the "
          "classes, or have other signs");
  forest.design_effects = problem.effects();
  return forest;
}

}  // namespace

Forest best_subset(const Data& data, const BestSubsetOptions& options, const Control& control) {
  require(options.n_best >= 1, "n_best must be at least 1, but is ", options.n_best);
  const Goal goal{options.max_size.value_or(unlimited), options.n_best, detail::infinity,
                  options.scoring, true};
  return search_exactly(data, goal, options.time_limit, control);
}

Forest exact_models(const Data& data, const ExactModelsOptions& options, const Control& control) {
  require(options.Delta >= 0, "Delta must not be negative, but is ", options.Delta);
  const Goal goal{options.max_size.value_or(unlimited), unlimited, options.Delta, options.scoring,
                  false};
  return search_exactly(data, goal, options.time_limit, control);
}

}  // namespace beamstep

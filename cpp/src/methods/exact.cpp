#include "beamstep/exact.hpp"

#include <algorithm>
#include <limits>

#include "scorers/criterion.hpp"
#include "search/exact/methods.hpp"

namespace beamstep {
namespace {

using detail::require;
using detail::exact::Goal;

constexpr int unlimited = std::numeric_limits<int>::max();

Forest search_exactly(const Data& data, Goal goal, std::optional<double> time_limit,
                      const Control& control) {
  require(goal.max_size >= 0, "max_size must not be negative, but is ", goal.max_size);
  require(time_limit.value_or(1) > 0, "time_limit must be positive, but is ",
          time_limit.value_or(1));
  detail::check_scoring(goal.scoring);
  const detail::exact::Deadline deadline(time_limit);
  const detail::Problem problem(data, detail::Monitor(control));
  const detail::Sample sample(problem);
  goal.max_size = std::min(goal.max_size, detail::count_of(problem.terms().candidates()));
  // One step of the beam is exact, and needs no products of pairs of columns.
  if (!problem.family().is_least_squares() || goal.max_size <= 1) {
    return detail::exact::enumerate(sample, goal, deadline, control);
  }
  return detail::exact::branch_and_bound(sample, goal, deadline, control);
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

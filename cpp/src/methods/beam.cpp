#include <algorithm>

#include "methods/beam_rule.hpp"
#include "methods/design_effects.hpp"

namespace beamstep {

detail::KeepRule detail::beam_rule(const Problem& problem, const BeamOptions& options) {
  constexpr int default_size = 50;
  require(options.width >= 1, "width must be at least 1, but is ", options.width);
  require(options.max_size.value_or(0) >= 0, "max_size must not be negative");
  const int terms = count_of(problem.terms().candidates());
  return {std::min(terms, options.max_size.value_or(default_size)), std::nullopt, infinity,
          options.width};
}

Forest beam_search(const Data& data, const BeamOptions& options, const Control& control) {
  const detail::Monitor monitor(control);
  const detail::ScoredProblem problem(data, monitor);
  detail::KeepRule rule = detail::beam_rule(problem, options);
  rule.keeps_counts = true;
  const detail::Sample sample(problem);
  detail::FrontierSearch search(problem, rule, options.scoring, monitor);
  search.run(sample);
  return search.forest(true);
}

}  // namespace beamstep

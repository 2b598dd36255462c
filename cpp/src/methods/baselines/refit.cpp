#include <algorithm>
#include <utility>

#include "beamstep/baselines.hpp"
#include "methods/baselines/nested_fit.hpp"
#include "support/checks.hpp"

namespace beamstep {

using namespace detail;

namespace {

// Puts first in each set the terms that will stay longest, which are then seldom refactorised.
std::vector<std::vector<int>> by_persistence(std::vector<std::vector<int>> sets,
                                             const Terms& terms) {
  const std::vector<int>& candidates = terms.candidates();
  std::vector<int> next_held(terms.count(), -1);
  std::vector<int> held_until(terms.count());
  for (int position = count_of(sets) - 1; position >= 0; --position) {
    std::vector<int>& set = sets[position];
    for (const int term : set) {
      require(std::binary_search(candidates.begin(), candidates.end(), term), "term ", term,
              " is forced, excluded or out of range");
      require(next_held[term] != position, "term ", term, " is in a set twice");
      if (next_held[term] != position + 1) held_until[term] = position;
      next_held[term] = position;
    }
    std::sort(set.begin(), set.end(), [&](int a, int b) {
      return std::pair(held_until[b], a) < std::pair(held_until[a], b);
    });
  }
  return sets;
}

}  // namespace

std::vector<Coefficients> refit_path(const Data& data,
                                     const std::vector<std::vector<int>>& term_sets,
                                     const Control& control) {
  require(rules_of(data.family).is_least_squares(), "refit_path is for the gaussian family");
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  const Terms& terms = problem.terms();
  const std::vector<std::vector<int>> sets = by_persistence(term_sets, terms);

  std::vector<int> used;
  int most_columns = 0;
  for (const std::vector<int>& set : sets) {
    append<int>(used, set);
    most_columns = std::max(most_columns, count_of(terms.model_columns(set)));
  }
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  const Sample sample(problem);
  const ReducedRows rows(sample, terms.model_columns(used), 2.0 * most_columns * most_columns,
                         monitor);
  NestedFit fit(rows, most_columns, monitor);

  std::vector<Coefficients> fits;
  std::vector<bool> missing(terms.count());
  for (const std::vector<int>& set : sets) {
    monitor.check();
    for (const int term : set) missing[term] = true;
    int kept = 0;
    while (kept < count_of(fit.terms()) && missing[fit.terms()[kept]]) {
      missing[fit.terms()[kept++]] = false;
    }
    fit.truncate(kept);
    for (const int term : set) {
      if (missing[term]) fit.push(term);
      missing[term] = false;
    }
    fits.push_back(fit.in_original_units());
    monitor.advance(1.0 / count_of(sets));
  }
  return fits;
}

}  // namespace beamstep

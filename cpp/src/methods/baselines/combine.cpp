#include <algorithm>

#include "beamstep/baselines.hpp"
#include "constraints/constraints.hpp"
#include "methods/baselines/coefficient_sum.hpp"
#include "support/checks.hpp"

namespace beamstep {
namespace {

using detail::count_of;
using detail::Span;

std::vector<double> weigh(Span<Model> members, Combination combination) {
  std::vector<double> scores;
  for (const Model& member : members) {
    scores.push_back(combination == Combination::bic ? member.bic : 0);
  }
  if (combination != Combination::best) return score_weights(scores);
  scores.front() = 1;
  return scores;
}

}  // namespace

Coefficients weighted_mean(const std::vector<Coefficients>& members,
                           const std::vector<double>& weights) {
  detail::require(!members.empty() && members.size() == weights.size(),
                  "give a weight for each member");
  const int predictors = members[0].predictors;
  for (const auto& [columns, own_predictors, values, shrunk] : members) {
    detail::require(predictors >= 1 && own_predictors == predictors &&
                        values.size() == (columns.size() + 1) * predictors &&
                        std::all_of(columns.begin(), columns.end(), [](int j) { return j >= 0; }),
                    "only models with coefficients, from beam_search or best_subset, combine");
  }
  detail::CoefficientSum sum(predictors);
  for (int i = 0; i < count_of(members); ++i) {
    if (weights[i] > 0) sum.add(members[i].columns, members[i].values.data(), weights[i]);
  }
  return sum.total();
}

std::vector<int> models_to_average(const Rules& rules, int columns,
                                   const std::vector<std::vector<int>>& term_sets) {
  detail::require(columns >= 0, "columns must not be negative");
  const detail::Terms terms(rules, columns);
  const detail::Constraints constraints(rules, terms);
  std::vector<int> taken;
  std::vector<int> used;
  for (int position = 0; position < count_of(term_sets); ++position) {
    std::vector<int> all = used;
    for (const int term : term_sets[position]) {
      const bool is_forced = terms.role_of(term, "term_sets") == detail::Terms::Role::forced;
      if (!is_forced && std::count(all.begin(), all.end(), term) == 0) all.push_back(term);
    }
    if (!constraints.within_limits(all)) continue;
    used = std::move(all);
    taken.push_back(position);
  }
  return taken;
}

std::vector<Combined> combine_beam(const Forest& beam, Combination combination) {
  const std::vector<Model>& models = beam.models;
  std::vector<Combined> sizes;
  for (int first = 0, last = 0; first < count_of(models); first = last) {
    while (last < count_of(models) && models[last].terms.size() == models[first].terms.size()) {
      ++last;
    }
    const Span<Model> members(&models[first], last - first);
    std::vector<double> weights = weigh(members, combination);
    std::vector<Coefficients> parts;
    for (const Model& member : members) parts.push_back(member.coefficients);
    Coefficients mean = weighted_mean(parts, weights);
    sizes.push_back({first, std::move(weights), std::move(mean)});
  }
  return sizes;
}

}  // namespace beamstep

// From searches to scores: stability over draws, and the plausible models of a forest.
#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/path_search.hpp"
#include "scorers/criterion.hpp"
#include "support/checks.hpp"
#include "support/span.hpp"

namespace beamstep {

using detail::count_of;
using detail::not_a_number;
using detail::require;

Stability score_draws(std::vector<Draw> draws, int terms, const std::vector<int>& forced,
                      Resampling resampling) {
  require(terms >= 0 && !draws.empty(), "there are no draws to score");
  const auto check = [&](int term) {
    if (term < 0 || term >= terms) detail::refuse("term ", term, " is out of range");
    return term;
  };
  // The two draws of a pair are not independent, so errors come from the totals of whole pairs:
  // var(pi) = sum (total - pi x draws)^2 / (all draws)^2, scaled for few pairs.
  const int members = resampling == Resampling::complementary_pairs ? 2 : 1;
  Stability result;
  result.pi.assign(terms, 0.0);
  std::vector<double> squares(terms);
  std::vector<double> products(terms);
  std::vector<double> totals(terms);
  std::vector<int> tallies(terms);
  double squared_counts = 0;
  int groups = 0;
  std::vector<int> seen;
  for (int first = 0; first < count_of(draws); first += members) {
    const detail::Span<Draw> group = detail::Span<Draw>(draws).part(first, members);
    int successful = 0;
    for (const Draw& draw : group) {
      if (!draw.failure.empty()) continue;
      ++successful;
      for (const int term : draw.terms) {
        if (tallies[check(term)]++ == 0 && totals[term] == 0) seen.push_back(term);
      }
      for (const int term : seen) {
        if (tallies[term] == 0) continue;
        totals[term] +=
            static_cast<double>(std::exchange(tallies[term], 0)) * draw.size / count_of(draw.terms);
      }
    }
    for (const int term : seen) {
      const double total = std::exchange(totals[term], 0.0);
      result.pi[term] += total;
      squares[term] += total * total;
      products[term] += total * successful;
    }
    seen.clear();
    result.successful += successful;
    squared_counts += successful * successful;
    groups += successful > 0 ? 1 : 0;
  }
  require(result.successful > 0, "all ", draws.size(), " draws failed, the first because ",
          draws[0].failure.c_str());

  result.standard_error.assign(terms, not_a_number);
  for (int term = 0; term < terms; ++term) {
    const double pi = result.pi[term] /= result.successful;
    if (groups < 2) continue;
    const double spread = squares[term] - 2 * pi * products[term] + pi * pi * squared_counts;
    result.standard_error[term] =
        std::sqrt(std::max(0.0, spread) * groups / (groups - 1)) / result.successful;
  }
  for (const int term : forced) {
    result.pi[check(term)] = 1;
    result.standard_error[term] = 0;
  }
  result.draws = std::move(draws);
  return result;
}

void detail::check_thresholds(const PlausibleOptions& options) {
  require(options.Delta >= 0, "Delta must not be negative, but is ", options.Delta);
  require(options.tau >= 0 && options.tau <= 1, "tau must be between 0 and 1, but is ",
          options.tau);
}

Plausible plausible_models(const Forest& forest, const std::vector<double>& pi,
                           const PlausibleOptions& options) {
  detail::check_thresholds(options);
  require(!forest.models.empty(), "the forest has no models");
  const auto mean_stability = [&](const Model& model) {
    if (pi.empty() || model.terms.empty()) return not_a_number;
    double total = 0;
    for (const int term : model.terms) {
      require(term >= 0 && term < count_of(pi) && pi[term] >= 0 && pi[term] <= 1,
              "pi needs a value between 0 and 1 for term ", term);
      total += pi[term];
    }
    return total / count_of(model.terms);
  };

  Plausible result;
  result.best_score = detail::infinity;
  for (const Model& model : forest.models) {
    require(std::isfinite(model.score), "the forest has a score that is not finite");
    result.best_score = std::min(result.best_score, model.score);
  }
  // A value that equals a threshold but for rounding meets it.
  constexpr double share_rounding = 1e-12;
  const double tie = detail::tie_at(result.best_score);
  for (int position = 0; position < count_of(forest.models); ++position) {
    const Model& model = forest.models[position];
    const bool is_spared = options.keeps_best && model.score <= result.best_score + tie;
    if (model.score <= result.best_score + options.Delta + tie &&
        (is_spared || !(mean_stability(model) < options.tau - share_rounding))) {
      result.models.push_back(position);
    }
  }
  const auto score_of = [&](int position) { return forest.models[position].score; };
  std::sort(result.models.begin(), result.models.end(),
            [&](int a, int b) { return score_of(a) < score_of(b); });
  // Tied models keep the forest's order.
  for (auto first = result.models.begin(); first != result.models.end();) {
    const double tied = score_of(*first) + tie;
    const auto last =
        std::find_if(first, result.models.end(), [&](int a) { return score_of(a) > tied; });
    std::sort(first, last);
    first = last;
  }
  std::vector<double> scores;
  for (const int position : result.models) {
    scores.push_back(score_of(position));
    result.mean_stability.push_back(mean_stability(forest.models[position]));
  }
  result.weights = score_weights(scores);
  return result;
}

}  // namespace beamstep

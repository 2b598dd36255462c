// A likelihood ratio overstates the evidence for a term by its design effect (Rao and Scott 1984;
// Lumley and Scott 2015). The effects depend on the model, and the best model on the effects, so a
// forward search and the estimate take turns. They start small: a model that holds noise has
// absorbed the very variation that would reveal it.
#include "methods/design_effects.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scorers/robust/sandwich.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep {
namespace detail {
namespace {

constexpr int most_rounds = 4;

// Weights of no stated type: fractions are sampling weights, and whole numbers could be either.
WeightType type_for_search(const Data& data) {
  const WeightType type = data.weight_type;
  if (type != WeightType::unstated || rules_of(data.family).estimates_scale) return type;
  const double* first = data.weights.values;
  if (!first || data.weights.size != data.x.rows) return type;  // none, or refused later
  const double* last = first + data.weights.size;
  if (!std::all_of(first, last, [](double w) { return w >= 0 && w == std::floor(w); })) {
    return WeightType::sampling;
  }
  require(std::all_of(first, last, [](double w) { return w <= 1; }),
          "the weights are whole numbers, so set weight_type: frequency if each counts repeats of "
          "its row, or sampling if it says how many people the row stands for");
  return type;
}

// The terms of the best model by ebicc on the forward path, of at most `most` terms. If it
// `is_quasi`, a deviance D above n counts as n log(D / n) + n: the least D / phi + n log phi over
// phi >= 1.
std::vector<int> pilot_model(const Sample& sample, int most, bool is_quasi,
                             const Monitor& monitor) {
  constexpr int patience = 3;  // while real terms are left out they act as noise
  FrontierSearch search(sample.problem(), {std::min(most, patience), std::nullopt, 0, 1},
                        {Criterion::ebicc}, monitor);
  const Tree& tree = search.run(sample);
  const double n = sample.observations();
  int best = 0;
  int last_fall = 0;
  double least = infinity;
  double previous = infinity;
  const auto goes_on = [&] {
    return tree.nodes.back().size < std::min(most, last_fall + patience) && search.look_ahead();
  };
  for (int index = 0; index < count_of(tree.nodes) || goes_on(); ++index) {
    const Node& node = tree.nodes[index];
    if (node.perfect) break;  // it leaves no residuals to estimate from
    double score = node.score;
    if (is_quasi && node.deviance > n) score += n * std::log(node.deviance / n) + n - node.deviance;
    if (score < previous) last_fall = node.size;
    if (score < least) best = index;
    least = std::min(least, score);
    previous = score;
  }
  return {tree.terms_of(best).begin(), tree.terms_of(best).end()};
}

// An effect from u units errs by a share of about sqrt(2 / u), and a search would pick out the
// terms whose effects came out low. So each is raised to the mean of those within two such errors
// of it.
std::vector<double> pool_upwards(const std::vector<TermEffect>& effects) {
  std::vector<double> sorted;
  for (const TermEffect& effect : effects) {
    if (effect.value > 0) sorted.push_back(std::max(effect.value, 1.0));
  }
  std::sort(sorted.begin(), sorted.end());
  std::vector<double> sums(sorted.size() + 1);
  std::partial_sum(sorted.begin(), sorted.end(), sums.begin() + 1);
  std::vector<double> pooled(effects.size());
  for (std::size_t j = 0; j < effects.size(); ++j) {
    if (!(effects[j].value > 0)) continue;
    const double own = std::max(effects[j].value, 1.0);
    const double ratio = std::exp(2 * std::sqrt(2 / effects[j].units));
    const Index first =
        std::lower_bound(sorted.begin(), sorted.end(), own / ratio) - sorted.begin();
    const Index last = std::upper_bound(sorted.begin(), sorted.end(), own * ratio) - sorted.begin();
    pooled[j] = std::max(own, (sums[last] - sums[first]) / static_cast<double>(last - first));
  }
  return pooled;
}

DesignEffects effects_at(Sandwich& sandwich, const Terms& terms) {
  const std::vector<double> pooled = pool_upwards(sandwich.effects(terms.candidates()));
  DesignEffects effects;
  double least = infinity;
  for (const double value : pooled) least = value > 0 ? std::min(least, value) : least;
  if (least == infinity) return effects;
  effects.common = least;
  effects.by_term.assign(terms.count(), least);
  for (std::size_t j = 0; j < pooled.size(); ++j) {
    effects.by_term[terms.candidates()[j]] = std::max(least, pooled[j]);
  }
  return effects;
}

}  // namespace

ScoredProblem::ScoredProblem(const Data& data, const Monitor& monitor, Span<int> clusters)
    : Problem(data, monitor, type_for_search(data), clusters) {
  if (data.design_effects || data.dispersion || data.summary) return;
  estimate_effects(monitor.part(0));
}

void ScoredProblem::estimate_effects(const Monitor& monitor) {
  const bool is_surveyed = !clusters().empty() || (response().weight_type == WeightType::sampling &&
                                                   !response().weights.empty());
  if (!is_surveyed && !family().may_be_overdispersed) return;
  const Sample sample(*this);
  const int most = count_of(terms().candidates());
  std::vector<int> model;
  if (family().may_be_overdispersed) {
    // Left out, a strong term makes counts look so dispersed that it could never enter. A model of
    // a tenth as many terms as clusters can absorb little of what they share.
    std::vector<int> labels(clusters().begin(), clusters().end());
    std::sort(labels.begin(), labels.end());
    const auto distinct =
        static_cast<int>(std::unique(labels.begin(), labels.end()) - labels.begin());
    model = pilot_model(sample, labels.empty() ? most : std::min(most, distinct / 10 + 1),
                        !family().estimates_scale, monitor);
  }
  for (int round = 1;; ++round) {
    const Estimate estimate = estimate_model(sample, terms().model_columns(model), monitor);
    if (estimate.perfect) return;
    Sandwich sandwich(sample, estimate, monitor);
    const double dispersion = family().may_be_overdispersed ? sandwich.overdispersion() : 1;
    if (!is_surveyed && dispersion == 1) return freeze({});
    DesignEffects effects = effects_at(sandwich, terms());
    effects.pilot = model;
    effects.overdispersion = dispersion;
    freeze(std::move(effects));
    if (round == most_rounds) return;
    std::vector<int> next = pilot_model(sample, most, false, monitor);
    if (next == model) return;
    model = std::move(next);
  }
}

}  // namespace detail

DesignEffects design_effects(const Data& data, const Control& control) {
  return detail::ScoredProblem(data, detail::Monitor(control)).effects();
}

}  // namespace beamstep

// From a pooled beam's candidates and their held-out losses to one predictor.
#include <algorithm>
#include <cmath>

#include "methods/baselines/coefficient_sum.hpp"
#include "methods/pooled/candidates.hpp"
#include "methods/pooled/held_out.hpp"
#include "methods/pooled/pooling.hpp"
#include "methods/pooled/stacking.hpp"

namespace beamstep::detail {
namespace {

// Stacking takes the best candidates whose linear predictors fill this many values. Where that
// leaves some out, the rows are so many that the losses tell the candidates well apart.
constexpr Index stacked_values = 1 << 20;
constexpr Index fewest_stacked = 32;
constexpr double stacking_tolerance = 1e-12;  // in log-likelihood, for each row

struct Weightings {
  std::vector<double> scores;  // -2 log posterior weight; infinite for a candidate that is left out
  std::vector<double> stacked;
  double dispersion;
};

Weightings weigh(const std::vector<const PooledCandidate*>& candidates, HeldOut& held_out,
                 const Monitor& monitor) {
  const Likelihood& likelihood = held_out.likelihood();
  const Index predictors = likelihood.predictors();
  Matrix linear(likelihood.rows(), predictors);
  Evaluation evaluation;
  const auto loss_of = [&](int candidate) {
    monitor.check();
    held_out.predict(candidate, linear, 0);
    likelihood.evaluate(linear, evaluation);
    return evaluation.loss;
  };
  std::vector<double> losses(candidates.size(), infinity);
  std::vector<int> ranked;
  for (int c = 0; c < count_of(candidates); ++c) {
    if (candidates[c]->prior > 0) losses[c] = loss_of(c);
    if (std::isfinite(losses[c])) ranked.push_back(c);
  }
  require(!ranked.empty(), "the losses on the held-out rows overflow; rescale y");
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](int a, int b) { return losses[a] < losses[b]; });
  const double least = losses[ranked[0]];
  loss_of(ranked[0]);  // for its evaluation
  const double unit = held_out.unit_of_evidence(evaluation);

  // The unit is estimated, which gives the likelihood Student's tails. For least squares this is
  // RSS^(-rows / 2).
  Weightings result{std::vector<double>(candidates.size(), infinity),
                    std::vector<double>(candidates.size()), evaluation.dispersion.value};
  const double rows = held_out.distinct_rows();
  for (const int c : ranked) {
    result.scores[c] = rows * std::log1p(2 * (losses[c] - least) / (rows * unit)) -
                       2 * std::log(candidates[c]->prior);
  }

  const Index room = std::max(fewest_stacked, stacked_values / (likelihood.length() * predictors));
  ranked.resize(std::min<Index>(count_of(ranked), room));
  monitor.require_memory(2.0 * sizeof(double) * count_of(ranked) * predictors * likelihood.length(),
                         "hold out fewer rows");
  linear.assign_zero(likelihood.rows(), count_of(ranked) * predictors);
  for (int i = 0; i < count_of(ranked); ++i) held_out.predict(ranked[i], linear, i * predictors);
  const std::vector<double> stacked =
      stacking_weights(likelihood, linear, 0, stacking_tolerance * unit * rows, monitor);
  for (int i = 0; i < count_of(ranked); ++i) result.stacked[ranked[i]] = stacked[i];
  return result;
}

// The weights of the leading `count` candidates alone.
std::vector<double> posterior(std::vector<double> scores, std::size_t count) {
  scores.resize(count);
  for (double& score : scores) score = std::min(score, std::numeric_limits<double>::max());
  return score_weights(scores);
}

// For each column that a candidate of positive weight holds, the weight of the fits that do.
Coefficients inclusion_of(const std::vector<const PooledCandidate*>& candidates,
                          const std::vector<double>& weights) {
  CoefficientSum sum;
  std::vector<double> shares;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    if (weights[c] == 0) continue;
    shares.assign(1, 1.0);
    append<double>(shares, candidates[c]->inclusion);
    sum.add(candidates[c]->mean.columns, shares.data(), weights[c]);
  }
  return sum.total();
}

// A fence stands one range beyond the rows' range. An effect that the beams have found is trusted
// beyond that too.
void set_fences(const Coefficients& selected, PooledModel& model) {
  const PooledBeam& beam = model.beam;
  for (std::size_t j = 0; j < beam.lowest.size(); ++j) {
    const double range = beam.highest[j] - beam.lowest[j];
    model.lower_fences.push_back(beam.lowest[j] - range);
    model.upper_fences.push_back(beam.highest[j] + range);
  }
  for (std::size_t a = 0; a < selected.columns.size(); ++a) {
    if (selected.values[a + 1] < 0.5 || selected.columns[a] >= count_of(beam.lowest)) continue;
    model.lower_fences[selected.columns[a]] = -infinity;
    model.upper_fences[selected.columns[a]] = infinity;
  }
}

void check_candidates(const PooledBeam& beam, const std::vector<PooledFold>& folds) {
  require(!beam.subsets.empty() && beam.lowest.size() == beam.highest.size(),
          "the beam is not a result of pooled_beam");
  require(!folds.empty(), "there is no fold to weight the candidates");
  for (const PooledFold& fold : folds) {
    require(fold.beam.subsets.size() == beam.subsets.size() &&
                fold.beam.relaxed.size() == beam.relaxed.size() &&
                fold.beam.ridge.size() == beam.ridge.size(),
            "a fold has other candidates than all the rows: search with the same options");
  }
  const int predictors = folds[0].beam.subsets[0].mean.predictors;
  for (const PooledCandidate* candidate : candidates_of(beam)) {
    const std::vector<int>& columns = candidate->mean.columns;
    require(candidate->mean.values.size() == (columns.size() + 1) * predictors,
            "the candidates differ in their classes: every fold must train on them all");
    require(candidate->inclusion.size() == columns.size() && std::isfinite(candidate->prior) &&
                std::all_of(columns.begin(), columns.end(), [](int j) { return j >= 0; }),
            "the beam is not a result of pooled_beam");
  }
}

}  // namespace

// The likelihood's weights are steady where one size is right. Stacking's can blend unlike
// candidates where none is. The model takes a mean of both. Outside least squares a row tells less,
// which makes stacking noisier, and it gets less say.
PooledModel pool_folds(PooledBeam beam, const Data& data, const std::vector<PooledFold>& folds,
                       const Monitor& monitor) {
  check_candidates(beam, folds);
  PooledModel model;
  model.beam = std::move(beam);
  const std::vector<const PooledCandidate*> candidates = candidates_of(model.beam);
  HeldOut held_out(data, folds, monitor);
  const auto [scores, stacked, dispersion] = weigh(candidates, held_out, monitor);
  model.dispersion = dispersion;
  model.weights = posterior(scores, candidates.size());
  const double stacked_share = rules_of(data.family).is_least_squares() ? 1.0 / 2 : 1.0 / 3;
  CoefficientSum sum(candidates[0]->mean.predictors);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    const double weight = model.weights[c] =
        (1 - stacked_share) * model.weights[c] + stacked_share * stacked[c];
    const Coefficients& mean = candidates[c]->mean;
    if (weight > 0) sum.add(mean.columns, mean.values.data(), weight);
  }
  model.coefficients = sum.total();
  const std::vector<double> shares = inclusion_of(candidates, model.weights).values;
  // The weights' sum may round above 1.
  for (std::size_t a = 1; a < shares.size(); ++a)
    model.inclusion.push_back(std::min(shares[a], 1.0));
  const std::size_t subsets = candidates.size() - model.beam.ridge.size();
  set_fences(inclusion_of(candidates, posterior(scores, subsets)), model);
  return model;
}

}  // namespace beamstep::detail

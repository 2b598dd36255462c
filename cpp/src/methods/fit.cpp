#include <algorithm>
#include <cmath>

#include "scorers/estimate.hpp"
#include "scorers/robust/sandwich.hpp"
#include "support/checks.hpp"

namespace beamstep {
namespace {

using namespace detail;

// A coefficient is unbounded if it has this share of the largest drift in a linear predictor.
constexpr double drifting_share = 1e-3;

// Changes units from both sides. A slope is only scaled; an intercept also takes on the slopes.
std::vector<double> covariance_of(const Problem& problem, const Estimate& estimate) {
  const Coefficients& coefficients = estimate.coefficients;
  const Index predictors = coefficients.predictors;
  const Index inner = estimate.covariance.rows();
  const Index size = count_of(coefficients.values);
  const double unit = 1 / problem.scales()[problem.response_column()];
  std::vector<Index> targets(inner);
  std::vector<double> scales(inner, unit);
  std::vector<double> origins(inner, 0.0);
  for (Index i = 0; i < inner; ++i) {
    targets[i] = i % predictors;
    if (i < predictors) continue;
    const int column = estimate.columns[i / predictors - 1];
    const std::vector<int>& all = coefficients.columns;
    targets[i] +=
        predictors * (1 + (std::lower_bound(all.begin(), all.end(), column) - all.begin()));
    scales[i] *= problem.scales()[column];
    // Where the family has no intercept, the one that centres has no variance.
    if (estimate.dimensions.extra_parameters >= 0) origins[i] = problem.origins()[column];
  }
  std::vector<double> result(size * size);
  const auto at = [&](Index i, Index j) -> double& { return result[i * size + j]; };
  for (Index j = 0; j < inner; ++j) {
    for (Index i = 0; i < inner; ++i) {
      at(targets[j], targets[i]) = estimate.covariance(i, j) * scales[i] * scales[j];
    }
  }
  for (Index i = predictors; i < inner; ++i) {
    for (Index j = 0; j < size; ++j) at(i % predictors, j) -= origins[i] * at(targets[i], j);
  }
  for (Index i = predictors; i < inner; ++i) {
    for (Index j = 0; j < size; ++j) at(j, i % predictors) -= origins[i] * at(j, targets[i]);
  }
  return result;
}

std::vector<int> unbounded_of(const Problem& problem, const Estimate& estimate,
                              const Coefficients& coefficients, const std::vector<int>& aliased) {
  if (!estimate.perfect && estimate.drift.empty()) return {};
  const int predictors = coefficients.predictors;
  std::vector<double> drift(coefficients.values.size(), 1.0);
  if (!estimate.perfect) {
    std::vector<double> kept = estimate.drift;
    double largest = 0;
    for (const double value : kept) largest = std::max(largest, std::abs(value));
    for (double& value : kept)
      value = std::abs(value) > drifting_share * largest ? value / largest : 0;
    drift =
        problem.linear_part(coefficients.columns, estimate.columns, kept.data(), predictors).values;
    // The intercept's drift may cancel against those of the columns' origins.
    for (int k = 0; k < predictors; ++k) drift[k] = std::abs(drift[k]) > drifting_share ? 1 : 0;
  }
  std::vector<int> result;
  for (int position = 0; position < count_of(drift); ++position) {
    const int row = position / predictors;
    const bool absent = row == 0 ? estimate.dimensions.extra_parameters < 0
                                 : std::binary_search(aliased.begin(), aliased.end(),
                                                      coefficients.columns[row - 1]);
    if (!absent && drift[position] != 0) result.push_back(position);
  }
  return result;
}

// Replaces the likelihood's own covariance where the rows, or the user, say that it is wrong.
void correct_covariance(const Sample& sample, Estimate& estimate, Fit& fit,
                        const Monitor& monitor) {
  const Problem& problem = sample.problem();
  const std::optional<double> dispersion = problem.data().dispersion;
  const bool is_surveyed =
      !problem.clusters().empty() || problem.response().weight_type == WeightType::sampling;
  // Pearson's estimate of a scale has any excess in it already.
  const bool is_tested =
      problem.family().may_be_overdispersed && !problem.family().estimates_scale && !dispersion;
  if ((is_surveyed || is_tested) && !estimate.perfect) {
    Sandwich sandwich(sample, estimate, monitor);
    if (is_tested) fit.overdispersion = sandwich.overdispersion();
    if (is_surveyed || fit.overdispersion > 1) {
      estimate.covariance = sandwich.covariance();
      fit.robust_units = sandwich.units();
      return;
    }
  }
  Matrix& covariance = estimate.covariance;
  for (Index j = 0; dispersion && j < covariance.columns(); ++j) {
    for (Index i = 0; i < covariance.rows(); ++i) covariance(i, j) *= *dispersion;
  }
}

Fit fit_terms(const Sample& sample, std::vector<int> terms, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  const std::vector<int>& forced = problem.data().forced;
  std::sort(terms.begin(), terms.end());
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  const auto is_forced = [&](int term) {
    return std::count(forced.begin(), forced.end(), term) > 0;
  };
  terms.erase(std::remove_if(terms.begin(), terms.end(), is_forced), terms.end());
  for (const int term : terms) {
    require(term >= 0 && term < problem.terms().count(), "there is no term number ", term);
  }
  require(sample.distinct_rows() >= 2, "a fit needs at least two rows of positive weight");
  const std::vector<int> columns = problem.terms().model_columns(terms);
  Estimate estimate = estimate_model(sample, columns, monitor);

  Fit fit;
  fit.rank = count_of(estimate.columns) + 1;
  require(fit.rank < sample.distinct_rows(), "the model has no residual degree of freedom: its ",
          "columns and intercept have rank ", fit.rank, " on ", sample.distinct_rows(),
          " rows; use fewer terms");
  Model& model = fit.model;
  model.terms = std::move(terms);
  model.deviance = estimate.deviance;
  model.perfect = estimate.perfect;
  Penalty({}, estimate.dimensions, 0).describe(fit.rank, estimate.minus_two_log_likelihood, model);
  model.score = model.aic;
  model.coefficients = estimate.coefficients;
  std::vector<int> kept = estimate.columns;
  std::sort(kept.begin(), kept.end());
  std::set_difference(model.coefficients.columns.begin(), model.coefficients.columns.end(),
                      kept.begin(), kept.end(), std::back_inserter(fit.aliased));
  correct_covariance(sample, estimate, fit, monitor);
  fit.covariance = covariance_of(problem, estimate);
  fit.unbounded = unbounded_of(problem, estimate, model.coefficients, fit.aliased);
  model.unbounded = !model.coefficients.shrunk.empty();
  fit.observations = sample.observations();
  fit.dispersion = estimate.dispersion;
  return fit;
}

}  // namespace

std::vector<Fit> fit_each(const Data& data, const std::vector<std::vector<int>>& term_sets,
                          const Control& control) {
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  const Sample sample(problem);
  const int count = count_of(term_sets);
  double work = 0;
  for (const std::vector<int>& terms : term_sets) {
    work += static_cast<double>(sample.size()) * std::pow(count_of(terms) + 8, 2);
  }
  const int workers = monitor.workers_for(count, work);
  const Monitor each = monitor.part(0, workers);
  std::vector<Fit> fits(count);
  monitor.parallel_for(count, workers, [&](Index item, int) {
    monitor.check();
    fits[item] = fit_terms(sample, term_sets[item], each);
    monitor.advance(1.0 / count);
  });
  return fits;
}

Fit fit(const Data& data, const std::vector<int>& terms, const Control& control) {
  return std::move(fit_each(data, {terms}, control)[0]);
}

}  // namespace beamstep

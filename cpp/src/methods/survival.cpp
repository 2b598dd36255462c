#include "beamstep/survival.hpp"

#include <algorithm>
#include <cmath>

#include "beamstep/fit.hpp"
#include "families/cox.hpp"
#include "methods/mixture.hpp"
#include "problem/sample.hpp"

namespace beamstep {
namespace {

using namespace detail;

const Data& survival_data(const Data* data) {
  require(rules_of(data->family).needs_event, "only the cox family has a baseline hazard");
  return *data;
}

// The training rows, in their likelihood's order.
struct RiskSets {
  RiskSets(const Data& data, const Monitor& monitor)
      : problem(survival_data(&data), monitor),
        sample(problem),
        likelihood(partial_likelihood(sample)) {}

  Matrix linear(const Coefficients& model) const {
    require(model.predictors == 1, "a cox model has one linear predictor");
    const std::vector<double> all = linear_predictor(model, problem.data().x);
    Matrix result(likelihood->rows(), 1);
    for (Index i = 0; i < result.rows(); ++i) {
      result(i) = all[sample.row(i)];
      require(std::isfinite(result(i)), "the linear predictor is not finite at row ",
              sample.row(i));
    }
    return result;
  }

  Problem problem;
  Sample sample;
  std::unique_ptr<PartialLikelihood> likelihood;
};

double log_of_sum(double log_a, double log_b) {
  return std::max(log_a, log_b) + std::log1p(std::exp(-std::abs(log_a - log_b)));
}

}  // namespace

BaselineHazards baseline_hazards(const Data& data, const std::vector<Coefficients>& models,
                                 const Control& control) {
  const Monitor monitor(control);
  const RiskSets sets(data, monitor);
  const auto& latest_first = sets.likelihood->times();
  BaselineHazards result;
  for (auto time = latest_first.rbegin(); time != latest_first.rend(); ++time) {
    const Index row = sets.sample.row(time->first_row);
    result.strata.push_back(data.strata.empty() ? 0 : data.strata[row]);
    result.times.push_back(sets.problem.response().y[row]);
  }
  const Index count = count_of(result.times);
  const double model_count = count_of(models);
  monitor.require_memory(sizeof(double) * model_count * static_cast<double>(count),
                         "keep fewer models, or round the times");
  result.log_cumulative.resize(models.size() * count);
  const int workers =
      monitor.workers_for(count_of(models), 200 * model_count * static_cast<double>(data.x.rows));
  monitor.parallel_for(count_of(models), workers, [&](Index model, int) {
    monitor.check();
    const std::vector<double> jumps = sets.likelihood->log_hazards(sets.linear(models[model]));
    double* out = &result.log_cumulative[model * count];
    for (Index t = 0; t < count; ++t) {
      const double jump = jumps[count - 1 - t];
      const bool continues = t > 0 && result.strata[t] == result.strata[t - 1];
      out[t] = continues ? log_of_sum(out[t - 1], jump) : jump;
    }
    monitor.advance(1 / model_count);
  });
  return result;
}

std::vector<double> expected_events(const Data& data, const Coefficients& model) {
  const Control control;
  const Monitor monitor(control);
  const RiskSets sets(data, monitor);
  Evaluation evaluation;
  sets.likelihood->evaluate(sets.linear(model), evaluation);
  std::vector<double> result(data.x.rows);
  for (Index i = 0; i < sets.likelihood->rows(); ++i) {
    result[sets.sample.row(i)] = evaluation.curvature(i) / sets.sample.weight(i);
  }
  return result;
}

std::vector<double> predict_survival(const BaselineHazards& baselines,
                                     const std::vector<Coefficients>& models, const MatrixView& x,
                                     VectorView times, VectorView strata, VectorView offset,
                                     const std::vector<double>& weights) {
  const std::vector<double>& labels = baselines.strata;
  const std::size_t count = baselines.times.size();
  require(count > 0 && labels.size() == count &&
              baselines.log_cumulative.size() == models.size() * count,
          "the baselines do not match the models in number");
  require(strata.empty() ? labels.front() == labels.back() : strata.size == x.rows,
          "strata needs a label for each row of x");
  require(times.size >= 0 && (times.values != nullptr || times.empty()), "times has no values");
  for (Index t = 0; t < times.size; ++t) require(!std::isnan(times[t]), "time ", t, " is NaN");
  return weighted_mean(models, weights, [&](std::size_t model) {
    require(models[model].predictors == 1, "a cox model has one linear predictor");
    const std::vector<double> linear = linear_predictor(models[model], x, offset);
    const double* logs = &baselines.log_cumulative[model * count];
    const double* steps = baselines.times.data();
    std::vector<double> survival(x.rows * times.size);
    for (Index row = 0; row < x.rows; ++row) {
      const double label = strata.empty() ? labels[0] : strata[row];
      const auto own = std::equal_range(labels.begin(), labels.end(), label);
      require(own.first != own.second && *own.first == label, "row ", row, " is in stratum ", label,
              ", of which the training data has no event");
      const double* first = steps + (own.first - labels.begin());
      for (Index t = 0; t < times.size; ++t) {
        const double* next = std::upper_bound(first, first + (own.second - own.first), times[t]);
        survival[row * times.size + t] =
            next == first ? 1 : std::exp(-std::exp(logs[next - steps - 1] + linear[row]));
      }
    }
    return survival;
  });
}

}  // namespace beamstep

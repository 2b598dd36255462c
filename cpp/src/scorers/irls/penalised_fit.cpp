#include "scorers/irls/penalised_fit.hpp"

#include <algorithm>
#include <cmath>

namespace beamstep::detail {
namespace {

constexpr int most_ridge_steps = 200;
constexpr double shortest_ridge_step = 1e-12;

}  // namespace

double weak_precision(const Likelihood& likelihood, const double* column) {
  constexpr double standardised_precision = 0.4;
  const Index rows = likelihood.rows();
  const auto [low, high] = std::minmax_element(column, column + rows);
  if (std::all_of(column, column + rows,
                  [a = *low, b = *high](double x) { return x == a || x == b; })) {
    return standardised_precision * (*high - *low) * (*high - *low) / 4;
  }
  const double* weights = likelihood.weights();
  const double mean = dot(column, weights, likelihood.length()) / likelihood.total_weight();
  double squares = 0;
  for (Index i = 0; i < rows; ++i) squares += weights[i] * (column[i] - mean) * (column[i] - mean);
  return standardised_precision * squares / likelihood.total_weight();
}

template <class Loss>
bool PenalisedFit::descend(const Loss& loss_at, std::vector<double>& coefficients, double& loss) {
  trial_.resize(coefficients.size());
  for (double length = 1; length >= shortest_ridge_step; length /= 2) {
    for (std::size_t j = 0; j < trial_.size(); ++j) {
      trial_[j] = coefficients[j] + length * equations_.step[j];
    }
    const double next = loss_at(trial_);
    if (!(next <= loss)) continue;
    const bool has_fallen = next < loss;
    loss = next;
    coefficients.swap(trial_);
    return has_fallen;
  }
  loss = loss_at(coefficients);
  return false;
}

double PenalisedFit::minimise(const Likelihood& likelihood, Columns design, Span<double> precisions,
                              std::vector<double>& coefficients, const Monitor& monitor) {
  const int size = count_of(coefficients);
  const auto precision = [&](int j) { return precisions[j / likelihood.predictors()]; };
  const auto loss_at = [&](const std::vector<double>& values) {
    newton_.locate(design, values, point_);
    double loss = point_.evaluation.loss;
    for (int j = 0; j < size; ++j) loss += precision(j) * values[j] * values[j] / 2;
    return loss;
  };
  newton_.use(likelihood, monitor);
  point_.evaluation.dispersion = {};
  double loss = loss_at(coefficients);
  for (int iteration = 0; iteration < most_ridge_steps; ++iteration) {
    monitor.check();
    newton_.form(design, point_.evaluation, equations_);
    for (int j = 0; j < size; ++j) {
      equations_.upper(j, j) += precision(j);
      equations_.gradient[j] -= precision(j) * coefficients[j];
    }
    equations_.solve(0, 1);
    const bool is_last = equations_.decrement <= 100 * rounding_of(likelihood, loss);
    if (is_last) loss = infinity;  // a fall this small may be lost to rounding
    if (!descend(loss_at, coefficients, loss) || is_last) break;
  }
  return loss;
}

double PenalisedFit::approach(const Likelihood& likelihood, Columns design, Span<double> precisions,
                              const HessianGuess& guess, double tolerance,
                              std::vector<double>& coefficients, const Evaluation& from,
                              Evaluation& to, const Monitor& monitor) {
  const int predictors = likelihood.predictors();
  const int size = count_of(coefficients);
  pull_.resize(size);
  // Also leaves its gradient in pull_.
  const auto penalty_at = [&](const std::vector<double>& values) {
    double total = 0;
    for (int j = 0, first = 0; j < design.size(); ++j, first += predictors) {
      for (int k = 0; k < predictors; ++k) {
        double pull = 0;
        for (int l = 0; l < predictors; ++l)
          pull += guess.coupling.matrix(l, k) * values[first + l];
        pull_[first + k] = precisions[j] * pull;
        total += pull_[first + k] * values[first + k];
      }
    }
    return total / 2;
  };
  const auto loss_at = [&](const std::vector<double>& values) {
    newton_.locate(design, values, point_);
    return point_.evaluation.loss + penalty_at(values);
  };
  newton_.use(likelihood, monitor);
  point_.evaluation.dispersion = from.dispersion;
  double loss = from.loss + penalty_at(coefficients);
  quasi_newton_.reset();
  const bool is_long = likelihood.length() * size > work_between_checks / 100;
  for (int iteration = 0; iteration < most_ridge_steps; ++iteration) {
    if (is_long) monitor.check();
    equations_.gradient.resize(size);
    newton_.gradient_of(iteration == 0 ? from : point_.evaluation, design,
                        equations_.gradient.data());
    for (int j = 0; j < size; ++j) equations_.gradient[j] -= pull_[j];
    quasi_newton_.solve(guess, coefficients, equations_);
    if (iteration > 0 && equations_.decrement <= 2 * tolerance) break;
    if (!descend(loss_at, coefficients, loss)) break;
  }
  std::swap(to, point_.evaluation);
  return loss;
}

double PenalisedFit::shrink(const Design& design, Span<int> columns,
                            std::vector<double>& coefficients, const Monitor& monitor) {
  const Likelihood& likelihood = design.likelihood();
  std::vector<const double*> pointers;
  design.pointers(columns, pointers);
  std::vector<double> precisions(likelihood.has_intercept() ? 1 : 0, 0.0);
  for (const int j : columns) precisions.push_back(weak_precision(likelihood, design.column(j)));
  if (coefficients.empty()) coefficients = likelihood.starting_intercepts();
  coefficients.resize(pointers.size() * likelihood.predictors());
  return minimise(likelihood, pointers, precisions, coefficients, monitor);
}

}  // namespace beamstep::detail

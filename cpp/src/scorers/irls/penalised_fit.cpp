#include "scorers/irls/penalised_fit.hpp"

#include <algorithm>
#include <cmath>

namespace beamstep::detail {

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

double PenalisedFit::minimise(const Likelihood& likelihood, Columns design, Span<double> precisions,
                              std::vector<double>& coefficients, const Monitor& monitor) {
  constexpr int most_iterations = 200;
  constexpr double shortest_step = 1e-12;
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
  std::vector<double> trial(size);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    monitor.check();
    newton_.form(design, point_.evaluation, equations_);
    for (int j = 0; j < size; ++j) {
      equations_.upper(j, j) += precision(j);
      equations_.gradient[j] -= precision(j) * coefficients[j];
    }
    equations_.solve(0, 1);
    const bool is_last = equations_.decrement <= 100 * rounding_of(likelihood, loss);
    for (double length = 1;; length /= 2) {
      if (length < shortest_step) return loss_at(coefficients);
      for (int j = 0; j < size; ++j) trial[j] = coefficients[j] + length * equations_.step[j];
      const double next = loss_at(trial);
      if (!is_last && !(next < loss)) continue;
      loss = next;
      break;
    }
    coefficients = trial;
    if (is_last) break;
  }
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

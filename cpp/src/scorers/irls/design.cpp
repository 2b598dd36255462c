#include "scorers/irls/design.hpp"

#include <algorithm>

namespace beamstep::detail {

void Design::assign(const Sample& sample, Span<int> columns, Index widest, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  problem_ = &problem;
  likelihood_ = problem.family().likelihood(sample);
  const Index rows = likelihood_->rows();
  // Each thread has four tangents and three systems of equations.
  const double predictors = likelihood_->predictors();
  const double unknowns = predictors * static_cast<double>(widest + 1);
  monitor.require_memory(sizeof(double) * (static_cast<double>(rows) * (columns.size() + 1) +
                                           monitor.threads() * (3 * unknowns * unknowns +
                                                                2 * static_cast<double>(rows) *
                                                                    predictors * (predictors + 7))),
                         "use fewer rows, columns or classes");

  std::vector<int> all(columns.begin(), columns.end());
  intercept_ = problem.intercept_column();
  all.push_back(intercept_);
  positions_.assign(intercept_ + 1, -1);
  for (int j = 0; j < count_of(all); ++j) positions_[all[j]] = j;
  values_.reshape(rows, count_of(all));
  max_norms_.resize(all.size());

  constexpr int panel = 48;
  constexpr Index block_rows = 1 << 16;
  const Index blocks = (rows + block_rows - 1) / block_rows;
  const Index tasks = blocks * ((count_of(all) + panel - 1) / panel);
  const int workers = monitor.workers_for(tasks, 20.0 * static_cast<double>(rows) * count_of(all));
  monitor.parallel_for(tasks, workers, [&](Index task, int) {
    monitor.check();
    const Index first = task % blocks * block_rows;
    const Index start = task / blocks * panel;
    sample.pack(Span<int>(all).part(start, panel), first, std::min(block_rows, rows - first),
                Sample::Form::standardised, values_.column(start) + first, values_.stride());
  });
  totals_.resize(likelihood_->needs_centring() ? columns.size() : 0);
  monitor.parallel_for(columns.size(), workers, [&](Index j, int) {
    double* values = values_.column(j);
    if (likelihood_->needs_centring()) {
      totals_[j] = dot(values, likelihood_->weights(), likelihood_->length());
      likelihood_->centre(values);
    }
    const bool constant =
        std::all_of(values, values + rows, [&](double x) { return x == *values; });
    max_norms_[j] = constant ? 0 : range_of(values, padded(rows)).max_norm();
  });
  max_norms_.back() = 1;
}

std::vector<const double*> Design::with_intercept(Span<int> columns) const {
  std::vector<const double*> result{column(intercept_)};
  for (const int j : columns) result.push_back(column(j));
  return result;
}

void Design::pointers(Span<int> columns, std::vector<const double*>& out) const {
  out.clear();
  if (likelihood_->has_intercept()) out.push_back(column(intercept_));
  for (const int j : columns) out.push_back(column(j));
}

std::vector<double> Design::starting_coefficients(int columns) const {
  std::vector<double> result = likelihood_->starting_intercepts();
  result.resize(result.size() + static_cast<std::size_t>(columns) * likelihood_->predictors());
  return result;
}

std::vector<double> Design::completed(Span<int> columns, std::vector<double> coefficients) const {
  if (likelihood_->has_intercept()) return coefficients;
  if (const Thresholds* thresholds = likelihood_->thresholds()) {
    std::vector<double> result = thresholds->values(evaluate(columns, coefficients));
    for (double& value : result) value = -value;
    for (const double slope : coefficients) result.insert(result.end(), thresholds->count(), slope);
    return result;
  }
  double total = 0;
  for (int a = 0; a < columns.size(); ++a) {
    total += coefficients[a] * (totals_.empty() ? dot(column(columns[a]), likelihood_->weights(),
                                                      likelihood_->length())
                                                : totals_[positions_[columns[a]]]);
  }
  coefficients.insert(coefficients.begin(), -total / likelihood_->total_weight());
  return coefficients;
}

std::vector<double> Design::stripped(const std::vector<double>& values) const {
  if (likelihood_->has_intercept()) return values;
  const std::size_t width = likelihood_->reported_predictors();
  std::vector<double> result;
  for (std::size_t at = width; at < values.size(); at += width) result.push_back(values[at]);
  return result;
}

Coefficients Design::original_units(std::vector<int> all, Span<int> columns,
                                    std::vector<double> coefficients) const {
  return problem_->original_units(std::move(all), columns,
                                  completed(columns, std::move(coefficients)).data(),
                                  likelihood_->reported_predictors());
}

Evaluation Design::evaluate(Span<int> columns, const std::vector<double>& coefficients) const {
  std::vector<const double*> design;
  pointers(columns, design);
  Matrix linear(likelihood_->rows(), 1);
  combine(nullptr, design, coefficients.data(), likelihood_->length(), linear.column());
  Evaluation evaluation;
  likelihood_->evaluate(linear, evaluation);
  return evaluation;
}

}  // namespace beamstep::detail

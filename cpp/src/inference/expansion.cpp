#include "inference/expansion.hpp"

#include <cmath>

#include "linear/triangle.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {
namespace {

// Up to this many columns, one pass for all of G costs less than a pass for each step of a search.
constexpr int columns_formed_at_once = 128;
// Reading a value from memory costs as much as this many multiply-adds.
constexpr double cost_of_a_value = 16;

}  // namespace

Expansion::Expansion(const Sample& sample, const Estimate& estimate, WorkLimit& limit,
                     const Monitor& monitor)
    : sample_(sample),
      limit_(limit),
      monitor_(monitor),
      dimensions_(estimate.dimensions),
      positions_(problem().columns() + 2, -1) {
  const Terms& terms = problem().terms();
  const bool is_gaussian = problem().family().is_least_squares();
  columns_ = terms.model_columns(terms.candidates());
  limit_.spend(4 * cost_of_a_value * static_cast<double>(sample.size()) * count_of(columns_));
  if (!is_gaussian) {
    design_.assign(sample, columns_, count_of(estimate.columns), monitor_);
    has_intercept_ = design_.likelihood().has_intercept();
  }
  columns_ = model_columns(terms.candidates());
  for (int at = 0; at < count_of(columns_); ++at) positions_[columns_[at]] = at;
  target_.setZero(Index{count_of(columns_)} * dimensions_.predictors);
  diagonal_.setZero(size());
  products_.resize(size());
  if (is_gaussian) {
    expand_squares(estimate);
  } else {
    expand_likelihood(estimate);
  }
  if (count_of(columns_) <= columns_formed_at_once) prepare(columns_);
  blocks_.resize(terms.count());
  for (const int term : terms.candidates()) {
    const Span<int> own = terms.columns_of(term);
    if (own.size() * dimensions_.predictors > 1) form_block(own, blocks_[term]);
  }
}

void Expansion::expand_squares(const Estimate& estimate) {
  const int response = problem().response_column();
  std::vector<double> squares(problem().columns() + 2);
  Matrix products;
  products_with_all(sample_, {&response, 1}, monitor_, products, squares.data());
  for (const int column : columns_) {
    target_[coefficient(column)] = products(column);
    diagonal_[coefficient(column)] = squares[column];
  }
  squares_ = estimate.deviance * std::pow(problem().scales()[response], 2);
}

void Expansion::expand_likelihood(const Estimate& estimate) {
  const Likelihood& likelihood = design_.likelihood();
  newton_.use(likelihood, monitor_);
  std::vector<int> own = estimate.columns;
  if (has_intercept_) own.insert(own.begin(), problem().intercept_column());
  const std::vector<int> fitted = coefficients(own);
  const std::vector<double> values = design_.stripped(estimate.values);
  point_.evaluation.dispersion = {estimate.dispersion, true};
  newton_.locate(pointers(own), values, point_);
  likelihood.use_expected_curvature(point_.evaluation, count_of(fitted));
  if (problem().family().estimates_scale) {
    dispersion_ = point_.evaluation.dispersion.value / likelihood.deviance_unit();
    minus_two_log_likelihood_ = likelihood.minus_two_log_likelihood(2 * point_.evaluation.loss);
  }

  newton_.gradient_of(point_.evaluation, pointers(columns_), target_.data());
  prepare(count_of(columns_) <= columns_formed_at_once ? columns_ : own);
  for (int at = 0; at < count_of(fitted); ++at) target_ += values[at] * products_[fitted[at]];
  Matrix block;
  for (const int column : columns_) {
    form_block({&column, 1}, block);
    for (int k = 0; k < dimensions_.predictors; ++k)
      diagonal_[coefficient(column, k)] = block(k, k);
  }
}

void Expansion::form_block(Span<int> columns, Matrix& out) {
  monitor_.check();
  const std::vector<int> own = coefficients(columns);
  const int count = count_of(own);
  out.assign_zero(count, count);
  if (formed_ == size()) {
    for (int j = 0; j < count; ++j) {
      for (int i = 0; i <= j; ++i) out(i, j) = products_[own[j]][own[i]];
    }
    return;
  }
  limit_.spend(static_cast<double>(sample_.size()) * count * (count + cost_of_a_value));
  if (problem().family().is_least_squares()) return cross_products(sample_, columns, monitor_, out);
  const std::vector<const double*> values = pointers(columns);
  newton_.add_information(point_.evaluation, values, values, true, out.column(), out.stride());
}

void Expansion::prepare(Span<int> columns) {
  std::vector<int> missing;
  for (const int column : columns) {
    if (products_[coefficient(column)].size() == 0) missing.push_back(column);
  }
  if (missing.empty()) return;
  std::sort(missing.begin(), missing.end());
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  const std::vector<int> own = coefficients(missing);
  formed_ += count_of(own);
  limit_.spend(static_cast<double>(sample_.size() * size()) * (count_of(own) + cost_of_a_value));
  monitor_.require_memory(2.0 * sizeof(double) * static_cast<double>(formed_ * size()),
                          "search fewer columns, or pass ignore_selection=True");
  Matrix out;
  if (problem().family().is_least_squares()) {
    products_with_all(sample_, missing, monitor_, out, nullptr);
    for (int j = 0; j < count_of(own); ++j) {
      Vector& column = products_[own[j]] = Vector(size());
      for (Index i = 0; i < size(); ++i) column[i] = out(columns_[i], j);
    }
    return;
  }
  out.assign_zero(size(), count_of(own));
  newton_.add_information(point_.evaluation, pointers(columns_), pointers(missing), false,
                          out.column(), out.stride());
  for (int j = 0; j < count_of(own); ++j) products_[own[j]] = Vector::Map(out.column(j), size());
}

std::vector<const double*> Expansion::pointers(Span<int> columns) const {
  std::vector<const double*> result;
  for (const int column : columns) result.push_back(design_.column(column));
  return result;
}

std::vector<int> Expansion::coefficients(Span<int> columns) const {
  std::vector<int> result;
  for (const int column : columns) {
    for (int k = 0; k < dimensions_.predictors; ++k) result.push_back(coefficient(column, k));
  }
  return result;
}

std::vector<int> Expansion::model_columns(Span<int> terms) const {
  std::vector<int> columns = problem().terms().model_columns(terms);
  if (has_intercept_) columns.insert(columns.begin(), problem().intercept_column());
  return columns;
}

int Expansion::rank_of(int coefficients) const {
  const int predictors = dimensions_.predictors;
  return (coefficients + predictors - 1) / predictors + (has_intercept_ ? 0 : 1);
}

double Expansion::loss_of(double shortfall) const {
  if (dispersion_ > 0) {
    const double deviance = 2 * point_.evaluation.loss + dispersion_ * shortfall;
    return design_.likelihood().minus_two_log_likelihood(deviance) - minus_two_log_likelihood_;
  }
  if (squares_ == 0) return shortfall;
  // Below this share of the RSS a fit is perfect, but for rounding.
  constexpr double least_share = 1e-12;
  return dimensions_.observations * std::log1p(std::max(shortfall / squares_, least_share - 1));
}

double Expansion::shortfall_at(double loss) const {
  if (dispersion_ > 0) {
    const double deviance = design_.likelihood().deviance_at(minus_two_log_likelihood_ + loss);
    return (deviance - 2 * point_.evaluation.loss) / dispersion_;
  }
  return squares_ == 0 ? loss : squares_ * std::expm1(loss / dimensions_.observations);
}

int factor_dropping_aliased(Matrix& upper, const Vector& diagonal, Span<int> coefficients) {
  int kept = 0;
  for (int j = 0; j < coefficients.size(); ++j) {
    double* column = upper.column(j);
    solve_transposed(upper, j, column);
    const double square = column[j] - Vector::Map(column, j).squaredNorm();
    if (square > least_pivot_share * diagonal[coefficients[j]]) {
      column[j] = std::sqrt(square);
      ++kept;
    } else {
      std::fill_n(column, j + 1, 0.0);
    }
  }
  return kept;
}

Submodel::Submodel(Expansion& expansion, Span<int> columns)
    : coefficients_(expansion.coefficients(columns)),
      upper_(count_of(coefficients_), count_of(coefficients_)) {
  expansion.prepare(columns);
  expansion.spend(std::pow(count_of(coefficients_) + 8, 3));
  for (int j = 0; j < count_of(coefficients_); ++j) {
    const Vector& products = expansion.products(coefficients_[j]);
    for (int i = 0; i <= j; ++i) upper_(i, j) = products[coefficients_[i]];
  }
  rank_ = expansion.rank_of(factor_dropping_aliased(upper_, expansion.diagonal(), coefficients_));
}

Vector Submodel::whiten(const Vector& target) const {
  Vector result = target(coefficients_);
  solve_transposed(upper_, count_of(coefficients_), result.data());
  return result;
}

Vector Submodel::solve(const Vector& target) const {
  Vector result = whiten(target);
  detail::solve(upper_, count_of(coefficients_), result.data());
  return result;
}

}  // namespace beamstep::detail

#include "methods/baselines/nested_fit.hpp"

#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "linear/triangle.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {
namespace {

// A projection that leaves less than this share of a squared norm has cancelled, and is repeated.
constexpr double cancellation = 0.1;
// A push of more multiply-adds than this is long enough to check for cancelling.
constexpr Index long_push = 100'000;

void scale(double* values, Index length, double factor) {
  for (Index i = 0; i < length; ++i) values[i] *= factor;
}

// out = start + factor values
void add_multiple(const double* start, double factor, const double* values, Index length,
                  double* out) {
  combine(start, {&values, 1}, &factor, length, out);
}

}  // namespace

ReducedRows::ReducedRows(const Sample& sample, Span<int> columns, double work_per_row,
                         const Monitor& monitor)
    : sample_(sample), position_(sample.problem().columns() + 2) {
  const std::vector<int> all = regression_columns(sample.problem(), columns);
  for (int j = 0; j < count_of(all); ++j) position_[all[j]] = j;
  const auto n = static_cast<double>(sample.size());
  const auto p = static_cast<double>(all.size());
  if (n * p * p / 2 < (n - p) * work_per_row || n > 20 * p) {
    values_ = triangular_factor(sample, all, monitor);
    for (int j = 0; j < count_of(all); ++j) {
      std::fill(values_.column(j) + j + 1, values_.column(j) + length(), 0.0);
    }
  } else {
    monitor.require_memory(sizeof(double) * n * p, "use fewer columns");
    sample.pack(all, 0, sample.size(), values_);
  }
}

NestedFit::NestedFit(const ReducedRows& rows, int most_columns, const Monitor& monitor)
    : rows_(rows), monitor_(monitor) {
  const Problem& problem = rows.sample().problem();
  const std::vector<int>& forced = problem.terms().forced_columns();
  // One residual degree of freedom must remain.
  capacity_ = static_cast<int>(
      std::clamp(rows.sample().distinct_rows() - 1, 1.0, 1.0 + count_of(forced) + most_columns));
  monitor.require_memory(
      2.0 * sizeof(double) * capacity_ * static_cast<double>(rows.length() + capacity_),
      "use a smaller max_size");
  basis_.reshape(rows.length(), capacity_);
  residuals_.reshape(rows.length(), capacity_);
  inverse_.assign_zero(capacity_, capacity_);
  coefficients_.assign_zero(capacity_, capacity_);
  add_column(problem.intercept_column());
  for (const int column : forced) {
    if (add_column(column)) columns_.push_back(column);
  }
}

void NestedFit::push(int term) {
  terms_.push_back(term);
  rank_before_.push_back(rank());
  for (const int column : rows_.sample().problem().terms().columns_of(term)) {
    if (add_column(column)) columns_.push_back(column);
  }
}

void NestedFit::truncate(int size) {
  if (size >= count_of(terms_)) return;
  const int kept = rank_before_[size];
  terms_.resize(size);
  rank_before_.resize(size);
  basis_columns_.resize(kept);
  inverse_columns_.resize(kept);
  columns_.resize(kept - 1);
}

Coefficients NestedFit::in_original_units() const {
  const Problem& problem = rows_.sample().problem();
  return problem.original_units(problem.terms().model_columns(terms_), columns_, coefficients(), 1);
}

// Writes the part of `values` outside the basis to its next column, and returns its squared norm.
double NestedFit::orthogonalise(const double* values) {
  const Index length = rows_.length();
  double* remainder = basis_.column(rank());
  projections_.assign(rank(), 0.0);
  double squares = 0;
  for (int pass = 0; pass < 2; ++pass) {
    corrections_.assign(rank(), 0.0);
    add_products(basis_columns_, {&values, 1}, length, nullptr, {corrections_.data(), 1});
    double removed = 0;
    for (int i = 0; i < rank(); ++i) {
      corrections_[i] = -corrections_[i];
      projections_[i] += corrections_[i];
      removed += corrections_[i] * corrections_[i];
    }
    combine(values, basis_columns_, corrections_.data(), length, remainder);
    squares = dot(remainder, remainder, length);
    if (squares >= cancellation * (squares + removed)) break;
    values = remainder;
  }
  return squares;
}

bool NestedFit::add_column(int column) {
  const int k = rank();
  if (k == capacity_) return false;
  const Index length = rows_.length();
  if (length * k > long_push) monitor_.check();
  const double norm = std::sqrt(orthogonalise(rows_.column(column)));
  projections_.push_back(norm);
  if (k > 0 && is_aliased(projections_.data(), k)) return false;
  double* direction = basis_.column(k);
  scale(direction, length, 1 / norm);

  // R gains the column (r, norm), so its inverse gains (-R^-1 r, 1) / norm.
  const Index height = padded(k + 1);
  double* inverse = inverse_.column(k);
  combine(nullptr, inverse_columns_, projections_.data(), height, inverse);
  inverse[k] = 1;
  scale(inverse, height, 1 / norm);

  const int response = rows_.sample().problem().response_column();
  const double* residual = k == 0 ? rows_.column(response) : residuals_.column(k - 1);
  const double effect = dot(direction, residual, length);
  add_multiple(residual, -effect, direction, length, residuals_.column(k));
  add_multiple(k == 0 ? nullptr : coefficients_.column(k - 1), effect, inverse, height,
               coefficients_.column(k));
  basis_columns_.push_back(direction);
  inverse_columns_.push_back(inverse);
  return true;
}

}  // namespace beamstep::detail

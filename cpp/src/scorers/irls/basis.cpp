#include "scorers/irls/basis.hpp"

#include <cmath>

#include "linear/triangle.hpp"

namespace beamstep::detail {

Matrix weighted_factor(const Likelihood& likelihood, Columns columns, const Monitor& monitor) {
  Matrix upper(columns.size(), columns.size());
  constexpr Index block_rows = 320;
  const Index length = likelihood.length();
  Matrix block;
  std::vector<double> roots(block_rows);
  for (Index first = 0; first < length; first += block_rows) {
    if (first > 0) monitor.check();
    block.reshape(std::min(block_rows, length - first), columns.size());
    for (Index i = 0; i < block.rows(); ++i) roots[i] = std::sqrt(likelihood.weights()[first + i]);
    for (int j = 0; j < columns.size(); ++j) {
      for (Index i = 0; i < block.rows(); ++i) block(i, j) = columns[j][first + i] * roots[i];
    }
    absorb_rows(upper, block, monitor);
  }
  return upper;
}

Basis::Basis(const Likelihood& likelihood, Columns columns, const Monitor& monitor)
    : predictors_(likelihood.predictors()),
      skipped_(likelihood.has_intercept() ? 0 : 1),
      upper_(weighted_factor(likelihood, columns, monitor)) {
  const Index length = likelihood.length();
  kept_ = drop_aliased(upper_, columns.size(), monitor);

  // Q = Z R^-1, a column at a time.
  orthonormal_.reshape(length, count_of(kept_));
  pointers_ = orthonormal_.pointers();
  std::vector<double> factors(kept_.size());
  for (int j = 0; j < count_of(kept_); ++j) {
    if (length * j > work_between_checks) monitor.check();
    for (int i = 0; i < j; ++i) factors[i] = -upper_(i, j);
    double* column = orthonormal_.column(j);
    combine(columns[kept_[j]], Columns(pointers_).part(0, j), factors.data(), length, column);
    const double scale = 1 / upper_(j, j);
    for (Index i = 0; i < length; ++i) column[i] *= scale;
  }
}

std::vector<double> Basis::from_columns(const std::vector<double>& coefficients) const {
  std::vector<double> result(coefficients.size(), 0.0);
  for (int j = skipped_; j < count_of(kept_); ++j) {
    for (int i = skipped_; i <= j; ++i) {
      for (int k = 0; k < predictors_; ++k) {
        result[(i - skipped_) * predictors_ + k] +=
            upper_(i, j) * coefficients[(j - skipped_) * predictors_ + k];
      }
    }
  }
  return result;
}

std::vector<double> Basis::to_columns(const std::vector<double>& coefficients) const {
  const int size = count_of(kept_);
  std::vector<double> result(coefficients.size());
  std::vector<double> values(size);
  for (int k = 0; k < predictors_; ++k) {
    for (int j = 0; j < size; ++j) {
      values[j] = j < skipped_ ? 0 : coefficients[(j - skipped_) * predictors_ + k];
    }
    solve(upper_, size, values.data());
    for (int j = skipped_; j < size; ++j) result[(j - skipped_) * predictors_ + k] = values[j];
  }
  return result;
}

}  // namespace beamstep::detail

#include "families/likelihood.hpp"

#include <algorithm>
#include <cmath>

namespace beamstep::detail {

Likelihood::Likelihood(const Rows& rows, Index count)
    : rows_(count), response_(count, 1), weights_(count, 1), offset_(count, 1) {
  const Response& given = rows.response();
  for (Index i = 0; i < count; ++i) {
    response_(i) = given.y[rows.row(i)];
    weights_(i) = rows.weight(i);
    total_weight_ += weights_(i);
    if (!given.offset.empty()) offset_(i) = given.offset[rows.row(i)];
  }
  dimensions_ = {rows.observations(), rows.observations(), rows.distinct_rows(), 1, 0};
}

void Likelihood::shape(Evaluation& evaluation, Index extra_columns) const {
  evaluation.residual.reshape(rows_, predictors());
  evaluation.curvature.reshape(rows_, predictors() * (predictors() + 1) / 2);
  evaluation.extra.reshape(rows_ + 1, extra_columns);
}

void Likelihood::differentiate(const Evaluation& evaluation, const double* direction,
                               double* scores, double* informed) const {
  std::fill_n(scores, length(), 0.0);
  std::fill_n(informed, length() * predictors(), 0.0);
  for (int a = 0; a < predictors(); ++a) {
    const double* change = direction + a * length();
    const double* residual = evaluation.residual.column(a);
    for (Index i = 0; i < rows_; ++i) scores[i] += residual[i] * change[i];
    for (int b = 0; b < predictors(); ++b) {
      const int larger = std::max(a, b);
      const double* curvature =
          evaluation.curvature.column(larger * (larger + 1) / 2 + std::min(a, b));
      double* out = informed + b * length();
      for (Index i = 0; i < rows_; ++i) out[i] += curvature[i] * change[i];
    }
  }
}

double Likelihood::weighted_square(const Evaluation& evaluation, const double* column) const {
  double square = 0;
  add_products({&column, 1}, {&column, 1}, length(), evaluation.curvature.column(), {&square, 1});
  return square;
}

double rounding_of(const Likelihood& likelihood, double loss) {
  constexpr double roundings = 1e-14;
  return roundings * std::max(likelihood.total_weight(), std::abs(loss));
}

double safe_bound(const Likelihood& likelihood, double loss, double gain) {
  constexpr double step_error = 1e-6;  // of a gain, at the least sound pivot
  return loss - gain * (1 + step_error) - 100 * rounding_of(likelihood, loss);
}

}  // namespace beamstep::detail

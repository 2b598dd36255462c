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
  dimensions_ = {rows.observations(), rows.observations(), static_cast<double>(rows.size()), 1, 0};
}

void Likelihood::shape(Evaluation& evaluation, Index extra_columns) const {
  evaluation.residual.reshape(rows_, predictors());
  evaluation.curvature.reshape(rows_, predictors() * (predictors() + 1) / 2);
  evaluation.extra.reshape(rows_ + 1, extra_columns);
}

double rounding_of(const Likelihood& likelihood, double loss) {
  return 1e-14 * std::max(likelihood.total_weight(), std::abs(loss));
}

double safe_bound(const Likelihood& likelihood, double loss, double gain) {
  return loss - gain * (1 + 1e-6) - 100 * rounding_of(likelihood, loss);
}

}  // namespace beamstep::detail

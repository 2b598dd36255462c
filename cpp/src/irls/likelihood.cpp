#include "irls/likelihood.hpp"

#include <algorithm>
#include <cmath>

namespace beamstep::detail {

Likelihood::Likelihood(const Sample& sample, Index rows)
    : rows_(rows), response_(rows, 1), weights_(rows, 1), offset_(rows, 1) {
  const Data& data = sample.problem().data();
  for (Index i = 0; i < rows; ++i) {
    response_(i) = data.y[sample.row(i)];
    weights_(i) = sample.weight(i);
    total_weight_ += weights_(i);
    if (!data.offset.empty()) offset_(i) = data.offset[sample.row(i)];
  }
  dimensions_ = {sample.observations(), sample.observations(), sample.distinct_rows(), 1, 0};
}

void Likelihood::shape(Tangent& tangent, Index extra_columns) const {
  tangent.residual.reshape(rows_, predictors());
  tangent.curvature.reshape(rows_, predictors() * (predictors() + 1) / 2);
  tangent.extra.reshape(rows_ + 1, extra_columns);
}

// A probability in a log-sum changes by its own linear predictor's change, less a mean of the
// changes: by no more than their range.
double Likelihood::gain_bound(const Tangent& /*tangent*/, const Matrix& change,
                              double decrement) const {
  Range range{0, 0};
  for (int k = 0; k < predictors(); ++k) {
    const Range own = range_of(change.column(k), length());
    range = {std::min(range.lowest, own.lowest), std::max(range.highest, own.highest)};
  }
  return exponential_gain_bound(decrement, range.highest - range.lowest);
}

// The Newton step moves each probability or mean p to p (1 + u), and these solve the score
// equations. If none is negative they are feasible for the dual problem, whose gap is the sum of
// p h(u), h(u) = (1 + u) log(1 + u) - u. The decrement is the sum of p u^2, and for u >= -fall,
// h(u) / u^2 <= 1/2 + fall/6 + fall^2/3.
double exponential_gain_bound(double decrement, double fall) {
  return fall <= 1 ? decrement * (0.5 + fall / 6 + fall * fall / 3) : infinity;
}

double rounding_of(const Likelihood& likelihood, double loss) {
  return 1e-14 * std::max(likelihood.total_weight(), std::abs(loss));
}

double safe_bound(const Likelihood& likelihood, double loss, double gain) {
  return loss - gain * (1 + 1e-6) - 100 * rounding_of(likelihood, loss);
}

}  // namespace beamstep::detail

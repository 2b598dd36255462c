#include "families/counts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "families/stirling.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {

Counts::Counts(const Rows& rows) : Likelihood(rows, rows.size()), log_response_(rows_, 1) {
  constexpr int common_counts = 256;
  std::vector<double> common(common_counts);
  std::map<double, double> weight_of;
  for (Index i = 0; i < rows_; ++i) {
    const double count = response_(i);
    (count < common_counts ? common[static_cast<int>(count)] : weight_of[count]) += weights_(i);
  }
  for (int count = 1; count < common_counts; ++count) {
    if (common[count] > 0) weight_of[count] = common[count];
  }
  if (weight_of.empty()) throw StartFailure("every count in y is zero");
  for (const auto& [count, weight] : weight_of) {
    tallies_.push_back({count, weight, Stirling(count).value});
    // -2 log density of the saturated model
    constant_ += weight * (log_two_pi + std::log(count) + 2 * tallies_.back().stirling);
  }
  for (Index i = 0; i < length(); i += lanes) {
    store(log_response_.column() + i, log(max(load(response_.column() + i), 1.0)));
  }
}

std::vector<double> Counts::starting_intercepts() const {
  const double top = *std::max_element(offset_.column(), offset_.column() + rows_);
  Packet exposure = 0.0;
  for (Index i = 0; i < length(); i += lanes) {
    exposure = exposure + load(weights() + i) * clamped_exp(load(offset_.column() + i) - top);
  }
  return {std::log(dot(response_.column(), weights(), length()) / sum(exposure)) - top};
}

// A row's loss is y (e^u - 1 - u) with u = log(mu / y). Large counts have a tiny u, and need the
// series.
void Counts::evaluate(const Matrix& linear, Evaluation& evaluation) const {
  shape(evaluation, 1);
  Packet loss = 0.0;
  for (Index i = 0; i < length(); i += lanes) {
    const Packet eta = load(linear.column() + i) + load(offset_.column() + i);
    const Packet y = load(response_.column() + i);
    const Packet v = load(weights() + i);
    const Packet mu = clamped_exp(eta);
    const Packet u = eta - load(log_response_.column() + i);
    constexpr double series_range = 0.04;  // its first omitted term is below rounding
    Packet series = 1.0 / 40320;
    for (const double factorial : {5040, 720, 120, 24, 6, 2}) {
      series = multiply_add(series, u, 1 / factorial);
    }
    const Packet own =
        select((abs(u) < series_range) & (y > 0.0), y * u * u * series, mu - y - y * u);
    loss = multiply_add(v, own, loss);
    store(evaluation.residual.column() + i, v * (y - mu));
    store(evaluation.curvature.column() + i, v * mu);
    store(evaluation.extra.column() + i, mu);
  }
  evaluation.loss = sum(loss);
}

void check_counts(CheckedResponse& response) {
  response.make_whole(response.y, 1e15, "y must hold counts: whole numbers from 0 to 1e15");
}

double count_deviance(double y, const double* mean, double theta) {
  const double mu = std::clamp(*mean, 1e-150, 1e150);  // so that products stay finite
  const auto spread = [&](double shift) {
    const double excess = (y - mu) / (mu + shift);
    if (y + shift == 0) return 0.0;
    return (y + shift) *
           (excess > -0.5 ? std::log1p(excess) : std::log((y + shift) / (mu + shift)));
  };
  return std::max(2 * (spread(0) - (theta == infinity ? y - mu : spread(theta))), 0.0);
}

}  // namespace beamstep::detail

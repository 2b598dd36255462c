#include "families/poisson.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "families/family.hpp"
#include "families/stirling.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {

Poisson::Poisson(const Sample& sample)
    : Likelihood(sample, sample.size()), log_response_(rows_, 1) {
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

std::vector<double> Poisson::starting_intercepts() const {
  const double top = *std::max_element(offset_.column(), offset_.column() + rows_);
  Packet exposure = 0.0;
  for (Index i = 0; i < length(); i += lanes) {
    exposure = exposure + load(weights() + i) * clamped_exp(load(offset_.column() + i) - top);
  }
  return {std::log(dot(response_.column(), weights(), length()) / sum(exposure)) - top};
}

// A row's loss is y (e^u - 1 - u) with u = log(mu / y). Large counts have a tiny u, and need the
// series.
void Poisson::evaluate(const Matrix& linear, Tangent& tangent) const {
  shape(tangent, 1);
  Packet loss = 0.0;
  for (Index i = 0; i < length(); i += lanes) {
    const Packet eta = load(linear.column() + i) + load(offset_.column() + i);
    const Packet y = load(response_.column() + i);
    const Packet v = load(weights() + i);
    const Packet mu = clamped_exp(eta);
    const Packet u = eta - load(log_response_.column() + i);
    Packet series = 1.0 / 40320;
    for (const double factorial : {5040, 720, 120, 24, 6, 2}) {
      series = multiply_add(series, u, 1 / factorial);
    }
    const Packet own = select((abs(u) < 0.04) & (y > 0.0), y * u * u * series, mu - y - y * u);
    loss = multiply_add(v, own, loss);
    store(tangent.residual.column() + i, v * (y - mu));
    store(tangent.curvature.column() + i, v * mu);
    store(tangent.extra.column() + i, mu);
  }
  tangent.loss = sum(loss);
}

double Poisson::gain_bound(const Tangent& /*tangent*/, const Matrix& change,
                           double decrement) const {
  return exponential_gain_bound(decrement, -range_of(change.column(), length()).lowest);
}

void check_counts(const Data& data, const std::vector<Index>& rows) {
  for (const Index row : rows) {
    const double count = data.y[row];
    require(count >= 0 && count <= 1e15 && count == std::floor(count),
            "y must be a whole number from 0 to 1e15, but row ", row, " has ", count);
  }
}

std::vector<double> exponential_means(VectorView linear, int /*predictors*/) {
  std::vector<double> result(linear.size);
  for (Index i = 0; i < linear.size; ++i) result[i] = std::exp(linear[i]);
  return result;
}

const FamilyRules poisson_rules{
    "poisson", false, check_counts, nullptr, make_likelihood<Poisson>, exponential_means};

}  // namespace beamstep::detail

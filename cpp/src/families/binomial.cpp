// Logistic regression. Tangent::extra holds the fitted probability mu.
#include <cmath>

#include "families/family.hpp"
#include "irls/likelihood.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// An upper bound on ((1 + u) log(1 + u) - u) / u^2, for u >= -1.
BEAMSTEP_INLINE Packet divergence_factor(Packet u) {
  const Packet capped = min(u, 0.5);
  return multiply_add(multiply_add(capped, 1.0 / 3, -1.0 / 6), capped, 0.5);
}

class Binomial final : public Likelihood {
 public:
  explicit Binomial(const Sample& sample) : Likelihood(sample, sample.size()), signs_(rows_, 1) {
    for (Index i = 0; i < rows_; ++i) {
      signs_(i) = 2 * response_(i) - 1;
      (response_(i) == 1 ? events_ : others_) += weights_(i);
    }
    if (events_ == 0 || others_ == 0) throw StartFailure("y has only one class");
  }

  std::vector<double> starting_intercepts() const override {
    return {std::log(events_ / others_) -
            dot(offset_.column(), weights(), length()) / total_weight_};
  }

  void evaluate(const Matrix& linear, Tangent& tangent) const override {
    shape(tangent, 1);
    const double* predictor = linear.column();
    const double* offset = offset_.column();
    const double* signs = signs_.column();
    const double* weight = weights();
    double* residual = tangent.residual.column();
    double* curvature = tangent.curvature.column();
    double* mean = tangent.extra.column();
    const Index end = length();
    // Short loops let the processor overlap the long chains of several rows.
    for (Index i = 0; i < end; i += lanes) {
      store(mean + i, bounded_exp(-min(abs(load(predictor + i) + load(offset + i)), 300.0)));
    }
    Packet loss = 0.0;
    for (Index i = 0; i < end; i += lanes) {
      const Packet odds = load(mean + i);
      const Packet reciprocal = Packet(1.0) / ((odds + 1.0) * (odds + 2.0));
      store(curvature + i, (odds + 2.0) * reciprocal);
      loss = multiply_add(load(weight + i), twice_atanh(odds * (odds + 1.0) * reciprocal), loss);
    }
    for (Index i = 0; i < end; i += lanes) {
      const Packet eta = load(predictor + i) + load(offset + i);
      const Packet sign = load(signs + i);
      const Packet margin = eta * sign;
      const Packet likelier = load(curvature + i);
      const Packet rarer = load(mean + i) * likelier;
      const Packet v = load(weight + i);
      loss = loss - v * min(margin, 0.0);
      store(residual + i, v * sign * select(margin > 0.0, rarer, likelier));
      store(curvature + i, v * rarer * likelier);
      store(mean + i, select(eta > 0.0, likelier, rarer));
    }
    tangent.loss = sum(loss);
  }

  bool separates(const Matrix& linear) const override {
    for (Index i = 0; i < rows_; ++i) {
      if (!(linear(i) * signs_(i) > least_margin)) return false;
    }
    return true;
  }

  double fall_within(double reach) const override { return reach; }

  // The step moves mu by the share (1 - mu) d and 1 - mu by the share -mu d. The dual gap is summed
  // row by row, which is much tighter than by the largest share.
  double gain_bound(const Tangent& tangent, const Matrix& change, double) const override {
    const double* curvatures = tangent.curvature.column();
    const double* mean = tangent.extra.column();
    const double* changes = change.column();
    Packet gap = 0.0;
    Packet lowest = 0.0;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      const Packet curvature = load(curvatures + i);
      const Packet d = select(curvature > 0.0, load(changes + i), 0.0);
      const Packet mu = load(mean + i);
      const Packet other_share = -(mu * d);
      const Packet event_share = d + other_share;
      lowest = min(lowest, min(event_share, other_share));
      const Packet event_factor = divergence_factor(event_share);
      const Packet factor =
          multiply_add(mu, divergence_factor(other_share) - event_factor, event_factor);
      gap = multiply_add(curvature * d * d, factor, gap);
    }
    return smallest(lowest) >= -1 ? sum(gap) : infinity;
  }

  // A row whose probability would leave [0, 1] is held at that edge, at the price of its exact gap:
  // -log(1 - p) <= p / (1 - p), p being the probability given up. Cheap rows that are on their way
  // out go too, which saves a round.
  bool pin(const Tangent& tangent, const Matrix& change, Tangent& pinned) const override {
    shape(pinned, 1);
    Packet price = 0.0;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      const Packet curvature = load(tangent.curvature.column() + i);
      const Packet d = load(change.column() + i);
      const Packet mu = load(tangent.extra.column() + i);
      const Packet v = load(weights() + i);
      const Mask falling = (mu < 1e-3) | ((d < 0.0) & (mu < 1 - 1e-3));
      const Packet lost = select(falling, mu, Packet(1.0) - mu);
      const Packet kept = Packet(1.0) - lost;
      const Packet share = abs(d) * kept;
      const Mask held =
          (curvature > 0.0) & ((share > 0.98) | ((lost < 0.03) & (share > 0.5)) | (lost < 1e-3));
      const Packet edge = select(falling, 0.0, 1.0);
      price = price + select(held, v * lost / kept, 0.0);
      store(pinned.residual.column() + i, select(held, v * (load(response_.column() + i) - edge),
                                                 load(tangent.residual.column() + i)));
      store(pinned.curvature.column() + i, select(held, 0.0, curvature));
      store(pinned.extra.column() + i, mu);
    }
    pinned.loss = tangent.loss - sum(price);
    return true;
  }

  // A child that gains 1 moves a typical row by sqrt(2 / total curvature), and a far row by several
  // times that. The share sech(eta / 2) loosens a bound by about a tenth.
  bool temper(const Tangent& tangent, Matrix& shares) const override {
    Packet total = 0.0;
    for (Index i = 0; i < length(); i += lanes)
      total = total + load(tangent.curvature.column() + i);
    if (sum(total) > 25 || sum(total) > 0.12 * total_weight_) return false;
    shares.reshape(rows_);
    for (Index i = 0; i < length(); i += lanes) {
      const Packet mu = load(tangent.extra.column() + i);
      store(shares.column() + i, sqrt(max(mu * (Packet(1.0) - mu) * 4.0, 1e-16)));
    }
    return true;
  }

 private:
  Matrix signs_;
  double events_ = 0;
  double others_ = 0;
};

void check(const Data& data, const std::vector<Index>& rows) {
  for (const Index row : rows) {
    require(data.y[row] == 0 || data.y[row] == 1, "a binomial y must be 0 or 1, but row ", row,
            " has ", data.y[row]);
  }
}

std::vector<double> means(VectorView linear, int /*predictors*/) {
  std::vector<double> result(linear.size);
  for (Index i = 0; i < linear.size; ++i) result[i] = 1 / (1 + std::exp(-linear[i]));
  return result;
}

}  // namespace

const FamilyRules binomial_rules{"binomial", false, check, nullptr, make_likelihood<Binomial>,
                                 means};

}  // namespace beamstep::detail

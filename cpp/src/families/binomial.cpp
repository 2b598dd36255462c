// Logistic regression: a row's loss is log(1 + exp(-s eta)), with s = 2 y - 1. Evaluation::extra
// holds the fitted probability mu.
#include <cmath>

#include "families/dual_bound.hpp"
#include "families/family.hpp"
#include "families/logistic.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class Binomial final : public Likelihood, DualBound {
 public:
  explicit Binomial(const Rows& rows) : Likelihood(rows, rows.size()), signs_(rows_, 1) {
    for (Index i = 0; i < rows_; ++i) {
      signs_(i) = 2 * response_(i) - 1;
      (response_(i) == 1 ? events_ : others_) += weights_(i);
    }
    if (events_ == 0 || others_ == 0) throw StartFailure("y has only one class");
    bound_ = this;
  }

  std::vector<double> starting_intercepts() const override {
    return {std::log(events_ / others_) -
            dot(offset_.column(), weights(), length()) / total_weight_};
  }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 1);
    const double* predictor = linear.column();
    const double* offset = offset_.column();
    const double* signs = signs_.column();
    const double* weight = weights();
    double* residual = evaluation.residual.column();
    double* curvature = evaluation.curvature.column();
    double* mean = evaluation.extra.column();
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
    evaluation.loss = sum(loss);
  }

  bool separates(const Matrix& linear) const override {
    for (Index i = 0; i < rows_; ++i) {
      if (!(linear(i) * signs_(i) > least_margin)) return false;
    }
    return true;
  }

  double fall_within(const Evaluation& /*at*/, double largest_change) const override {
    return largest_change;
  }

  double gain(const Evaluation& evaluation, const Matrix& change, double) const override {
    const double* curvatures = evaluation.curvature.column();
    const double* mean = evaluation.extra.column();
    const double* changes = change.column();
    LogisticGap gap;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      gap.add(load(curvatures + i), load(mean + i), load(changes + i));
    }
    return gap.total();
  }

  // A row whose probability would leave [0, 1] is held at that edge, at the price of its exact gap:
  // -log(1 - p) <= p / (1 - p), p being the probability given up. Cheap rows that are on their way
  // out go too, which saves a round.
  bool clip(const Evaluation& evaluation, const Matrix& change,
            Evaluation& clipped) const override {
    constexpr double negligible = 1e-3;  // a probability that is given up wherever the step goes
    constexpr double cheap = 0.03;       // one that is given up once the step halves it
    constexpr double nearly_all = 0.98;  // of a probability: the next step would take the rest
    shape(clipped, 1);
    Packet price = 0.0;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      const Packet curvature = load(evaluation.curvature.column() + i);
      const Packet d = load(change.column() + i);
      const Packet mu = load(evaluation.extra.column() + i);
      const Packet v = load(weights() + i);
      const Mask falling = (mu < negligible) | ((d < 0.0) & (mu < 1 - negligible));
      const Packet lost = select(falling, mu, Packet(1.0) - mu);
      const Packet kept = Packet(1.0) - lost;
      const Packet share = abs(d) * kept;
      const Mask held =
          (curvature > 0.0) &
          ((share > nearly_all) | ((lost < cheap) & (share > 0.5)) | (lost < negligible));
      const Packet edge = select(falling, 0.0, 1.0);
      price = price + select(held, v * lost / kept, 0.0);
      store(clipped.residual.column() + i, select(held, v * (load(response_.column() + i) - edge),
                                                  load(evaluation.residual.column() + i)));
      store(clipped.curvature.column() + i, select(held, 0.0, curvature));
      store(clipped.extra.column() + i, mu);
    }
    clipped.loss = evaluation.loss - sum(price);
    return true;
  }

  // A child that gains 1 moves a typical row by sqrt(2 / total curvature), and a far row by several
  // times that. The share sech(eta / 2) loosens a bound by about a tenth.
  bool reweight(const Evaluation& evaluation, Matrix& shares) const override {
    Packet total = 0.0;
    for (Index i = 0; i < length(); i += lanes)
      total = total + load(evaluation.curvature.column() + i);
    constexpr double ample_curvature = 25;       // a typical row then moves by under 0.3
    constexpr double confident_variance = 0.12;  // half of mu (1 - mu) at its largest
    if (sum(total) > ample_curvature || sum(total) > confident_variance * total_weight_)
      return false;
    shares.reshape(rows_);
    for (Index i = 0; i < length(); i += lanes) {
      const Packet mu = load(evaluation.extra.column() + i);
      store(shares.column() + i, sqrt(max(mu * (Packet(1.0) - mu) * 4.0, 1e-16)));
    }
    return true;
  }

 private:
  Matrix signs_;
  double events_ = 0;
  double others_ = 0;
};

void check_outcomes(CheckedResponse& response) {
  response.make_whole(response.y, 1, "a binomial y must be 0 or 1");
}

double outcome_deviance(double y, const double* mean, double /*dispersion*/) {
  return class_deviance(y == 1 ? *mean : 1 - *mean);
}

std::vector<double> logistic_means(VectorView linear, int /*predictors*/) {
  std::vector<double> result(linear.size);
  for (Index i = 0; i < linear.size; ++i) result[i] = 1 / (1 + std::exp(-linear[i]));
  return result;
}

}  // namespace

extern const FamilyRules binomial_rules{"binomial", check_outcomes, make_likelihood<Binomial>,
                                        logistic_means, outcome_deviance};

}  // namespace beamstep::detail

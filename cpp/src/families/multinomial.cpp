// Softmax regression against the first class. A draw that lacks a class is fitted without it, which
// is the limit of the likelihood. Evaluation::extra holds the probabilities of the other classes.
#include <algorithm>
#include <cmath>

#include "families/divergence.hpp"
#include "families/dual_bound.hpp"
#include "families/family.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class Multinomial final : public Likelihood, DualBound {
 public:
  explicit Multinomial(const Rows& rows) : Likelihood(rows, rows.size()) {
    std::vector<double> totals(most_classes);
    for (Index i = 0; i < rows_; ++i) totals[static_cast<int>(response_(i))] += weights_(i);
    std::vector<int> renumbered(most_classes);
    for (int k = 0; k < most_classes; ++k) {
      renumbered[k] = count_of(totals_);
      if (totals[k] > 0) totals_.push_back(totals[k]);
    }
    if (totals_.size() < 2) throw StartFailure("y has only one class");
    for (Index i = 0; i < rows_; ++i) response_(i) = renumbered[static_cast<int>(response_(i))];
    dimensions_.predictors = count_of(totals_) - 1;
    bound_ = this;
  }

  std::vector<double> starting_intercepts() const override {
    std::vector<double> result(predictors());
    for (int k = 0; k < predictors(); ++k) result[k] = std::log(totals_[k + 1] / totals_[0]);
    return result;
  }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    const int others = predictors();
    shape(evaluation, others);
    Packet loss = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet y = load(response_.column() + i);
      const Packet v = load(weights() + i);
      const auto observed = [&](int k) { return abs(y - (k + 1.0)) < 0.5; };
      Packet top = 0.0;
      Packet own = 0.0;
      for (int k = 0; k < others; ++k) {
        top = max(top, load(linear.column(k) + i));
        own = select(observed(k), load(linear.column(k) + i), own);
      }
      // The odds of the likeliest class are 1. The sum of the others is kept apart from it, so
      // that a confident row's tiny loss and derivatives keep their digits.
      Packet rest = 0.0;
      Packet leaders = -1.0;
      const auto add_odds = [&](Packet predictor) {
        const Packet odds = clamped_exp(predictor - top);
        rest = rest + select(odds < 1.0, odds, 0.0);
        leaders = leaders + select(odds < 1.0, 0.0, 1.0);
        return odds;
      };
      add_odds(0.0);
      for (int k = 0; k < others; ++k) {
        store(evaluation.extra.column(k) + i, add_odds(load(linear.column(k) + i)));
      }
      rest = rest + leaders;
      loss = multiply_add(v, log_ratio(rest + 1.0, rest) + (top - own), loss);
      const Packet reciprocal = Packet(1.0) / (rest + 1.0);
      int pair = 0;
      for (int k = 0; k < others; ++k) {
        const Packet odds = load(evaluation.extra.column(k) + i);
        const Packet mu = odds * reciprocal;
        const Packet complement = (rest + (Packet(1.0) - odds)) * reciprocal;
        store(evaluation.extra.column(k) + i, mu);
        store(evaluation.residual.column(k) + i, v * select(observed(k), complement, -mu));
        for (int l = 0; l < k; ++l) {
          store(evaluation.curvature.column(pair++) + i,
                -(v * mu) * load(evaluation.extra.column(l) + i));
        }
        store(evaluation.curvature.column(pair++) + i, v * mu * complement);
      }
    }
    evaluation.loss = sum(loss);
  }

  // A class's probability moves by the share u that is its predictor's change less their mean.
  double gain(const Evaluation& at, const Matrix& change, double /*decrement*/) const override {
    Packet gap = 0.0;
    Packet lowest = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      Packet mean = 0.0;
      Packet reference = 1.0;
      for (int k = 0; k < predictors(); ++k) {
        mean = multiply_add(load(at.extra.column(k) + i), load(change.column(k) + i), mean);
        reference = reference - load(at.extra.column(k) + i);
      }
      Packet own = 0.0;
      const auto add_class = [&](Packet probability, Packet u) {
        lowest = min(lowest, u);
        own = multiply_add(probability * u * u, divergence_factor(u), own);
      };
      add_class(max(reference, 0.0), -mean);
      for (int k = 0; k < predictors(); ++k) {
        add_class(load(at.extra.column(k) + i), load(change.column(k) + i) - mean);
      }
      gap = multiply_add(load(weights() + i), own, gap);
    }
    return smallest(lowest) >= -1 ? sum(gap) : infinity;
  }

  bool separates(const Matrix& linear) const override {
    for (Index i = 0; i < rows_; ++i) {
      const auto observed = static_cast<int>(response_(i));
      const auto predictor = [&](int k) { return k == 0 ? 0 : linear(i, k - 1); };
      for (int k = 0; k <= predictors(); ++k) {
        if (k != observed && !(predictor(observed) - predictor(k) > least_margin)) return false;
      }
    }
    return true;
  }

 private:
  std::vector<double> totals_;  // the weight of each class
};

void check_classes(CheckedResponse& response) {
  require(response.offset.empty(), "the multinomial family takes no offset");
  response.make_classes();
}

std::vector<double> class_means(VectorView linear, int predictors) {
  const Index rows = linear.size / predictors;
  std::vector<double> result(rows * (predictors + 1));
  for (Index i = 0; i < rows; ++i) {
    const double* eta = linear.values + i * predictors;
    double* out = &result[i * (predictors + 1)];
    const double top = std::max(0.0, *std::max_element(eta, eta + predictors));
    double total = out[0] = std::exp(-top);
    for (int k = 0; k < predictors; ++k) total += out[k + 1] = std::exp(eta[k] - top);
    for (int k = 0; k <= predictors; ++k) out[k] /= total;
  }
  return result;
}

}  // namespace

extern const FamilyRules multinomial_rules{
    "multinomial", check_classes,  make_likelihood<Multinomial>,
    class_means,   label_deviance, /*has_classes=*/true};

}  // namespace beamstep::detail

// An active-set method, as Lawson and Hanson's for least squares. Newton's steps move the weights
// of the active candidates, and one that reaches 0 leaves. Once they have settled, the candidate
// towards which the loss falls most steeply joins.
#include "methods/pooled/stacking.hpp"

#include <algorithm>
#include <cmath>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

constexpr int most_stacking_steps = 1000;
constexpr double shortest_share = 1e-6;
constexpr double loss_rounding = 1e-13;
// Neighbouring candidates can be equal but for rounding.
constexpr double damping = 1e-12;

class Stack {
 public:
  Stack(const Likelihood& likelihood, const Matrix& linear, int first, const Monitor& monitor)
      : likelihood_(likelihood),
        monitor_(monitor),
        predictors_(likelihood.predictors()),
        candidates_(predictors_),
        active_{first},
        weights_{1} {
    for (Index j = 0; j < linear.columns(); ++j) {
      candidates_[j % predictors_].push_back(linear.column(j));
    }
    evaluate(weights_);
  }

  /// Returns whether a candidate that lowers the loss has joined.
  bool admit(double tolerance) {
    std::vector<double> slopes(candidates_[0].size());
    double own = 0;
    for (int k = 0; k < predictors_; ++k) {
      const double* residual = evaluation_.residual.column(k);
      add_products(candidates_[k], {&residual, 1}, likelihood_.length(), nullptr,
                   {slopes.data(), 1}, monitor_);
    }
    for (std::size_t a = 0; a < active_.size(); ++a) own += weights_[a] * slopes[active_[a]];
    for (const int candidate : active_) slopes[candidate] = -infinity;
    const auto steepest = std::max_element(slopes.begin(), slopes.end());
    if (!(*steepest - own > tolerance)) return false;
    active_.push_back(static_cast<int>(steepest - slopes.begin()));
    weights_.push_back(0);
    return true;
  }

  /// Takes a Newton step if it promises more than `tolerance`. Returns whether the weights moved.
  bool advance(double tolerance) {
    std::vector<double> step;
    if (active_.size() < 2 || !(newton_step(step) > tolerance)) return false;
    double longest = 1;
    for (std::size_t a = 0; a < step.size(); ++a) {
      if (step[a] < 0) longest = std::min(longest, -weights_[a] / step[a]);
    }
    const double loss = evaluation_.loss;
    std::vector<double> trial(step.size());
    for (double share = 1; share >= shortest_share && longest > 0; share /= 2) {
      for (std::size_t a = 0; a < step.size(); ++a) {
        const bool is_spent = share == 1 && step[a] < 0 && -weights_[a] / step[a] <= longest;
        trial[a] = is_spent ? 0 : weights_[a] + share * longest * step[a];
      }
      if (!(evaluate(trial) <= loss + loss_rounding * std::abs(loss))) continue;
      weights_ = trial;
      for (int a = count_of(active_) - 1; a >= 0; --a) {
        if (weights_[a] > 0) continue;
        weights_.erase(weights_.begin() + a);
        active_.erase(active_.begin() + a);
      }
      return true;
    }
    evaluate(weights_);
    return false;
  }

  std::vector<double> weights() const {
    std::vector<double> all(candidates_[0].size());
    for (std::size_t a = 0; a < active_.size(); ++a) all[active_[a]] = weights_[a];
    return all;
  }

 private:
  double evaluate(const std::vector<double>& weights) {
    linear_.reshape(likelihood_.rows(), predictors_);
    for (int k = 0; k < predictors_; ++k) {
      std::vector<const double*> columns;
      for (const int candidate : active_) columns.push_back(candidates_[k][candidate]);
      combine(nullptr, columns, weights.data(), likelihood_.length(), linear_.column(k));
    }
    likelihood_.evaluate(linear_, evaluation_);
    return evaluation_.loss;
  }

  // A step of sum 0, in the others' differences from the first active candidate. Returns twice the
  // fall that it promises.
  double newton_step(std::vector<double>& step) {
    const int size = count_of(active_) - 1;
    const Index length = likelihood_.length();
    differences_.reshape(likelihood_.rows(), Index{size} * predictors_);
    const std::vector<const double*> pointers = differences_.pointers();
    const auto block = [&](int k) { return Columns(pointers).part(Index{k} * size, size); };
    std::vector<double> gradient(size);
    for (int k = 0; k < predictors_; ++k) {
      const double minus = -1;
      for (int a = 0; a < size; ++a) {
        combine(candidates_[k][active_[a + 1]], {&candidates_[k][active_[0]], 1}, &minus, length,
                differences_.column(Index{k} * size + a));
      }
      const double* residual = evaluation_.residual.column(k);
      add_products(block(k), {&residual, 1}, length, nullptr, {gradient.data(), 1});
    }
    Matrix hessian(size, size);
    for (int k = 0; k < predictors_; ++k) {
      for (int l = 0; l < predictors_; ++l) {
        const int later = std::max(k, l);
        likelihood_.add_information(evaluation_, later * (later + 1) / 2 + std::min(k, l), block(k),
                                    block(l), {hessian.column(), hessian.stride(), k == l},
                                    monitor_);
      }
    }
    for (int a = 0; a < size; ++a) hessian(a, a) *= 1 + damping;
    cholesky(hessian, 0, size);
    step.assign(1, 0.0);
    append<double>(step, gradient);
    solve_transposed(hessian, size, &step[1]);
    solve(hessian, size, &step[1]);
    double decrement = 0;
    for (int a = 0; a < size; ++a) {
      step[0] -= step[a + 1];
      decrement += step[a + 1] * gradient[a];
    }
    return decrement;
  }

  const Likelihood& likelihood_;
  const Monitor& monitor_;
  int predictors_;
  std::vector<std::vector<const double*>> candidates_;  // by predictor
  std::vector<int> active_;
  std::vector<double> weights_;  // of the active
  Matrix linear_;
  Matrix differences_;
  Evaluation evaluation_;
};

}  // namespace

std::vector<double> stacking_weights(const Likelihood& likelihood, const Matrix& linear, int best,
                                     double tolerance, const Monitor& monitor) {
  Stack stack(likelihood, linear, best, monitor);
  for (int step = 0; step < most_stacking_steps; ++step) {
    monitor.check();
    if (stack.advance(tolerance)) continue;
    if (!stack.admit(tolerance) || !stack.advance(0)) break;
  }
  stack.advance(0);  // for least squares this step is exact
  return stack.weights();
}

}  // namespace beamstep::detail

// What ridge fits of every penalty share: the cross-products, and the unpenalised starting model.
#pragma once

#include <vector>

#include "scorers/gaussian/profile.hpp"
#include "scorers/gaussian/residuals.hpp"

namespace beamstep::detail {

/// Coefficients in standardised units: row-major (1 + columns) x predictors.
struct RidgeSolution {
  std::vector<int> columns;
  std::vector<double> values;

  int predictors() const { return count_of(values) / (1 + count_of(columns)); }
};

class RidgeProblem {
 public:
  /// The sample must outlive this. Throws StartFailure if a gaussian y is constant.
  RidgeProblem(const Sample& sample, const Plan& plan, const Monitor& monitor);

  const Sample& sample() const { return sample_; }
  const Terms& terms() const { return sample_.problem().terms(); }
  int response() const { return sample_.problem().response_column(); }
  Gram& gram() { return gram_; }
  const Gram& gram() const { return gram_; }
  const GaussianProfile& likelihood() const { return likelihood_; }

  /// The intercept and the forced columns.
  const CholeskyRows& start() const { return start_; }
  /// The rows that are left after fitting those.
  double degrees_of_freedom() const { return sample_.observations() - count_of(start_.pivots); }
  /// A column's centred sum of squares. Its ridge is the penalty times this.
  double spread(int column) const { return spreads_[column]; }

  /// Lays out the residuals on the starting model as entry 0 of `storage`, with each column's
  /// ridge added to its variance. Eliminating from there factors X'X + ridge.
  Residuals start_with(double penalty, Matrix& storage) const;

  /// The upper triangle of the residual cross-products of `columns` and the response, on the
  /// model that has this chain and these residuals. `scratch` is overwritten.
  void residual_products(const CholeskyRows& chain, const Residuals& at, Span<int> columns,
                         Matrix& scratch, Matrix& out) const;

  /// Solves for the chain's pivots, given the coefficients of some other columns. Without the
  /// response, the pivots only take away what they explain of those columns' sum.
  void back_substitute(const CholeskyRows& chain, Span<int> others, const double* other_values,
                       RidgeSolution& out, bool with_response = true) const;

 private:
  const Sample& sample_;
  Gram gram_;
  GaussianProfile likelihood_;
  Matrix rows_;
  Matrix residuals_;
  CholeskyRows start_;
  std::vector<double> spreads_;
};

/// Whether the column's variance has digits enough to divide by.
inline bool can_enter(const Residuals& at, int column) {
  return !at.is_explained(column) && at.variance[column] > suspect_variance * at.magnitude[column];
}

}  // namespace beamstep::detail

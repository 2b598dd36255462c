// A likelihood with its own standardised copy of some columns, on the sample's distinct rows.
#pragma once

#include <memory>
#include <vector>

#include "families/likelihood.hpp"
#include "problem/sample.hpp"

namespace beamstep::detail {

class Design {
 public:
  /// Copies the intercept and `columns`, reusing earlier memory. `widest` bounds a model's columns.
  void assign(const Sample& sample, Span<int> columns, Index widest, const Monitor& monitor);

  const Likelihood& likelihood() const { return *likelihood_; }
  /// By the problem's column numbers.
  const double* column(int index) const { return values_.column(positions_[index]); }
  /// The largest absolute value, which is 0 for a column that is constant.
  double max_norm(int index) const { return max_norms_[positions_[index]]; }

  /// The intercept, then `columns`.
  std::vector<const double*> with_intercept(Span<int> columns) const;
  /// The same for Newton's method: without the intercept if the likelihood has none.
  void pointers(Span<int> columns, std::vector<const double*>& out) const;
  /// The start of a fit of that many columns.
  std::vector<double> starting_coefficients(int columns) const;
  /// Newton's coefficients, with an intercept in any case. A likelihood that has none gets the one
  /// that centres its linear predictor. One with Thresholds gets a linear predictor for each.
  std::vector<double> completed(Span<int> columns, std::vector<double> coefficients) const;
  /// The inverse of completed().
  std::vector<double> stripped(const std::vector<double>& values) const;
  /// completed(), in the units of x, laid out over `all` columns.
  Coefficients original_units(std::vector<int> all, Span<int> columns,
                              std::vector<double> coefficients) const;
  /// For a likelihood with one linear predictor.
  Evaluation evaluate(Span<int> columns, const std::vector<double>& coefficients) const;

 private:
  const Problem* problem_ = nullptr;
  std::unique_ptr<Likelihood> likelihood_;
  Matrix values_;
  std::vector<int> positions_;
  std::vector<double> max_norms_;
  std::vector<double> totals_;  // weighted sums before centring, if the likelihood needs that
  int intercept_ = 0;
};

}  // namespace beamstep::detail

// Orthonormal columns with the same span as a model's. On them Newton's method is as accurate for
// nearly dependent columns as for any others.
#pragma once

#include <vector>

#include "families/likelihood.hpp"

namespace beamstep::detail {

/// Upper triangular R with R'R = X'WX, for the likelihood's rows and prior weights.
Matrix weighted_factor(const Likelihood& likelihood, Columns columns, const Monitor& monitor);

class Basis {
 public:
  /// `columns` starts with the intercept, also for a likelihood that has none.
  Basis(const Likelihood& likelihood, Columns columns, const Monitor& monitor);

  /// The positions in `columns` that are not aliased, from 0 for the intercept.
  const std::vector<int>& kept() const { return kept_; }
  /// What Newton's method works on.
  Columns design() const { return Columns(pointers_).part(skipped_, count_of(pointers_)); }

  /// Between coefficients of design() and of the kept columns. Both lack the intercept if the
  /// likelihood does.
  std::vector<double> from_columns(const std::vector<double>& coefficients) const;
  std::vector<double> to_columns(const std::vector<double>& coefficients) const;

 private:
  int predictors_;
  int skipped_;
  Matrix upper_;
  Matrix orthonormal_;
  std::vector<int> kept_;
  std::vector<const double*> pointers_;
};

}  // namespace beamstep::detail

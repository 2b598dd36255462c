// Least squares on any subset by orthogonal projections: all that the exact search reports.
#pragma once

#include <optional>

#include "problem/sample.hpp"
#include "scorers/gaussian/profile.hpp"
#include "search/exact/column_space.hpp"
#include "search/exact/incumbents.hpp"

namespace beamstep::detail::exact {

/// Reads the data once, and is shared by all threads.
class LeastSquaresFitter {
 public:
  LeastSquaresFitter(const Sample& sample, const Monitor& monitor);

  const ColumnSpace& space() const { return space_; }
  const GaussianProfile& likelihood() const { return likelihood_; }
  const Dimensions& dimensions() const { return likelihood_.dimensions(); }

  /// Empty if the ascending terms are no model. `block` is scratch.
  std::optional<Fit> fit(Span<int> held, const Monitor& monitor, Matrix& block) const;
  Fit fit_with(Residual residual) const;
  Coefficients coefficients(Span<int> held, const Monitor& monitor) const;

 private:
  const Problem& problem_;
  ColumnSpace space_;
  GaussianProfile likelihood_;
};

}  // namespace beamstep::detail::exact

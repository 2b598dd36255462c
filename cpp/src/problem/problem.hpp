// The user's data after checking: its terms, its rows, and how its columns are standardised.
#pragma once

#include <vector>

#include "beamstep/forest.hpp"
#include "constraints/constraints.hpp"
#include "families/family.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

/// Throws unless the summary is well formed.
void check_summary(const Summary& summary);

/// Inside the core, column j is (x_j - origin_j) scale_j. Two more columns follow those of x:
/// the gaussian response, y - offset, standardised alike, and the intercept, which is 1.
class Problem {
 public:
  /// Throws std::invalid_argument on bad data. `data` must outlive the problem.
  Problem(const Data& data, const Monitor& monitor)
      : Problem(data, monitor, data.weight_type, {}) {}
  /// The same problem, with `same` holding its x in another layout.
  Problem(const Data& same, const Problem& problem, const Monitor& monitor);

  const Data& data() const { return data_; }
  const FamilyRules& family() const { return family_; }
  const CheckedResponse& response() const { return response_; }
  const Terms& terms() const { return terms_; }
  const Constraints& constraints() const { return constraints_; }
  /// By row of x, or empty.
  Span<int> clusters() const { return clusters_; }
  /// Those that the data state. A ScoredProblem estimates them where they do not.
  const DesignEffects& effects() const { return effects_; }
  int columns() const { return columns_; }
  int response_column() const { return columns_; }
  int intercept_column() const { return columns_ + 1; }

  /// The rows of positive weight, ascending. Empty for a summary.
  const std::vector<Index>& rows() const { return response_.rows; }

  /// By column. An origin is one of the column's own middle values: subtracting it is exact for a
  /// large mean, and an outlier does not move it. A scale is a power of two.
  const std::vector<double>& origins() const { return origins_; }
  const std::vector<double>& scales() const { return scales_; }

  /// Coefficients in the units of x. `values` is row-major (1 + columns) x predictors, for the
  /// intercept and the standardised `columns`. Columns of `all` that it lacks get 0.
  Coefficients original_units(std::vector<int> all, Span<int> columns, const double* values,
                              int predictors) const;
  /// The same for a difference of coefficients, which the response's origin does not move.
  Coefficients linear_part(std::vector<int> all, Span<int> columns, const double* values,
                           int predictors) const;

 protected:
  Problem(const Data& data, const Monitor& monitor, WeightType weight_type, Span<int> clusters);
  /// Checks the effects, and makes them the problem's.
  void freeze(DesignEffects effects);

 private:
  void standardise_rows(const Monitor& monitor);
  void standardise_summary();

  const Data& data_;
  const FamilyRules& family_;
  int columns_;
  Terms terms_;
  Constraints constraints_;
  CheckedResponse response_;
  Span<int> clusters_;
  DesignEffects effects_;
  std::vector<double> origins_;
  std::vector<double> scales_;
};

}  // namespace beamstep::detail

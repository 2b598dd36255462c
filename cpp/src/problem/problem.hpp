// The user's data after checking: its terms, its rows, and how its columns are standardised.
#pragma once

#include <vector>

#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"
#include "support/monitor.hpp"
#include "support/span.hpp"

namespace beamstep::detail {

class Terms {
 public:
  Terms(const Data& data, int columns);

  int count() const { return count_of(starts_) - 1; }
  Span<int> columns_of(int term) const {
    return {columns_.data() + starts_[term], starts_[term + 1] - starts_[term]};
  }
  int term_of(int column) const { return term_of_column_[column]; }
  /// The terms that are neither forced nor excluded, ascending.
  const std::vector<int>& candidates() const { return candidates_; }
  const std::vector<int>& forced_columns() const { return forced_columns_; }
  /// (term, part) for each candidate term and each of its parts that is not forced, sorted.
  const std::vector<std::pair<int, int>>& prerequisites() const { return prerequisites_; }
  /// The forced columns, then those of `terms`.
  std::vector<int> model_columns(Span<int> terms) const;

 private:
  std::vector<int> term_of_column_;
  std::vector<int> starts_;
  std::vector<int> columns_;
  std::vector<int> candidates_;
  std::vector<int> forced_columns_;
  std::vector<std::pair<int, int>> prerequisites_;
};

/// Throws unless the summary is well formed.
void check_summary(const Summary& summary);

/// Inside the core, column j is (x_j - origin_j) scale_j. Two more columns follow those of x:
/// the gaussian response, y - offset, standardised alike, and the intercept, which is 1.
class Problem {
 public:
  /// Throws std::invalid_argument on bad data. `data` must outlive the problem.
  Problem(const Data& data, const Monitor& monitor);

  const Data& data() const { return data_; }
  const Terms& terms() const { return terms_; }
  int columns() const { return columns_; }
  int response_column() const { return columns_; }
  int intercept_column() const { return columns_ + 1; }

  /// The rows of positive weight, ascending. Empty for a summary.
  const std::vector<Index>& rows() const { return rows_; }
  /// Positions in rows(), in the order that the family wants. Empty if any order will do.
  const std::vector<Index>& row_order() const { return row_order_; }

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

 private:
  void check_rows();
  void standardise_rows(const Monitor& monitor);
  void standardise_summary();

  const Data& data_;
  int columns_;
  Terms terms_;
  std::vector<Index> rows_;
  std::vector<Index> row_order_;
  std::vector<double> origins_;
  std::vector<double> scales_;
};

}  // namespace beamstep::detail

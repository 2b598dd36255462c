#pragma once

#include <vector>

#include "linear/triangle.hpp"
#include "problem/sample.hpp"

namespace beamstep::detail {

/// A least-squares fit read from a triangular factor of regression_columns().
class Regression {
 public:
  /// `columns` are those of x between the intercept and the response. Aliased ones are dropped.
  Regression(Matrix factor, Span<int> columns, const Monitor& monitor) : upper_(std::move(factor)) {
    const std::vector<int> kept = drop_aliased(upper_, columns.size() + 1, monitor);
    for (std::size_t a = 1; a < kept.size(); ++a) columns_.push_back(columns[kept[a] - 1]);
  }

  /// The columns that are not aliased.
  const std::vector<int>& columns() const { return columns_; }
  int rank() const { return count_of(columns_) + 1; }
  /// Of the intercept, columns() and the response.
  const Matrix& factor() const { return upper_; }
  double squares() const { return upper_(rank(), rank()) * upper_(rank(), rank()); }

  /// Of the intercept and columns(), in standardised units.
  std::vector<double> solution() const {
    std::vector<double> values(upper_.column(rank()), upper_.column(rank()) + rank());
    solve(upper_, rank(), values.data());
    return values;
  }

 private:
  Matrix upper_;
  std::vector<int> columns_;
};

}  // namespace beamstep::detail

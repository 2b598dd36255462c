// Column-major scratch storage for the vector kernels.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "beamstep/data.hpp"
#include "support/span.hpp"

namespace beamstep::detail {

/// Kernels work on whole cache lines, which hold a whole number of packets at every level.
constexpr Index line = 8;
constexpr Index padded(Index length) { return (length + line - 1) / line * line; }

/// Columns that need not be adjacent in memory, each of a padded length.
using Columns = Span<const double*>;

class Matrix {
 public:
  Matrix() = default;
  /// A matrix of zeros.
  Matrix(Index rows, Index columns) { assign_zero(rows, columns); }

  /// Leaves every value unspecified, and reuses the allocation when it is large enough.
  void reshape(Index rows, Index columns = 1) {
    rows_ = rows;
    columns_ = columns;
    // An odd number of lines apart, columns do not compete for the same cache sets.
    stride_ = padded(rows) | line;
    if (!storage_ || stride_ * columns > capacity_) allocate(stride_ * columns);
  }
  void assign_zero(Index rows, Index columns = 1) {
    reshape(rows, columns);
    std::fill_n(values_, stride_ * columns, 0.0);
  }
  void assign(const Matrix& other) {
    reshape(other.rows_, other.columns_);
    std::copy_n(other.values_, stride_ * columns_, values_);
  }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index stride() const { return stride_; }
  double* column(Index index = 0) { return values_ + index * stride_; }
  const double* column(Index index = 0) const { return values_ + index * stride_; }
  double& operator()(Index row, Index index = 0) { return column(index)[row]; }
  double operator()(Index row, Index index = 0) const { return column(index)[row]; }

  /// Where each column starts, from `first_row` on.
  std::vector<const double*> pointers(Index first_row = 0) const {
    std::vector<const double*> result(columns_);
    for (Index index = 0; index < columns_; ++index) result[index] = column(index) + first_row;
    return result;
  }

 private:
  void allocate(Index values);

  std::unique_ptr<char[]> storage_;
  double* values_ = nullptr;
  Index capacity_ = 0;
  Index rows_ = 0;
  Index columns_ = 0;
  Index stride_ = 0;
};

}  // namespace beamstep::detail

// The two kernels that nearly all of the time goes to. Lengths must be padded.
#pragma once

#include "linear/matrix.hpp"

namespace beamstep::detail {

/// Where products go: that of left column i and right column j is values[i * stride + j].
struct Products {
  double* values;
  Index stride;
  /// The right columns are the leading left ones, so only j <= i is needed. Others may be written.
  bool symmetric = false;
};

/// out += left' diag(weights) right. `weights` may be null.
void add_products(Columns left, Columns right, Index length, const double* weights, Products out);
/// The same, without looking for sparse columns.
void add_dense_products(Columns left, Columns right, Index length, const double* weights,
                        Products out);

double dot(const double* left, const double* right, Index length);

/// out = start + sum_a factors[a * factor_stride] columns[a]. `start` may be null, or be `out`.
void combine(const double* start, Columns columns, const double* factors, Index length, double* out,
             Index factor_stride = 1);

struct Range {
  double lowest;
  double highest;
  double max_norm() const { return std::max(-lowest, highest); }
};

/// The range of the values and 0.
Range range_of(const double* values, Index length);

}  // namespace beamstep::detail

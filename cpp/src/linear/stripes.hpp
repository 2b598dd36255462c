// The kernels for long columns: threads share stripes of rows, and the call can be cancelled.
// Stripes depend on the shape alone, so no result depends on the threads.
#pragma once

#include <vector>

#include "linear/products.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

void add_products(Columns left, Columns right, Index length, const double* weights, Products out,
                  const Monitor& monitor);

/// out = sum_a factors[a * factor_stride] columns[a]
void combine(Columns columns, const double* factors, Index factor_stride, Index length, double* out,
             const Monitor& monitor);

/// The sum of matrices of one shape, in their order.
Matrix total_of(std::vector<Matrix> parts);

}  // namespace beamstep::detail

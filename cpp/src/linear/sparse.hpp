// Products of columns that are mostly zero, as the indicators of a factor are.
#pragma once

#include "linear/products.hpp"

namespace beamstep::detail {

/// Whether add_sparse_products() is likely to be the faster, to judge by a few rows.
bool is_sparse(Columns left, Columns right, Index length, bool symmetric);

/// add_products(), a row at a time over the values that are not zero.
void add_sparse_products(Columns left, Columns right, Index length, const double* weights,
                         Products out);

}  // namespace beamstep::detail

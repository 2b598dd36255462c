// Products of columns that are mostly zero, as the indicators of a factor with many levels are.
#pragma once

#include "linear/products.hpp"

namespace beamstep::detail {

/// add_products() a row at a time, where that is cheaper. Returns whether it was.
bool add_sparse_products(Columns left, Columns right, Index length, const double* weights,
                         Products out);

}  // namespace beamstep::detail

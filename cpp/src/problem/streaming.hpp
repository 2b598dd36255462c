// Products of a few packed columns with many columns of x, read where they lie. So few products
// for each value leave the pass bound by memory, and packing x first would double its time.
#pragma once

#include "linear/simd.hpp"
#include "problem/sample.hpp"

namespace beamstep::detail {

/// Columns of x that add_streamed() takes together.
constexpr int streamed_columns = 48;
/// Left columns that it takes together.
constexpr int streamed_left = registers == 32 ? 12 : 4;

/// Whether the sample's rows lie in a way that can be streamed.
bool can_stream(const Sample& sample);

/// out(j, l) += x_j' left_l over the sample's rows from `first_row`, for first <= j < last, a
/// multiple of streamed_columns apart. x_j is less its origin but not yet scaled, and `left` is
/// multiplied by the weights. `squares`, unless null, gains x_j' W x_j, scaled.
void add_streamed(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                  Matrix& out, double* squares);

}  // namespace beamstep::detail

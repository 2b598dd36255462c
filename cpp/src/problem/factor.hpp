// Weighted cross-products of a sample's standardised columns, and their triangular factors.
// How rows are split depends on the shape alone, so no result depends on the threads.
#pragma once

#include <vector>

#include "problem/sample.hpp"

namespace beamstep::detail {

/// out(i, j) = columns[i]' W columns[j], in both triangles.
void cross_products(const Sample& sample, Span<int> columns, const Monitor& monitor, Matrix& out);

/// out(i, j) = right[i]' W left[j], in one pass over the data. `squares`, unless null, gains
/// right[i]' W right[i].
void cross_products(const Sample& sample, Span<int> left, Span<int> right, const Monitor& monitor,
                    Matrix& out, double* squares = nullptr);

/// Upper triangular R with R'R = Z'WZ, by Householder reflections of the rows.
Matrix orthogonal_factor(const Sample& sample, Span<int> columns, const Monitor& monitor);

/// The same by Cholesky where that loses at most three digits, which is several times faster.
Matrix triangular_factor(const Sample& sample, Span<int> columns, const Monitor& monitor);

/// The intercept, then `columns`, then the response.
std::vector<int> regression_columns(const Problem& problem, Span<int> columns);

/// The sample as a summary, given the factor of regression_columns() of all of x.
Summary summary_of(const Sample& sample, const Matrix& factor);

/// first, first + 1, ..., last - 1
std::vector<int> sequence(int first, int last);

}  // namespace beamstep::detail

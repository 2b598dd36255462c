// Weighted cross-products of a sample's standardised columns, and their triangular factors.
// How rows are split depends on the shape alone, so no result depends on the threads.
#pragma once

#include <vector>

#include "problem/sample.hpp"

namespace beamstep::detail {

/// out(i, j) = columns[i]' W columns[j], in both triangles.
void cross_products(const Sample& sample, Span<int> columns, const Monitor& monitor, Matrix& out);

/// out(i, j) = column i' W left[j] for all of the problem's columns, in one pass over the data.
/// `squares`, unless null, gains column i' W column i.
void products_with_all(const Sample& sample, Span<int> left, const Monitor& monitor, Matrix& out,
                       double* squares);

/// Upper triangular R with R'R = Z'WZ, by Householder reflections of the rows.
Matrix orthogonal_factor(const Sample& sample, Span<int> columns, const Monitor& monitor);

struct Factor {
  Matrix upper;
  double growth;  ///< how far cancellation magnified rounding; infinite if Cholesky was given up
};

/// The same by Cholesky, which is several times faster, where its error growth is tolerated.
Factor factor_within(const Sample& sample, Span<int> columns, double tolerated_growth,
                     const Monitor& monitor);

/// It loses at most three digits.
constexpr double usual_growth = 1e3;

inline Matrix triangular_factor(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  return factor_within(sample, columns, usual_growth, monitor).upper;
}

/// The intercept, then `columns`, then the response.
std::vector<int> regression_columns(const Problem& problem, Span<int> columns);

/// The sample as a summary, given the factor of regression_columns() of all of x.
Summary summary_of(const Sample& sample, const Matrix& factor);

/// first, first + 1, ..., last - 1
std::vector<int> sequence(int first, int last);

}  // namespace beamstep::detail

// Upper triangular factors R, with R'R a matrix of cross-products.
#pragma once

#include <vector>

#include "linear/matrix.hpp"
#include "support/monitor.hpp"

namespace beamstep::detail {

/// A column is aliased when its residual norm is below this share of its centred norm.
constexpr double aliasing_tolerance = 1e-7;
/// A column whose centred norm is below this share of its norm is constant but for rounding.
constexpr double constant_tolerance = 1e-13;

/// Turns columns first, ..., last - 1 of the upper triangle from cross-products into their
/// Cholesky factor, the earlier ones being done. Returns the least ratio of a squared pivot to its
/// diagonal entry. A pivot lost to rounding is raised to that rounding; a zero column stays zero.
double cholesky(Matrix& upper, int first, int last);
/// The same for the leading `size` columns, in a call that can be cancelled.
void cholesky(Matrix& upper, int size, const Monitor& monitor);

/// How much cancellation in a Cholesky factor has magnified rounding. errors[j] comes in as the
/// size of the terms behind diagonal entry j, and leaves as that behind squared pivot j, over the
/// squared pivot. Returns the largest of them.
double error_growth(const Matrix& upper, int size, double* errors);

/// values <- R^-T values, and values <- R^-1 values, on the leading `size` columns.
/// A zero pivot gives a zero.
void solve_transposed(const Matrix& upper, int size, double* values);
void solve(const Matrix& upper, int size, double* values);

/// Copies the upper triangle to the lower.
void mirror_upper(Matrix& square);

/// (R'R)^-1 of the leading `size` columns.
Matrix inverse_of_products(const Matrix& upper, int size, const Monitor& monitor);

/// Updates R to the factor of [R; rows] by Householder reflections, and destroys `rows`.
void absorb_rows(Matrix& upper, Matrix& rows, const Monitor& monitor);

/// Whether this column of R, whose column 0 is the intercept, is explained by the earlier ones.
bool is_aliased(const double* column, int position);

/// Removes the aliased columns among the first `checked` of R, whose column 0 is the intercept.
/// The rest close up, still triangular. Returns the positions that the checked survivors had.
std::vector<int> drop_aliased(Matrix& upper, int checked, const Monitor& monitor);

}  // namespace beamstep::detail

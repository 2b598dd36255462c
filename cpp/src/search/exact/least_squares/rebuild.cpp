// Builds a node's matrices from orthogonal projections of the data.
#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"
#include "linear/triangle.hpp"
#include "search/exact/least_squares/node.hpp"

namespace beamstep::detail::exact {
namespace {

// The share by which diagonals are moved. Forming and eliminating k unit columns perturbs their
// products by at most about k^2 / 2 roundings in norm, and usually by about k.
constexpr double margin = 1e-11;
// A column is dependent when the others leave less than this of its squares. It is above
// least_accurate_pivot, so that no pivot of an invertible node loses its digits.
constexpr double least_independence = 2 * least_accurate_pivot;

// The upper triangle of columns' columns.
Matrix products_of(Columns columns, Index rows, const Monitor& monitor) {
  constexpr int panel = 48;
  Matrix upper;
  upper.reshape(columns.size(), columns.size());
  for (int first = 0; first < columns.size(); first += panel) {
    if (first > 0) monitor.check();
    const Columns left = columns.part(first, panel);
    std::fill_n(upper.column(first), left.size() * upper.stride(), 0.0);
    add_products(left, columns.part(0, first + panel), padded(rows), nullptr,
                 {upper.column(first), upper.stride()});
  }
  return upper;
}

void fill(Bordered& to, const Matrix& upper, int size, const Monitor& monitor) {
  to.resize(size);
  for (int j = 0; j < size; ++j) {
    if (j % 64 == 63) monitor.check();
    std::copy_n(upper.column(j), j, to.column(j));
    to.diagonal()[j] = upper(j, j);
  }
}

// Returns the free columns and then the response, each less what the fixed terms explain and
// scaled to norm 1.
Matrix project_free_columns(LeastSquaresNode& node, const LeastSquaresFitter& fitter,
                            const Monitor& monitor) {
  Matrix block;
  std::vector<int> kept;
  const Residual residual = node.project_free(fitter.space(), monitor, block, kept);
  node.perfect = residual.squares <= fitter.likelihood().floor();
  node.unit = std::max(residual.squares, fitter.likelihood().floor());

  kept.push_back(static_cast<int>(block.columns()) - 1);
  Matrix scaled(block.rows(), count_of(kept));
  for (int j = 0; j < count_of(kept); ++j) {
    const double* from = block.column(kept[j]);
    const bool is_response = j == node.columns();
    const double scale =
        is_response && node.perfect ? 0 : 1 / std::sqrt(squares_of(block, kept[j]));
    combine(nullptr, {&from, 1}, &scale, padded(block.rows()), scaled.column(j));
  }
  return scaled;
}

// An upper bound on the largest eigenvalue of a correlation matrix B: trace(B^32)^(1/32).
double largest_eigenvalue(Matrix power, const Monitor& monitor) {
  const auto size = static_cast<int>(power.columns());
  mirror_upper(power);
  for (int squaring = 0; squaring < 4; ++squaring) {
    power = products_of(power.pointers(), size, monitor);
    mirror_upper(power);
  }
  double trace = 0;
  for (int j = 0; j < size; ++j) trace += squares_of(power, j);
  constexpr double rounding = 1e-6;  // far more than four squarings lose
  return std::pow(trace, 1.0 / 32) * (1 + rounding);
}

// With A = (X'X)^-1 and L the largest eigenvalue of its correlations, A <= L diag(A). So X'X is at
// least diag(1 / (L A_jj)).
void set_curvature(LeastSquaresNode& node, Matrix inverse, const Monitor& monitor) {
  const int size = node.columns();
  std::vector<double> scales(size);
  double trace = 0;
  for (int j = 0; j < size; ++j) {
    trace += inverse(j, j);
    scales[j] = 1 / std::sqrt(inverse(j, j));
    for (int i = 0; i <= j; ++i) inverse(i, j) *= scales[i] * scales[j];
  }
  const double root = std::sqrt(largest_eigenvalue(std::move(inverse), monitor));
  node.curvature.assign_zero(size, 2);
  for (int j = 0; j < size; ++j) {
    node.curvature(j, 0) = scales[j] / root;
    node.curvature(j, 1) = root / scales[j];
  }
  // The margin on A moves X'X b away from X'y by at most margin size trace(A), and the bound
  // divides that by a root of the curvature.
  node.mismatch = margin * size * trace * std::sqrt(trace);
}

// Builds `backward` from the bordered products, or else marks the dependent columns.
void invert(LeastSquaresNode& node, Matrix upper, const Monitor& monitor) {
  const int size = node.columns();
  bool any_dependent = false;
  for (int j = 0; j < size; ++j) {
    if (cholesky(upper, j, j + 1) == 0) any_dependent = true;
    if (j % 64 == 63) monitor.check();
  }
  double* rotated = upper.column(size);
  solve_transposed(upper, size, rotated);
  Matrix rows(size, size);  // of R^-1
  for (int j = 0; j < size; ++j) {
    rows(j, j) = 1;
    solve_transposed(upper, size, rows.column(j));
    node.free[j].dependent = !(squares_of(rows, j) * least_independence < 1);
    any_dependent = any_dependent || node.free[j].dependent;
    if (j % 64 == 63) monitor.check();
  }
  if (any_dependent) return;

  Matrix inverse = products_of(rows.pointers(), size, monitor);
  for (int j = 0; j < size; ++j) inverse(j, j) *= 1 + margin;
  fill(node.backward, inverse, size, monitor);
  double rss = node.forward.corner();
  for (int j = 0; j < size; ++j) {
    node.backward.border()[j] = dot(rows.column(j), rotated, padded(size));
    rss -= rotated[j] * rotated[j];
  }
  node.backward.corner() = -rss;
  set_curvature(node, std::move(inverse), monitor);
  node.invertible = true;
}

// Dependent columns still bound a node by their joint RSS and their rank.
void bound_without_inverse(LeastSquaresNode& node, Matrix& block, const Monitor& monitor) {
  constexpr double pure_rounding = 1e-27;  // the squares of a unit column, to a hundred roundings
  int rank = 0;
  for (int j = 0; j < node.columns(); ++j) {
    if (project_out(block, j, block.columns(), pure_rounding, monitor)) ++rank;
  }
  node.least_rss = (squares_of(block, node.columns()) - margin) * node.unit;
  node.most_size = std::min(node.most_size, node.size() + rank);
}

}  // namespace

double cost_of_rebuilding(const LeastSquaresNode& node, const LeastSquaresFitter& fitter) {
  const double free = node.columns();
  const double all = free + node.rank;
  constexpr double allocations = 3e4;
  return allocations + 4 * free * free * free +
         2 * static_cast<double>(fitter.space().rows()) * all * all;
}

bool deserves_bounds(const LeastSquaresNode& node, const LeastSquaresFitter& fitter) {
  if (node.columns() > most_bounded_columns) return false;
  // With as many columns as rows, all of them together fit exactly, which bounds nothing.
  if (node.columns() + node.rank >= fitter.space().rows()) return false;
  // Without bounds, the tree has a node for each way to fill all but two places.
  return node.count_subsets(node.room() - 2) * cost_of_branching(node.columns()) >
         cost_of_rebuilding(node, fitter);
}

void rebuild(LeastSquaresNode& node, const LeastSquaresFitter& fitter, const Monitor& monitor) {
  Matrix block = project_free_columns(node, fitter, monitor);
  const int size = node.columns();
  Matrix products = products_of(block.pointers(), block.rows(), monitor);
  for (int j = 0; j <= size; ++j) products(j, j) -= margin;
  fill(node.forward, products, size, monitor);
  std::copy_n(products.column(size), size, node.forward.border());
  node.forward.corner() = products(size, size);

  node.invertible = false;
  if (!deserves_bounds(node, fitter)) return;
  invert(node, std::move(products), monitor);
  if (!node.invertible) bound_without_inverse(node, block, monitor);
}

}  // namespace beamstep::detail::exact

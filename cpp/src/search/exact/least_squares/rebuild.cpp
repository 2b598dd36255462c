// Builds a node's matrices from orthogonal projections of the data.
#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"
#include "linear/triangle.hpp"
#include "search/exact/least_squares/node.hpp"

namespace beamstep::detail::exact {
namespace {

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
// scaled to norm 1. `norms` gets those that they had.
Matrix project_free_columns(LeastSquaresNode& node, const LeastSquaresFitter& fitter,
                            const Monitor& monitor, std::vector<double>& norms) {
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
    norms.push_back(std::sqrt(squares_of(block, kept[j])));
    const double scale = is_response && node.perfect ? 0 : 1 / norms[j];
    combine(nullptr, {&from, 1}, &scale, padded(block.rows()), scaled.column(j));
  }
  return scaled;
}

// An upper bound on the largest eigenvalue of a positive semidefinite B: trace(B^32)^(1/32).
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

// Fills in n and the anchors. Returns the positions of each whole set's columns.
std::vector<std::vector<int>> find_whole_sets(LeastSquaresNode& node, const ColumnSpace& space,
                                              const Matrix& block, Span<double> norms) {
  node.curvature.assign_zero(node.columns(), 3);
  node.anchors.assign(space.dependent_sets().size(), infinity);
  std::vector<std::vector<int>> sets(node.anchors.size());
  for (int j = 0; j < node.columns(); ++j) {
    if (node.free[j].set >= 0) sets[node.free[j].set].push_back(j);
  }
  std::vector<std::vector<int>> whole;
  for (const std::vector<int>& set : sets) {
    if (count_of(set) < 2 || count_of(set) > most_in_a_bounded_set) continue;
    Matrix sum(block.rows(), 1);
    std::vector<double> n;
    double least = infinity;
    for (const int j : set) {
      const double* column = block.column(j);
      n.push_back(space.multiplier(node.free[j].term) * norms[j]);
      combine(sum.column(), {&column, 1}, &n.back(), padded(block.rows()), sum.column());
      least = std::min(least, std::abs(n.back()));
    }
    // Then the margin covers what a move along n can change an RSS by.
    if (!(std::sqrt(squares_of(sum, 0)) < diagonal_margin * least / 2)) continue;
    for (int i = 0; i < count_of(set); ++i) node.curvature(set[i], 2) = n[i];
    node.anchors[node.free[set[0]].set] = 0;
    whole.push_back(set);
  }
  return whole;
}

// With A = (X'X)^-1 and L the largest eigenvalue of its correlations, A <= L diag(A). So X'X is at
// least diag(1 / (L A_jj)). Any other diagonal serves too, and a whole set of m columns is best
// served by one that gives it back the share 1 / m that choosing a solution took.
void set_curvature(LeastSquaresNode& node, const std::vector<std::vector<int>>& whole,
                   const Monitor& monitor) {
  const int size = node.columns();
  std::vector<double> scales(node.backward.diagonal(), node.backward.diagonal() + size);
  for (const std::vector<int>& set : whole) {
    for (const int j : set) scales[j] *= count_of(set) / (count_of(set) - 1.0);
  }
  Matrix scaled(size, size);
  for (int j = 0; j < size; ++j) {
    scales[j] = 1 / std::sqrt(scales[j]);
    const double* column = node.backward.column(j);
    for (int i = 0; i < j; ++i) scaled(i, j) = column[i] * scales[i] * scales[j];
    scaled(j, j) = node.backward.diagonal()[j] * scales[j] * scales[j];
  }
  const double root = std::sqrt(largest_eigenvalue(std::move(scaled), monitor));
  for (int j = 0; j < size; ++j) {
    node.curvature(j, 0) = scales[j] / root;
    node.curvature(j, 1) = root / scales[j];
  }
}

// Builds `backward` from the bordered products, or else marks the dependent columns. It begins with
// the solution that lacks the last column of each whole set.
void invert(LeastSquaresNode& node, Matrix upper, const std::vector<std::vector<int>>& whole,
            const Monitor& monitor) {
  const int size = node.columns();
  for (const std::vector<int>& set : whole) {
    std::fill_n(upper.column(set.back()), set.back(), 0.0);
    for (int j = set.back() + 1; j <= size; ++j) upper(set.back(), j) = 0;
  }
  bool any_dependent = false;
  for (int j = 0; j < size; ++j) {
    if (cholesky(upper, j, j + 1) == 0) any_dependent = true;
    if (j % 64 == 63) monitor.check();
  }
  double* rotated = upper.column(size);
  solve_transposed(upper, size, rotated);
  Matrix rows(size, size);  // of R^-1
  for (int j = 0; j < size; ++j) rows(j, j) = 1;
  for (const std::vector<int>& set : whole) rows(set.back(), set.back()) = 0;
  std::vector<double> variances(size);  // the most that A_jj can be, whichever the solution
  for (int j = 0; j < size; ++j) {
    solve_transposed(upper, size, rows.column(j));
    variances[j] = squares_of(rows, j);
    if (j % 64 == 63) monitor.check();
  }
  for (const std::vector<int>& set : whole) {
    const auto n = [&](int j) { return std::abs(node.curvature(j, 2)); };
    double longest = 0;
    for (const int j : set) longest = std::max(longest, std::sqrt(variances[j]) / n(j));
    for (const int j : set) variances[j] = std::pow(std::sqrt(variances[j]) + longest * n(j), 2);
  }
  double trace = 0;
  for (int j = 0; j < size; ++j) {
    node.free[j].dependent = !(variances[j] * least_independence < 1);
    any_dependent = any_dependent || node.free[j].dependent;
    trace += variances[j];
  }
  if (any_dependent) return;

  Matrix inverse = products_of(rows.pointers(), size, monitor);
  for (int j = 0; j < size; ++j) inverse(j, j) *= 1 + diagonal_margin;
  fill(node.backward, inverse, size, monitor);
  double rss = node.forward.corner();
  for (int j = 0; j < size; ++j) {
    node.backward.border()[j] = dot(rows.column(j), rotated, padded(size));
    rss -= rotated[j] * rotated[j];
  }
  node.backward.corner() = -rss;
  for (const std::vector<int>& set : whole) node.choose_solution(node.free[set[0]].set, set);
  set_curvature(node, whole, monitor);
  // The margin on A moves X'X b away from X'y by at most margin size trace(A), and the bound
  // divides that by a root of the curvature.
  node.mismatch = diagonal_margin * size * trace * std::sqrt(trace);
  node.most_size = std::min(node.most_size, node.size() + size - count_of(whole));
  node.invertible = true;
}

// Dependent columns still bound a node by their joint RSS and their rank.
void bound_without_inverse(LeastSquaresNode& node, Matrix& block, const Monitor& monitor) {
  constexpr double pure_rounding = 1e-27;  // the squares of a unit column, to a hundred roundings
  int rank = 0;
  for (int j = 0; j < node.columns(); ++j) {
    if (project_out(block, j, block.columns(), pure_rounding, monitor)) ++rank;
  }
  node.least_rss = (squares_of(block, node.columns()) - diagonal_margin) * node.unit;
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
  std::vector<double> norms;
  Matrix block = project_free_columns(node, fitter, monitor, norms);
  const int size = node.columns();
  Matrix products = products_of(block.pointers(), block.rows(), monitor);
  for (int j = 0; j <= size; ++j) products(j, j) -= diagonal_margin;
  fill(node.forward, products, size, monitor);
  std::copy_n(products.column(size), size, node.forward.border());
  node.forward.corner() = products(size, size);

  node.invertible = false;
  if (!deserves_bounds(node, fitter)) return;
  invert(node, std::move(products), find_whole_sets(node, fitter.space(), block, norms), monitor);
  if (!node.invertible) bound_without_inverse(node, block, monitor);
}

}  // namespace beamstep::detail::exact

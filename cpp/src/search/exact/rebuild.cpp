// Builds a branch's matrices from orthogonal projections of the data.
#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"
#include "linear/triangle.hpp"
#include "search/exact/branch.hpp"

namespace beamstep::detail::exact {
namespace {

// The share by which diagonals are moved. Forming and eliminating k unit columns perturbs their
// products by at most about k^2 / 2 roundings in norm, and usually by about k.
constexpr double margin = 1e-11;
// A column is dependent when the others leave less than this of its squares. It is above
// worn_pivot, so that no pivot of an invertible branch wears out.
constexpr double least_independence = 2 * worn_pivot;
// Bounds cost the cube of the columns.
constexpr int most_bounded_columns = 600;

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
// scaled to norm 1. A term's columns are made orthogonal, which finds those that are aliased within
// it and tightens its bounds. Aliased columns leave the branch.
Matrix project_free_columns(Branch& branch, const Fitter& fitter, const Monitor& monitor) {
  std::sort(branch.free.begin(), branch.free.end(), [](const auto& a, const auto& b) {
    return std::pair(a.term, a.column) < std::pair(b.term, b.column);
  });
  std::vector<int> columns;
  for (const Branch::Column& free : branch.free) columns.push_back(free.column);
  Matrix block;
  const Residual residual = fitter.project(branch.fixed, columns, monitor, block);
  // A fixed term that adds no rank spoils every subset.
  if (residual.rank < fitter.starting_rank() + branch.size()) branch.most_size = -1;
  branch.rank = residual.rank;
  branch.perfect = residual.squares <= fitter.likelihood().floor();
  branch.unit = std::max(residual.squares, fitter.likelihood().floor());

  const std::vector<Branch::Column> all = std::exchange(branch.free, {});
  const int first = static_cast<int>(block.columns()) - 1 - count_of(all);
  std::vector<std::pair<Index, double>> kept;  // positions in the block, and their scales
  branch.free_terms = 0;
  for (int j = 0, term_end = 0; j < count_of(all); ++j) {
    while (term_end < count_of(all) && all[term_end].term == all[j].term) ++term_end;
    const double squares = squares_of(block, first + j);
    if (fitter.is_aliased(all[j].column, squares)) continue;
    project_out(block, first + j, first + term_end, 0, monitor);
    if (branch.free.empty() || branch.free.back().term != all[j].term) ++branch.free_terms;
    branch.free.push_back({all[j].column, all[j].term, false});
    kept.emplace_back(first + j, 1 / std::sqrt(squares));
  }
  kept.emplace_back(block.columns() - 1, branch.perfect ? 0 : 1 / std::sqrt(branch.unit));
  branch.most_size = std::min(branch.most_size, branch.size() + branch.free_terms);

  Matrix scaled(block.rows(), count_of(kept));
  for (int j = 0; j < count_of(kept); ++j) {
    const double* from = block.column(kept[j].first);
    combine(nullptr, {&from, 1}, &kept[j].second, padded(block.rows()), scaled.column(j));
  }
  return scaled;
}

// An upper bound on the largest eigenvalue of a correlation matrix B: trace(B^32)^(1/32).
double largest_eigenvalue(Matrix power, const Monitor& monitor) {
  const auto size = static_cast<int>(power.columns());
  const auto mirror = [&] {
    for (int j = 0; j < size; ++j) {
      for (int i = 0; i < j; ++i) power(j, i) = power(i, j);
    }
  };
  mirror();
  for (int squaring = 0; squaring < 4; ++squaring) {
    power = products_of(power.pointers(), size, monitor);
    mirror();
  }
  double trace = 0;
  for (int j = 0; j < size; ++j) trace += squares_of(power, j);
  return std::pow(trace, 1.0 / 32) * (1 + 1e-6);
}

// With A = (X'X)^-1 and L the largest eigenvalue of its correlations, A <= L diag(A). So X'X is at
// least diag(1 / (L A_jj)).
void set_curvature(Branch& branch, Matrix inverse, const Monitor& monitor) {
  const int size = branch.columns();
  std::vector<double> scales(size);
  double trace = 0;
  for (int j = 0; j < size; ++j) {
    trace += inverse(j, j);
    scales[j] = 1 / std::sqrt(inverse(j, j));
    for (int i = 0; i <= j; ++i) inverse(i, j) *= scales[i] * scales[j];
  }
  const double root = std::sqrt(largest_eigenvalue(std::move(inverse), monitor));
  branch.curvature.assign_zero(size, 2);
  for (int j = 0; j < size; ++j) {
    branch.curvature(j, 0) = scales[j] / root;
    branch.curvature(j, 1) = root / scales[j];
  }
  // The margin on A moves X'X b away from X'y by at most margin size trace(A), and the bound
  // divides that by a root of the curvature.
  branch.mismatch = margin * size * trace * std::sqrt(trace);
}

// Builds `backward` from the bordered products, or else marks the dependent columns.
void invert(Branch& branch, Matrix upper, const Monitor& monitor) {
  const int size = branch.columns();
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
    branch.free[j].dependent = !(squares_of(rows, j) * least_independence < 1);
    any_dependent = any_dependent || branch.free[j].dependent;
    if (j % 64 == 63) monitor.check();
  }
  if (any_dependent) return;

  Matrix inverse = products_of(rows.pointers(), size, monitor);
  for (int j = 0; j < size; ++j) inverse(j, j) *= 1 + margin;
  fill(branch.backward, inverse, size, monitor);
  double rss = branch.forward.corner();
  for (int j = 0; j < size; ++j) {
    branch.backward.border()[j] = dot(rows.column(j), rotated, padded(size));
    rss -= rotated[j] * rotated[j];
  }
  branch.backward.corner() = -rss;
  set_curvature(branch, std::move(inverse), monitor);
  branch.invertible = true;
}

// Dependent columns still bound a branch by their joint RSS and their rank.
void bound_without_inverse(Branch& branch, Matrix& block, const Monitor& monitor) {
  constexpr double pure_rounding = 1e-27;
  int rank = 0;
  for (int j = 0; j < branch.columns(); ++j) {
    if (project_out(block, j, block.columns(), pure_rounding, monitor)) ++rank;
  }
  branch.least_rss = (squares_of(block, branch.columns()) - margin) * branch.unit;
  branch.most_size = std::min(branch.most_size, branch.size() + rank);
}

}  // namespace

double cost_of_rebuilding(const Branch& branch, const Fitter& fitter) {
  const double free = branch.columns();
  const double all = free + branch.rank;
  return 3e4 + 4 * free * free * free + 2 * static_cast<double>(fitter.rows()) * all * all;
}

bool deserves_bounds(const Branch& branch, const Fitter& fitter) {
  if (branch.columns() > most_bounded_columns) return false;
  // With as many columns as rows, all of them together fit exactly, which bounds nothing.
  if (branch.columns() + branch.rank >= fitter.rows()) return false;
  // Without bounds, the tree has a branch for each way to fill all but two places.
  double ways = 1;
  double branches = 1;
  for (int taken = 0; taken < std::min(branch.room() - 2, branch.free_terms); ++taken) {
    ways *= (branch.free_terms - taken) / (taken + 1.0);
    branches += ways;
  }
  return branches * cost_of_branching(branch.columns()) > cost_of_rebuilding(branch, fitter);
}

void rebuild(Branch& branch, const Fitter& fitter, const Monitor& monitor) {
  Matrix block = project_free_columns(branch, fitter, monitor);
  const int size = branch.columns();
  Matrix products = products_of(block.pointers(), block.rows(), monitor);
  for (int j = 0; j <= size; ++j) products(j, j) -= margin;
  fill(branch.forward, products, size, monitor);
  std::copy_n(products.column(size), size, branch.forward.border());
  branch.forward.corner() = products(size, size);

  branch.invertible = false;
  if (!deserves_bounds(branch, fitter)) return;
  invert(branch, std::move(products), monitor);
  if (!branch.invertible) bound_without_inverse(branch, block, monitor);
}

}  // namespace beamstep::detail::exact

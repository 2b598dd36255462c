#include "scorers/ridge/full_ridge.hpp"

#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

constexpr int kernel_block_columns = 128;
constexpr const char* without_ridge = "give a max_size, which leaves out ridge on all terms";

// `system` is the upper triangle of a positive definite matrix, then a right-hand side in a last
// column, which becomes the solution.
const double* solve_ridge_system(Matrix& system, int order, const Monitor& monitor) {
  for (int first = 0; first < order; first += 32) {
    monitor.check();
    cholesky(system, first, std::min(first + 32, order));
  }
  solve_transposed(system, order, system.column(order));
  solve(system, order, system.column(order));
  return system.column(order);
}

// Each of the two ways returns columns x penalties coefficients.
Matrix ridge_by_columns(RidgeProblem& ridge, const std::vector<int>& columns,
                        Span<double> penalties, const Monitor& monitor) {
  const int order = count_of(columns);
  ridge.gram().fetch(columns);
  Matrix slopes(order, penalties.size());
  Matrix storage;
  Matrix scratch;
  Matrix system;
  for (int k = 0; k < penalties.size(); ++k) {
    const Residuals at = ridge.start_with(penalties[k], storage);
    ridge.residual_products(ridge.start(), at, columns, scratch, system);
    std::copy_n(solve_ridge_system(system, order, monitor), order, slopes.column(k));
  }
  return slopes;
}

// Columns as residuals on the starting model, whose Cholesky rows are their coordinates in an
// orthonormal basis of it.
class StartProjection {
 public:
  explicit StartProjection(const RidgeProblem& ridge)
      : sample_(ridge.sample()), chain_(ridge.start()) {
    sample_.pack(chain_.pivots, 0, sample_.size(), storage_);
    for (int a = 0; a < count_of(chain_.pivots); ++a) {
      const int pivot = chain_.pivots[a];
      double* values = storage_.column(a);
      project(pivot, values);
      for (Index i = 0; i < sample_.size(); ++i) values[i] /= chain_.rows[a][pivot];
      basis_.push_back(values);
    }
  }

  void pack(Span<int> columns, Matrix& out) {
    sample_.pack(columns, 0, sample_.size(), out);
    for (int j = 0; j < columns.size(); ++j) project(columns[j], out.column(j));
  }

 private:
  void project(int column, double* values) {
    factors_.resize(basis_.size());
    for (std::size_t a = 0; a < basis_.size(); ++a) factors_[a] = -chain_.rows[a][column];
    combine(values, basis_, factors_.data(), padded(sample_.size()), values);
  }

  const Sample& sample_;
  const CholeskyRows& chain_;
  Matrix storage_;
  std::vector<const double*> basis_;
  std::vector<double> factors_;
};

// For columns Z of unit spread, (Z'Z + penalty)^-1 Z'y = Z'(ZZ' + penalty)^-1 y.
Matrix ridge_by_rows(const RidgeProblem& ridge, Span<int> columns, Span<double> penalties,
                     const Monitor& monitor) {
  const auto order = static_cast<int>(ridge.sample().size());
  StartProjection projection(ridge);
  Matrix block;
  Matrix transposed;
  Matrix kernel(order, order + 1);
  for (int first = 0; first < columns.size(); first += kernel_block_columns) {
    monitor.check();
    const Span<int> some = columns.part(first, kernel_block_columns);
    projection.pack(some, block);
    transposed.assign_zero(some.size(), order);
    for (int j = 0; j < some.size(); ++j) {
      const double scale = 1 / std::sqrt(ridge.spread(some[j]));
      for (int i = 0; i < order; ++i) transposed(j, i) = block(i, j) * scale;
    }
    const std::vector<const double*> rows = transposed.pointers();
    add_products(rows, rows, padded(some.size()), nullptr,
                 {kernel.column(), kernel.stride(), true});
  }
  const int response = ridge.response();
  projection.pack({&response, 1}, block);
  std::copy_n(block.column(), order, kernel.column(order));

  Matrix duals(order, penalties.size());
  Matrix system;
  for (int k = 0; k < penalties.size(); ++k) {
    system.assign(kernel);
    for (int i = 0; i < order; ++i) system(i, i) += penalties[k];
    std::copy_n(solve_ridge_system(system, order, monitor), order, duals.column(k));
  }

  Matrix slopes(columns.size(), penalties.size());
  for (int first = 0; first < columns.size(); first += kernel_block_columns) {
    monitor.check();
    projection.pack(columns.part(first, kernel_block_columns), block);
    add_products(duals.pointers(), block.pointers(), padded(order), nullptr,
                 {&slopes(first), slopes.stride()});
  }
  for (int k = 0; k < penalties.size(); ++k) {
    for (int j = 0; j < columns.size(); ++j) slopes(j, k) /= ridge.spread(columns[j]);
  }
  return slopes;
}

}  // namespace

std::vector<RidgeSolution> full_ridge(RidgeProblem& ridge, Span<double> penalties,
                                      const Monitor& monitor) {
  Matrix storage;
  const Residuals at = ridge.start_with(0, storage);
  std::vector<int> columns;
  for (const int term : ridge.terms().candidates()) {
    for (const int column : ridge.terms().columns_of(term)) {
      if (can_enter(at, column)) columns.push_back(column);
    }
  }
  const Index order = std::min<Index>(count_of(columns), ridge.sample().size());
  monitor.require_memory(ridge.gram().bytes() + 2.0 * sizeof(double) * order * order,
                         without_ridge);
  const Matrix slopes = order == count_of(columns)
                            ? ridge_by_columns(ridge, columns, penalties, monitor)
                            : ridge_by_rows(ridge, columns, penalties, monitor);
  std::vector<RidgeSolution> solutions(penalties.size());
  for (int k = 0; k < penalties.size(); ++k) {
    ridge.back_substitute(ridge.start(), columns, slopes.column(k), solutions[k]);
  }
  return solutions;
}

}  // namespace beamstep::detail

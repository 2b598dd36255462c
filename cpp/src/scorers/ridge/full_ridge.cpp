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
  cholesky(system, order, monitor);
  solve_transposed(system, order, system.column(order));
  solve(system, order, system.column(order));
  return system.column(order);
}

// Each of the two ways for least squares returns columns x penalties coefficients.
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

// The columns Z, weighted, projected and of unit spread, as their kernel ZZ'. A ridge's slopes are
// Z'a for some duals a, since (Z'Z + penalty)^-1 Z' = Z'(ZZ' + penalty)^-1.
class Kernel {
 public:
  Kernel(const RidgeProblem& ridge, Span<int> columns, const Monitor& monitor)
      : ridge_(ridge), columns_(columns), monitor_(monitor), projection_(ridge) {}

  int order() const { return static_cast<int>(ridge_.sample().size()); }

  /// The upper triangle of ZZ', and the response's residual in a last column.
  Matrix products() {
    Matrix transposed;
    Matrix kernel(order(), order() + 1);
    for (int first = 0; first < columns_.size(); first += kernel_block_columns) {
      monitor_.check();
      const Span<int> some = columns_.part(first, kernel_block_columns);
      projection_.pack(some, block_);
      transposed.assign_zero(some.size(), order());
      for (int j = 0; j < some.size(); ++j) {
        const double scale = 1 / std::sqrt(ridge_.spread(some[j]));
        for (int i = 0; i < order(); ++i) transposed(j, i) = block_(i, j) * scale;
      }
      const std::vector<const double*> rows = transposed.pointers();
      add_products(rows, rows, padded(some.size()), nullptr,
                   {kernel.column(), kernel.stride(), true});
    }
    const int response = ridge_.response();
    projection_.pack({&response, 1}, block_);
    std::copy_n(block_.column(), order(), kernel.column(order()));
    return kernel;
  }

  /// In the problem's standardised units, a column for each column of duals.
  Matrix slopes(const Matrix& duals) {
    Matrix slopes(columns_.size(), duals.columns());
    for (int first = 0; first < columns_.size(); first += kernel_block_columns) {
      monitor_.check();
      projection_.pack(columns_.part(first, kernel_block_columns), block_);
      add_products(duals.pointers(), block_.pointers(), padded(order()), nullptr,
                   {&slopes(first), slopes.stride()});
    }
    for (int k = 0; k < duals.columns(); ++k) {
      for (int j = 0; j < columns_.size(); ++j) slopes(j, k) /= ridge_.spread(columns_[j]);
    }
    return slopes;
  }

 private:
  const RidgeProblem& ridge_;
  Span<int> columns_;
  const Monitor& monitor_;
  StartProjection projection_;
  Matrix block_;
};

Matrix ridge_by_rows(Kernel kernel, Span<double> penalties, const Monitor& monitor) {
  const int order = kernel.order();
  const Matrix products = kernel.products();
  Matrix duals(order, penalties.size());
  Matrix system;
  for (int k = 0; k < penalties.size(); ++k) {
    system.assign(products);
    for (int i = 0; i < order; ++i) system(i, i) += penalties[k];
    std::copy_n(solve_ridge_system(system, order, monitor), order, duals.column(k));
  }
  return kernel.slopes(duals);
}

// A likelihood's fits, each from the one before. lay_out(penalty, workspace) sets one up.
template <class LayOut>
std::vector<RidgeSolution> follow_path(const RidgeLikelihood& family, Span<double> penalties,
                                       const LayOut& lay_out, const Monitor& monitor) {
  RidgeLikelihood::Workspace workspace;
  RidgeFit fit = family.start();
  Evaluation evaluation;
  std::vector<RidgeSolution> path;
  for (const double penalty : penalties) {
    lay_out(penalty, workspace);
    family.fit(path.empty() ? family.start_evaluation() : evaluation, fit, evaluation, workspace,
               monitor);
    path.push_back({{}, fit.coefficients});
  }
  return path;
}

std::vector<RidgeSolution> path_by_columns(RidgeProblem& ridge, const RidgeLikelihood& family,
                                           const std::vector<int>& columns, Span<double> penalties,
                                           const Monitor& monitor) {
  ridge.gram().fetch(columns);
  std::vector<int> all = ridge.start().pivots;
  append<int>(all, columns);
  const auto lay_out = [&](double penalty, RidgeLikelihood::Workspace& workspace) {
    family.lay_out(all, penalty, workspace);
  };
  std::vector<RidgeSolution> path = follow_path(family, penalties, lay_out, monitor);
  for (RidgeSolution& solution : path) solution.columns.assign(all.begin() + 1, all.end());
  return path;
}

// With ZZ' = R'R, a ridge on the columns of R' has the same fits as one on Z, and the duals R^-1 b.
std::vector<RidgeSolution> path_by_rows(const RidgeProblem& ridge, const RidgeLikelihood& family,
                                        Span<int> columns, Span<double> penalties,
                                        const Monitor& monitor) {
  constexpr double jitter = 1e-9;  // of the mean eigenvalue: the projected kernel is singular
  Kernel kernel(ridge, columns, monitor);
  const int order = kernel.order();
  Matrix upper = kernel.products();
  for (int i = 0; i < order; ++i) upper(i, i) += jitter * columns.size() / order;
  cholesky(upper, order, monitor);

  const Likelihood& likelihood = family.likelihood();
  Matrix features(likelihood.rows(), order);
  for (Index i = 0; i < likelihood.rows(); ++i) {
    const double unweighting = 1 / std::sqrt(likelihood.weights()[i]);
    for (Index j = 0; j <= i; ++j) features(i, j) = upper(j, i) * unweighting;
  }
  RidgeLikelihood::Workspace start;
  family.lay_out(ridge.start().pivots, 0, start);
  const int forced = count_of(start.design);
  append<const double*>(start.design, features.pointers());
  start.upper.assign_zero(forced + order, forced + order);
  add_products(start.design, start.design, likelihood.length(), likelihood.weights(),
               {start.upper.column(), start.upper.stride(), true}, monitor);
  const auto lay_out = [&](double penalty, RidgeLikelihood::Workspace& workspace) {
    workspace.design = start.design;
    workspace.precisions = start.precisions;
    workspace.precisions.resize(forced + order, penalty);
    workspace.upper.assign(start.upper);
  };
  std::vector<RidgeSolution> path = follow_path(family, penalties, lay_out, monitor);

  const Index predictors = likelihood.predictors();
  Matrix duals(order, penalties.size() * predictors);
  for (Index k = 0; k < duals.columns(); ++k) {
    const double* values = &path[k / predictors].values[forced * predictors + k % predictors];
    for (int i = 0; i < order; ++i) duals(i, k) = values[i * predictors];
    solve(upper, order, duals.column(k));
  }
  const Matrix slopes = kernel.slopes(duals);
  RidgeSolution projected;
  for (Index k = 0; k < duals.columns(); ++k) {
    ridge.back_substitute(ridge.start(), columns, slopes.column(k), projected, false);
    RidgeSolution& solution = path[k / predictors];
    if (k % predictors == 0) {
      solution.columns = projected.columns;
      solution.values.resize(forced * predictors);
      solution.values.resize(projected.values.size() * predictors);
    }
    for (int j = 0; j < count_of(projected.values); ++j) {
      solution.values[j * predictors + k % predictors] += projected.values[j];
    }
  }
  return path;
}

}  // namespace

std::vector<RidgeSolution> full_ridge(RidgeProblem& ridge, const RidgeLikelihood* family,
                                      Span<int> terms, Span<double> penalties,
                                      const Monitor& monitor) {
  Matrix storage;
  const Residuals at = ridge.start_with(0, storage);
  std::vector<int> columns;
  for (const int term : terms) {
    for (const int column : ridge.terms().columns_of(term)) {
      if (can_enter(at, column)) columns.push_back(column);
    }
  }
  const Index order = std::min<Index>(count_of(columns), ridge.sample().size());
  const bool by_columns = order == count_of(columns);
  monitor.require_memory(
      ridge.gram().bytes() + (family ? 4.0 : 2.0) * sizeof(double) * order * order, without_ridge);
  if (family) {
    return by_columns ? path_by_columns(ridge, *family, columns, penalties, monitor)
                      : path_by_rows(ridge, *family, columns, penalties, monitor);
  }
  const Matrix slopes = by_columns ? ridge_by_columns(ridge, columns, penalties, monitor)
                                   : ridge_by_rows({ridge, columns, monitor}, penalties, monitor);
  std::vector<RidgeSolution> solutions(penalties.size());
  for (int k = 0; k < penalties.size(); ++k) {
    ridge.back_substitute(ridge.start(), columns, slopes.column(k), solutions[k]);
  }
  return solutions;
}

}  // namespace beamstep::detail

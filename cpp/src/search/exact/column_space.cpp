#include "search/exact/column_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"
#include "linear/simd.hpp"
#include "linear/triangle.hpp"
#include "support/checks.hpp"

namespace beamstep::detail::exact {

double squares_of(const Matrix& block, Index column) {
  return dot(block.column(column), block.column(column), padded(block.rows()));
}

bool project_out(Matrix& block, int column, Index end, double negligible, const Monitor& monitor) {
  const double squares = squares_of(block, column);
  if (squares <= negligible) return false;
  const Index length = padded(block.rows());
  if (length * (end - column) > work_between_checks / 10) monitor.check();
  const double* pivot = block.column(column);
  for (Index later = column + 1; later < end; ++later) {
    double* target = block.column(later);
    const Packet slope = -dot(pivot, target, length) / squares;
    for (Index i = 0; i < length; i += lanes) {
      store(target + i, multiply_add(load(pivot + i), slope, load(target + i)));
    }
  }
  return true;
}

ColumnSpace::ColumnSpace(const Problem& problem, std::vector<int> reachable, Span<int> columns,
                         Matrix reduced, const Monitor& monitor)
    : problem_(problem),
      reachable_(std::move(reachable)),
      position_(problem.columns() + 2),
      reduced_(std::move(reduced)),
      centred_squares_(problem.columns() + 2),
      aliased_below_(problem.columns() + 2) {
  for (int j = 0; j < columns.size(); ++j) position_[columns[j]] = j;
  residuals_.assign(reduced_);
  project_out(residuals_, 0, columns.size(), 0, monitor);
  const double weight = total_weight();
  for (const int index : columns.part(1, columns.size())) {
    const double centred = centred_squares_[index] = squares_of(residuals_, position_[index]);
    const bool varies = centred > std::pow(constant_tolerance * mean(index), 2) * weight;
    aliased_below_[index] = varies ? aliasing_tolerance * aliasing_tolerance * centred : infinity;
  }
  for (const int index : terms().forced_columns()) {
    if (project_out(residuals_, position_[index], columns.size(), aliased_below_[index], monitor)) {
      starting_columns_.push_back(index);
    }
  }
}

double ColumnSpace::total_weight() const { return squares_of(reduced_, 0); }

double ColumnSpace::mean(int index) const {
  return dot(reduced_.column(0), column(index), padded(rows())) / total_weight();
}

Residual ColumnSpace::project(Span<int> held, Span<int> others, const Monitor& monitor,
                              Matrix& block, std::vector<int>* kept) const {
  int width = others.size() + 1;
  for (const int term : held) width += terms().columns_of(term).size();
  block.reshape(rows(), width);
  int next = 0;
  const auto copy = [&](int column) {
    std::copy_n(residuals_.column(position_[column]), padded(rows()), block.column(next++));
  };
  for (const int term : held) {
    for (const int column : terms().columns_of(term)) copy(column);
  }
  for (const int column : others) copy(column);
  copy(problem_.response_column());

  int rank = starting_rank();
  next = 0;
  for (const int term : held) {
    for (const int column : terms().columns_of(term)) {
      if (!project_out(block, next++, width, aliased_below_[column], monitor)) continue;
      ++rank;
      if (kept) kept->push_back(column);
    }
  }
  return {rank, squares_of(block, width - 1)};
}

std::optional<Residual> ColumnSpace::project_model(Span<int> held, const Monitor& monitor,
                                                   Matrix& block, std::vector<int>* kept) const {
  if (!constraints().admits(held)) return std::nullopt;
  const Residual residual = project(held, {}, monitor, block, kept);
  const auto columns = static_cast<int>(block.columns()) - 1;
  if (residual.rank == starting_rank() + columns) return residual;
  for (const int term : held) {
    std::vector<int> others = constraints().without(held, term);
    const int rank = project(others, {}, monitor, block).rank;
    others.push_back(term);
    if (project(others, {}, monitor, block).rank == rank) return std::nullopt;
  }
  return residual;
}

}  // namespace beamstep::detail::exact

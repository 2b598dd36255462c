#include "search/exact/column_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"
#include "linear/simd.hpp"
#include "linear/triangle.hpp"
#include "problem/factor.hpp"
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
      aliased_below_(problem.columns() + 2),
      set_of_term_(terms().count(), -1),
      multipliers_(terms().count()) {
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
  find_dependent_sets(columns.part(0, columns.size() - 1), monitor);
}

bool ColumnSpace::is_interchangeable(int column) const {
  const int term = terms().term_of(column);
  const auto& needs = constraints().prerequisites();
  return terms().columns_of(term).size() == 1 &&
         std::none_of(needs.begin(), needs.end(),
                      [&](const auto& need) { return need.first == term || need.second == term; });
}

// Regresses each aliased column on a basis of the others.
void ColumnSpace::find_dependent_sets(Span<int> columns, const Monitor& monitor) {
  constexpr double rounding = 1e-12;  // of a column's norm: far too little to part two scores
  constexpr double real_share = 1e-4;
  const int size = columns.size();
  // Swapping one term for another could break a limit, and changes the other coefficients.
  if (constraints().has_limits() || constraints().has_signs()) return;
  if (rows() <= size || size > most_bounded_columns) return;
  const auto factor_of = [&](const std::vector<int>& order) {
    Matrix block(rows(), size);
    for (int j = 0; j < size; ++j) std::copy_n(reduced_.column(order[j]), rows(), block.column(j));
    Matrix upper(size, size);
    absorb_rows(upper, block, monitor);
    return upper;
  };
  bool is_singular = false;
  for (int j = 1; j < size; ++j) {
    is_singular = is_singular || reduced_(j + 1, j) != 0 ||
                  is_aliased(columns[j], reduced_(j, j) * reduced_(j, j));
  }
  if (!is_singular) return;

  Matrix upper = factor_of(sequence(0, size));
  std::vector<int> order = drop_aliased(upper, size, monitor);
  const int rank = count_of(order);
  for (int j = 0; j < size; ++j) {
    if (!holds(Span<int>(order).part(0, rank), j)) order.push_back(j);
  }
  upper = factor_of(order);
  const int first_candidate = 1 + count_of(terms().forced_columns());
  for (int j = rank; j < size; ++j) {
    const int aliased = columns[order[j]];
    if (order[j] < first_candidate || aliased_below_[aliased] == infinity) continue;
    const double norm = std::sqrt(centred_squares_[aliased]);
    double* slopes = upper.column(j);
    bool is_plain = is_interchangeable(aliased) &&
                    std::all_of(slopes + rank, slopes + j + 1,
                                [&](double rest) { return std::abs(rest) < rounding * norm; });
    solve(upper, rank, slopes);
    std::vector<int> set{terms().term_of(aliased)};
    std::vector<double> multipliers{-1};
    for (int i = 0; i < rank; ++i) {
      if (order[i] < first_candidate) continue;
      const int column = columns[order[i]];
      const double share = std::abs(slopes[i]) * std::sqrt(centred_squares_[column]) / norm;
      if (share < rounding) continue;
      set.push_back(terms().term_of(column));
      multipliers.push_back(slopes[i]);
      is_plain =
          is_plain && share > real_share && is_interchangeable(column) && set_of(set.back()) < 0;
    }
    if (!is_plain) continue;
    for (int i = 0; i < count_of(set); ++i) {
      set_of_term_[set[i]] = count_of(dependent_sets_);
      multipliers_[set[i]] = multipliers[i];
    }
    std::sort(set.begin(), set.end());
    dependent_sets_.push_back(std::move(set));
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
    append<int>(others, constraints().companions(others, term));  // those that it needs in a cycle
    const int rank = project(others, {}, monitor, block).rank;
    others.push_back(term);
    if (project(others, {}, monitor, block).rank == rank) return std::nullopt;
  }
  return residual;
}

}  // namespace beamstep::detail::exact

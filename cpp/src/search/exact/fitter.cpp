#include "search/exact/fitter.hpp"

#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "linear/simd.hpp"
#include "linear/triangle.hpp"
#include "problem/factor.hpp"
#include "scorers/gaussian/regression.hpp"

namespace beamstep::detail::exact {

double squares_of(const Matrix& block, Index column) {
  return dot(block.column(column), block.column(column), padded(block.rows()));
}

bool project_out(Matrix& block, int column, Index end, double negligible, const Monitor& monitor) {
  const double squares = squares_of(block, column);
  if (squares <= negligible) return false;
  const Index length = padded(block.rows());
  if (length * (end - column) > 10'000) monitor.check();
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

Fitter::Fitter(const Sample& sample, const Scoring& scoring, const Monitor& monitor)
    : problem_(sample.problem()), reachable_(constraints().reachable(terms())) {
  if (sample.distinct_rows() < 2) throw StartFailure("there are fewer than two distinct rows");
  read(sample, monitor);
  project_starting_model(monitor);
  const Penalty any_size(scoring, likelihood_.dimensions(), count_of(terms().candidates()));
  for (int size = 0; size <= count_of(reachable_); ++size) {
    penalties_.push_back(any_size.for_size(size));
  }
  if (penalty(0, starting_rank_) == infinity) {
    throw StartFailure("the starting model has no valid fit: there are too few rows for it");
  }
}

void Fitter::read(const Sample& sample, const Monitor& monitor) {
  const std::vector<int> columns = regression_columns(problem_, terms().model_columns(reachable_));
  const int size = count_of(columns);
  position_.resize(problem_.columns() + 2);
  for (int j = 0; j < size; ++j) position_[columns[j]] = j;
  const auto rows = static_cast<double>(std::min<Index>(sample.size(), size));
  monitor.require_memory(3 * sizeof(double) * rows * size, "use fewer columns");
  if (sample.size() > size) {
    reduced_ = triangular_factor(sample, columns, monitor);
  } else {
    sample.pack(columns, 0, sample.size(), reduced_);
  }

  residuals_.assign(reduced_);
  project_out(residuals_, 0, size, 0, monitor);
  const double weight = squares_of(reduced_, 0);
  const auto mean_of = [&](int j) {
    return dot(reduced_.column(0), reduced_.column(j), padded(reduced_.rows())) / weight;
  };
  likelihood_ =
      GaussianProfile(sample, weight, mean_of(size - 1), squares_of(residuals_, size - 1));
  aliased_below_.resize(problem_.columns());
  for (int j = 1; j < size - 1; ++j) {
    const double centred = squares_of(residuals_, j);
    const bool varies = centred > std::pow(constant_tolerance * mean_of(j), 2) * weight;
    aliased_below_[columns[j]] =
        varies ? aliasing_tolerance * aliasing_tolerance * centred : infinity;
  }
}

void Fitter::project_starting_model(const Monitor& monitor) {
  for (const int column : terms().forced_columns()) {
    if (project_out(residuals_, position_[column], residuals_.columns(), aliased_below_[column],
                    monitor)) {
      ++starting_rank_;
    }
  }
}

Residual Fitter::project(Span<int> held, Span<int> others, const Monitor& monitor,
                         Matrix& block) const {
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

  int rank = starting_rank_;
  next = 0;
  for (const int term : held) {
    for (const int column : terms().columns_of(term)) {
      if (project_out(block, next++, width, aliased_below_[column], monitor)) ++rank;
    }
  }
  return {rank, squares_of(block, width - 1)};
}

std::optional<Residual> Fitter::fit(Span<int> held, const Monitor& monitor, Matrix& block) const {
  if (!constraints().admits(held)) return std::nullopt;
  const Residual residual = project(held, {}, monitor, block);
  const auto columns = static_cast<int>(block.columns()) - 1;
  if (residual.rank == starting_rank_ + columns) return residual;
  for (const int term : held) {
    std::vector<int> others = constraints().without(held, term);
    const int rank = project(others, {}, monitor, block).rank;
    others.push_back(term);
    if (project(others, {}, monitor, block).rank == rank) return std::nullopt;
  }
  return residual;
}

Model Fitter::describe(const std::vector<int>& held, Residual residual) const {
  Model model;
  model.terms = held;
  model.deviance = likelihood_.deviance(residual.squares);
  model.score = score(count_of(held), residual);
  model.perfect = residual.squares <= likelihood_.floor();
  penalties_[0].describe(residual.rank, likelihood_.minus_two_log_likelihood(residual.squares),
                         model);
  return model;
}

Coefficients Fitter::coefficients(Span<int> held, const Monitor& monitor) const {
  const std::vector<int> all = terms().model_columns(held);
  const std::vector<int> columns = regression_columns(problem_, all);
  const int size = count_of(columns);
  Matrix block(rows(), size);
  for (int j = 0; j < size; ++j) {
    std::copy_n(reduced_.column(position_[columns[j]]), rows(), block.column(j));
  }
  Matrix upper(size, size);
  absorb_rows(upper, block, monitor);
  const Regression regression(std::move(upper), all, monitor);
  return problem_.original_units(all, regression.columns(), regression.solution().data(), 1);
}

}  // namespace beamstep::detail::exact

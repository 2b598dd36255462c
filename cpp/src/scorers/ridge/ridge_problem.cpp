#include "scorers/ridge/ridge_problem.hpp"

#include <algorithm>

#include "linear/products.hpp"

namespace beamstep::detail {

RidgeProblem::RidgeProblem(const Sample& sample, const Plan& plan, const Monitor& monitor)
    : sample_(sample), gram_(sample.problem(), monitor) {
  gram_.begin(sample, plan);
  const std::vector<int>& forced = terms().forced_columns();
  rows_.reshape(gram_.length(), count_of(forced) + 1);
  residuals_.reshape(gram_.length(), 3);
  const Residuals at = Residuals::in(residuals_, 0);
  start_residuals(gram_, response(), at);
  const auto enter = [&](int column) {
    eliminate(gram_, column, response(), at, at, rows_.column(count_of(start_.rows)), start_);
  };

  const int intercept = sample.problem().intercept_column();
  enter(intercept);
  spreads_.assign(at.variance, at.variance + response() + 1);
  const double weight = gram_(intercept, intercept);
  const bool is_least_squares = sample.problem().family().is_least_squares();
  if (is_least_squares) {
    likelihood_ =
        GaussianProfile(sample, weight, gram_(intercept, response()) / weight, spread(response()));
  }

  for (const int column : forced) {
    monitor.check();
    if (can_enter(at, column)) enter(column);
  }
  // With its ridge, a column that adds nothing would enter at no cost.
  const bool perfect =
      is_least_squares && at.variance[response()] <= rounding_margin * at.magnitude[response()];
  for (int column = 0; column < response(); ++column) {
    if (perfect || !can_enter(at, column)) at.mark_explained(column);
  }
}

Residuals RidgeProblem::start_with(double penalty, Matrix& storage) const {
  storage.assign(residuals_);
  const Residuals at = Residuals::in(storage, 0);
  for (int column = 0; column < response(); ++column) {
    at.variance[column] += penalty * spread(column);
  }
  return at;
}

void RidgeProblem::residual_products(const CholeskyRows& chain, const Residuals& at,
                                     Span<int> columns, Matrix& scratch, Matrix& out) const {
  const int width = columns.size();
  const int depth = count_of(chain.rows);
  scratch.assign_zero(depth, width);
  for (int a = 0; a < depth; ++a) {
    for (int j = 0; j < width; ++j) scratch(a, j) = chain.rows[a][columns[j]];
  }
  out.assign_zero(width + 1, width + 1);
  const std::vector<const double*> entries = scratch.pointers();
  add_products(entries, entries, padded(depth), nullptr, {out.column(), out.stride(), true});
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < j; ++i) out(i, j) = gram_(columns[j], columns[i]) - out(i, j);
    out(j, j) = at.variance[columns[j]];
    out(j, width) = at.covariance[columns[j]];
  }
  out(width, width) = at.variance[response()];
}

void RidgeProblem::back_substitute(const CholeskyRows& chain, Span<int> others,
                                   const double* other_values, RidgeSolution& out,
                                   bool with_response) const {
  const int depth = count_of(chain.pivots);
  out.columns.assign(chain.pivots.begin() + 1, chain.pivots.end());
  append(out.columns, others);
  out.values.resize(depth);
  append<double>(out.values, {other_values, others.size()});
  for (int a = depth - 1; a >= 0; --a) {
    const double* row = chain.rows[a];
    double value = with_response ? row[response()] : 0;
    // The latest coefficient comes last, so that the rest of the sum need not wait for it.
    for (int later = count_of(out.columns); later > a; --later) {
      value -= row[out.columns[later - 1]] * out.values[later];
    }
    out.values[a] = value / row[chain.pivots[a]];
  }
}

}  // namespace beamstep::detail

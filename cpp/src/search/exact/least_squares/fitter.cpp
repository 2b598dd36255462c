#include "search/exact/least_squares/fitter.hpp"

#include <algorithm>
#include <utility>

#include "linear/triangle.hpp"
#include "problem/factor.hpp"
#include "scorers/gaussian/regression.hpp"

namespace beamstep::detail::exact {
namespace {

ColumnSpace space_with_response(const Sample& sample, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  std::vector<int> reachable = problem.constraints().reachable(problem.terms());
  const std::vector<int> columns =
      regression_columns(problem, problem.terms().model_columns(reachable));
  const int size = count_of(columns);
  const auto rows = static_cast<double>(std::min<Index>(sample.size(), size));
  monitor.require_memory(3 * sizeof(double) * rows * size, "use fewer columns");
  Matrix reduced;
  if (sample.size() > size) {
    reduced = triangular_factor(sample, columns, monitor);
  } else {
    sample.pack(columns, 0, sample.size(), reduced);
  }
  return {problem, std::move(reachable), columns, std::move(reduced), monitor};
}

}  // namespace

LeastSquaresFitter::LeastSquaresFitter(const Sample& sample, const Monitor& monitor)
    : problem_(sample.problem()),
      space_(space_with_response(sample, monitor)),
      likelihood_(sample, space_.total_weight(), space_.mean(problem_.response_column()),
                  space_.centred_squares(problem_.response_column())) {}

std::optional<Fit> LeastSquaresFitter::fit(Span<int> held, const Monitor& monitor,
                                           Matrix& block) const {
  const std::optional<Residual> residual = space_.project_model(held, monitor, block);
  if (!residual) return std::nullopt;
  return fit_with(*residual);
}

Fit LeastSquaresFitter::fit_with(Residual residual) const {
  return {residual.rank, likelihood_.deviance(residual.squares),
          likelihood_.minus_two_log_likelihood(residual.squares),
          residual.squares <= likelihood_.floor()};
}

Coefficients LeastSquaresFitter::coefficients(Span<int> held, const Monitor& monitor) const {
  const std::vector<int> all = space_.terms().model_columns(held);
  const std::vector<int> columns = regression_columns(problem_, all);
  const int size = count_of(columns);
  Matrix block(space_.rows(), size);
  for (int j = 0; j < size; ++j) {
    std::copy_n(space_.column(columns[j]), space_.rows(), block.column(j));
  }
  Matrix upper(size, size);
  absorb_rows(upper, block, monitor);
  const Regression regression(std::move(upper), all, monitor);
  return problem_.original_units(all, regression.columns(), regression.solution().data(), 1);
}

}  // namespace beamstep::detail::exact

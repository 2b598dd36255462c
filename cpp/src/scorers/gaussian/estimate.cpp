#include "scorers/estimate.hpp"

#include "problem/factor.hpp"
#include "scorers/gaussian/profile.hpp"
#include "scorers/gaussian/refinement.hpp"

namespace beamstep::detail {

Estimate estimate_least_squares(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  // Refinement repairs a Cholesky solution that kept ten digits, but needs the rows. It is left out
  // where hardly a digit was lost, unless it costs next to nothing.
  constexpr double repairable_growth = 1e6;
  constexpr double one_digit = 10;
  constexpr double four_digits = 1e4;
  constexpr Index few_values = 10'000;
  const bool has_rows = !sample.is_summary();
  Factor factor = factor_within(sample, regression_columns(problem, columns),
                                has_rows ? repairable_growth : usual_growth, monitor);
  const double harmless = sample.size() * columns.size() <= few_values ? one_digit : four_digits;
  const int rounds =
      !has_rows || factor.growth <= harmless ? 0 : (factor.growth < infinity ? 1 : 3);
  const Regression regression(std::move(factor.upper), columns, monitor);
  const int rank = regression.rank();
  const GaussianProfile likelihood(sample, regression.factor(), rank + 1);

  Estimate estimate;
  estimate.columns = regression.columns();
  estimate.values = regression.solution();
  estimate.coefficients = problem.original_units({columns.begin(), columns.end()}, estimate.columns,
                                                 estimate.values.data(), 1);
  const double squares = rounds == 0
                             ? regression.squares()
                             : refine(sample, regression, rounds, estimate.coefficients, monitor);
  estimate.dimensions = likelihood.dimensions();
  estimate.minus_two_log_likelihood = likelihood.minus_two_log_likelihood(squares);
  estimate.deviance = likelihood.deviance(squares);
  estimate.perfect = squares <= likelihood.floor();
  const double spare = sample.observations() - rank;
  estimate.dispersion = spare > 0 ? estimate.deviance / spare : not_a_number;
  const double scale = problem.scales()[problem.response_column()];
  estimate.covariance = inverse_of_products(regression.factor(), rank, monitor);
  for (int j = 0; j < rank; ++j) {
    for (int i = 0; i < rank; ++i) estimate.covariance(i, j) *= estimate.dispersion * scale * scale;
  }
  return estimate;
}

}  // namespace beamstep::detail

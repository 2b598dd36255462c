#include "fitting/estimate.hpp"

#include "gaussian/likelihood.hpp"
#include "gaussian/regression.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {

Estimate estimate_least_squares(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  const Regression regression(
      triangular_factor(sample, regression_columns(problem, columns), monitor), columns, monitor);
  const int rank = regression.rank();
  const GaussianLikelihood likelihood(sample, regression.factor(), rank + 1);

  Estimate estimate;
  estimate.columns = regression.columns();
  estimate.values = regression.solution();
  estimate.dimensions = likelihood.dimensions();
  estimate.minus_two_log_likelihood = likelihood.minus_two_log_likelihood(regression.squares());
  estimate.deviance = likelihood.deviance(regression.squares());
  estimate.perfect = regression.squares() <= likelihood.floor();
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

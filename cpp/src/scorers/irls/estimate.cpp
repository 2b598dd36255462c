#include "scorers/estimate.hpp"

#include <Eigen/Core>
#include <optional>
#include <utility>

#include "linear/triangle.hpp"
#include "resampling/random.hpp"
#include "scorers/irls/basis.hpp"
#include "scorers/irls/design.hpp"
#include "scorers/irls/penalised_fit.hpp"
#include "scorers/irls/restarts.hpp"

namespace beamstep::detail {
namespace {

// Below this, a covariance from the columns as they are would keep fewer than 12 digits.
constexpr double least_direct_pivot_ratio = 1e-4;

// covariance <- T covariance T', for the map T from the basis to the columns.
void map_covariance(const Basis& basis, Matrix& covariance, const Monitor& monitor) {
  const Index size = covariance.rows();
  for (int side = 0; side < 2; ++side) {
    Matrix mapped(size, size);
    for (Index j = 0; j < size; ++j) {
      monitor.check();
      const std::vector<double> values =
          basis.to_columns({covariance.column(j), covariance.column(j) + size});
      for (Index i = 0; i < size; ++i) mapped(j, i) = values[i];
    }
    covariance = std::move(mapped);
  }
}

// From the slopes' covariance V and drift to those of Design::completed(). The intercepts follow
// the slopes by a matrix J, so they have the covariance J V with them, and J V J' more of their
// own.
void add_thresholds(const Design& design, const std::vector<double>& slopes,
                    const Matrix& covariance, Estimate& estimate, const Monitor& monitor) {
  const Thresholds& thresholds = *design.likelihood().thresholds();
  const Index count = thresholds.count();
  const Index columns = count_of(slopes);
  const Index size = count * (columns + 1);
  monitor.require_memory(3.0 * sizeof(double) * static_cast<double>(size * size),
                         "use fewer columns or classes");
  const Evaluation at = design.evaluate(estimate.columns, slopes);
  Eigen::MatrixXd follow(count, columns);
  for (Index j = 0; j < columns; ++j) {
    const std::vector<double> shifts = thresholds.shifts(at, design.column(estimate.columns[j]));
    for (Index k = 0; k < count; ++k) follow(k, j) = -shifts[k];
  }
  const Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>> known(
      covariance.column(), columns, columns, Eigen::OuterStride<>(covariance.stride()));
  const Eigen::MatrixXd across = follow.lazyProduct(known);
  const Matrix own = thresholds.covariance(at);
  Matrix& out = estimate.covariance;
  out.assign_zero(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) {
      if (j < count) {
        out(i, j) = own(i, j) + across.row(i).dot(follow.row(j));
      } else {
        out(i, j) = i < count ? across(i, j / count - 1) : known(i / count - 1, j / count - 1);
      }
      out(j, i) = out(i, j);
    }
  }
  if (estimate.drift.empty()) return;
  const std::vector<double> drift = std::exchange(estimate.drift, std::vector<double>(count));
  for (Index j = 0; j < columns; ++j) {
    for (Index k = 0; k < count; ++k) estimate.drift[k] += follow(k, j) * drift[j];
    estimate.drift.insert(estimate.drift.end(), count, drift[j]);
  }
}

// On tall data, a fit to one row in 16 saves most of the passes over all of them.
std::optional<Estimate> pilot_fit(const Sample& sample, const std::vector<int>& columns,
                                  Index unknowns, const Monitor& monitor) {
  constexpr Index thinning = 16;
  if (sample.size() < thinning * std::max<Index>(1000, 40 * unknowns)) return std::nullopt;
  std::vector<Index> rows;
  Random random(0);
  for (Index i = 0; i + thinning <= sample.size(); i += thinning) {
    rows.push_back(sample.row(i + random.below(thinning)));
  }
  try {
    Estimate pilot =
        estimate_by_newton(Sample(sample.problem(), std::move(rows), {}), columns, monitor);
    if (!pilot.perfect && pilot.drift.empty() && count_of(pilot.values) == unknowns) return pilot;
  } catch (const std::invalid_argument&) {
    return std::nullopt;  // rare events may all be missing from the few rows
  }
  return std::nullopt;
}

}  // namespace

Estimate estimate_by_newton(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  Design design;
  design.assign(sample, columns, columns.size(), monitor);
  const Likelihood& likelihood = design.likelihood();
  Estimate estimate;
  for (const int j : columns) {
    if (design.max_norm(j) > 0) estimate.columns.push_back(j);
  }
  Newton newton;
  newton.use(likelihood, monitor);
  std::vector<const double*> pointers;
  design.pointers(estimate.columns, pointers);
  std::vector<double> coefficients = design.starting_coefficients(count_of(estimate.columns));

  // The columns serve as they are unless they prove to be nearly dependent, or the start poor.
  const Index unknowns = Index{count_of(estimate.columns) + 1} * likelihood.reported_predictors();
  if (const auto pilot = pilot_fit(sample, estimate.columns, unknowns, monitor)) {
    coefficients = design.stripped(pilot->values);
  }
  const auto polish = [&](Columns on, double least_pivot_ratio) {
    std::optional<Newton::Polished> found = newton.polish(on, coefficients, 1, least_pivot_ratio);
    if (!found || !find_lower_minimum(likelihood, newton, on, found->solution, coefficients)) {
      return found;
    }
    return newton.polish(on, coefficients, found->solution.dispersion, least_pivot_ratio);
  };
  std::optional<Newton::Polished> polished = polish(pointers, least_direct_pivot_ratio);
  std::optional<Basis> basis;
  if (!polished || polished->solution.outcome == Outcome::failed) {
    basis.emplace(likelihood, design.with_intercept(estimate.columns), monitor);
    std::vector<int> kept;
    for (const int position : basis->kept()) {
      if (position > 0) kept.push_back(estimate.columns[position - 1]);
    }
    estimate.columns = kept;
    coefficients = basis->from_columns(design.starting_coefficients(count_of(kept)));
    polished = polish(basis->design(), 0);
  }
  // The basis can itself prevent convergence: see IrlsScorer::fit_orthogonally.
  if (!polished || polished->solution.outcome == Outcome::failed) {
    basis.reset();
    design.pointers(estimate.columns, pointers);
    coefficients = design.starting_coefficients(count_of(estimate.columns));
    polished = polish(pointers, 0);
  }
  require(polished && polished->solution.outcome != Outcome::failed,
          "the fit did not converge; look for extreme values in x, the weights or the offset");

  const int size = count_of(coefficients);
  Matrix covariance = inverse_of_products(polished->information.upper, size, monitor);
  estimate.drift = polished->drift;
  if (basis) {
    coefficients = basis->to_columns(coefficients);
    if (!estimate.drift.empty()) estimate.drift = basis->to_columns(estimate.drift);
    map_covariance(*basis, covariance, monitor);
  }
  estimate.values = design.completed(estimate.columns, coefficients);
  estimate.coefficients =
      sample.problem().original_units({columns.begin(), columns.end()}, estimate.columns,
                                      estimate.values.data(), likelihood.reported_predictors());
  if (likelihood.thresholds()) {
    add_thresholds(design, coefficients, covariance, estimate, monitor);
  } else {
    const int added = count_of(estimate.values) - size;
    if (!estimate.drift.empty()) estimate.drift.insert(estimate.drift.begin(), added, 0.0);
    estimate.covariance.assign_zero(size + added, size + added);
    for (int j = 0; j < size; ++j) {
      std::copy_n(covariance.column(j), size, estimate.covariance.column(j + added) + added);
    }
  }
  estimate.dimensions = likelihood.dimensions();
  estimate.deviance = 2 * polished->solution.loss * likelihood.deviance_unit();
  estimate.minus_two_log_likelihood =
      likelihood.minus_two_log_likelihood(2 * polished->solution.loss);
  estimate.dispersion = polished->solution.dispersion;
  estimate.perfect = polished->solution.outcome == Outcome::separated;
  if (estimate.perfect || !estimate.drift.empty()) {
    std::vector<double> shrunk;
    PenalisedFit().shrink(design, estimate.columns, shrunk, monitor);
    estimate.coefficients.shrunk =
        design.original_units(estimate.coefficients.columns, estimate.columns, shrunk).values;
  }
  return estimate;
}

}  // namespace beamstep::detail

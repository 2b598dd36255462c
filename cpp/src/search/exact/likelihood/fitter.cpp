#include "search/exact/likelihood/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/triangle.hpp"
#include "problem/factor.hpp"
#include "scorers/estimate.hpp"
#include "scorers/irls/basis.hpp"
#include "scorers/irls/restarts.hpp"

namespace beamstep::detail::exact {
namespace {

// Fills the design, and returns the space of its weighted columns, on the rows that carry
// information.
ColumnSpace read_design(const Sample& sample, Design& design, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  std::vector<int> reachable = problem.constraints().reachable(problem.terms());
  const std::vector<int> used = problem.terms().model_columns(reachable);
  design.assign(
      sample, used,
      std::min<Index>(count_of(used), std::min<Index>(sample.size(), most_bounded_columns)),
      monitor);
  const Likelihood& likelihood = design.likelihood();
  const std::vector<const double*> columns = design.with_intercept(used);
  const int size = count_of(columns) + 1;
  const auto rows = static_cast<double>(std::min<Index>(likelihood.rows(), size));
  monitor.require_memory(3 * sizeof(double) * rows * size, "use fewer columns");

  Matrix reduced;
  if (likelihood.rows() > size) {
    reduced.assign_zero(size, size);
    const Matrix upper = weighted_factor(likelihood, columns, monitor);
    for (int j = 0; j + 1 < size; ++j) std::copy_n(upper.column(j), j + 1, reduced.column(j));
  } else {
    reduced.assign_zero(likelihood.rows(), size);
    for (int j = 0; j + 1 < size; ++j) {
      for (Index i = 0; i < likelihood.rows(); ++i) {
        reduced(i, j) = columns[j][i] * std::sqrt(likelihood.weights()[i]);
      }
    }
  }
  return {problem, std::move(reachable), regression_columns(problem, used), std::move(reduced),
          monitor};
}

}  // namespace

LikelihoodFitter::LikelihoodFitter(const Sample& sample, const Monitor& monitor)
    : sample_(sample),
      space_(read_design(sample, design_, monitor)),
      start_{space_.starting_columns(), likelihood().starting_intercepts()} {
  Workspace workspace;
  Iterate optimum = start_;
  const Solution solution = minimise(optimum, infinity, workspace, monitor);
  if (solution.outcome == Outcome::failed) {
    throw StartFailure("the starting model has no valid fit: it did not converge");
  }
  // Far out along a separating direction is a worse start than none.
  if (solution.outcome == Outcome::separated || solution.drifts) return;
  start_ = std::move(optimum);
  starting_loss_ = solution.loss;
}

void LikelihoodFitter::linearise(Iterate& iterate, Workspace& workspace,
                                 const Monitor& monitor) const {
  workspace.newton.use(likelihood(), monitor);
  design_.pointers(iterate.columns, workspace.design);
  iterate.coefficients.resize(workspace.design.size() * likelihood().predictors());
  workspace.point.evaluation.dispersion = {iterate.dispersion};
  workspace.newton.locate(workspace.design, iterate.coefficients, workspace.point);
  workspace.newton.linearise(workspace.design, workspace.point.evaluation, workspace.equations);
}

Solution LikelihoodFitter::minimise(Iterate& iterate, double ceiling, Workspace& workspace,
                                    const Monitor& monitor) const {
  const auto restart = [&] {
    iterate.coefficients = start_.coefficients;
    iterate.dispersion = start_.dispersion;
    linearise(iterate, workspace, monitor);
  };
  const auto descend = [&] {
    return workspace.newton.minimise(workspace.design, workspace.point, workspace.equations,
                                     iterate.coefficients, ceiling);
  };
  linearise(iterate, workspace, monitor);
  // A guess that is far worse than no effects at all would take long to come back from.
  const auto is_usable = [&] { return iterate.is_conditioned || workspace.equations.is_sound(); };
  if (!is_usable() || !(workspace.point.evaluation.loss <= 2 * starting_loss_)) {
    restart();
  }
  Solution solution{Outcome::failed, infinity};
  if (is_usable()) solution = descend();
  if (solution.outcome == Outcome::failed) {
    solution = minimise_orthogonally(iterate, {}, workspace, monitor);
    if (solution.outcome == Outcome::failed)
      solution = minimise_forwards(iterate, workspace, monitor);
  } else if (solution.outcome != Outcome::exceeds) {
    find_lower_minimum(likelihood(), workspace.newton, workspace.design, solution,
                       iterate.coefficients);
  }
  // The basis can itself prevent convergence: see IrlsScorer::fit_orthogonally.
  if (solution.outcome == Outcome::failed) {
    restart();
    if (workspace.equations.is_sound()) solution = descend();
  }
  // A drift that never settles has a loss all the same, which fit() accepts.
  if (solution.outcome == Outcome::failed) {
    restart();
    const auto polished =
        workspace.equations.is_sound()
            ? workspace.newton.polish(workspace.design, iterate.coefficients, iterate.dispersion, 0)
            : std::nullopt;
    if (polished) solution = polished->solution;
    solution.drifts = polished && !polished->drift.empty();
  }
  if (solution.outcome == Outcome::converged) iterate.dispersion = solution.dispersion;
  return solution;
}

// Far out along a separating direction, a fit may converge only from the optimum of one column
// fewer, as in a forward search. Each of the last few columns has its turn to enter last.
Solution LikelihoodFitter::minimise_forwards(Iterate& iterate, Workspace& workspace,
                                             const Monitor& monitor) const {
  constexpr int most_orders = 3;
  const int first = count_of(start_.columns);
  const int columns = count_of(iterate.columns);
  const int width = likelihood().predictors();
  for (int last = columns - 1; last >= std::max(first, columns - most_orders); --last) {
    std::vector<int> order = iterate.columns;
    std::rotate(order.begin() + last, order.begin() + last + 1, order.end());
    Iterate grown = start_;
    Solution solution{Outcome::failed, infinity};
    for (int next = first; next < columns; ++next) {
      grown.columns.push_back(order[next]);
      solution = minimise_orthogonally(grown, grown.coefficients, workspace, monitor);
      if (solution.outcome == Outcome::failed) break;
    }
    if (solution.outcome == Outcome::failed) continue;
    const auto end = grown.coefficients.end();
    std::rotate(end - Index{columns - last} * width, end - width, end);
    iterate.coefficients = std::move(grown.coefficients);
    return solution;
  }
  return {Outcome::failed, infinity};
}

Solution LikelihoodFitter::minimise_orthogonally(Iterate& iterate, std::vector<double> from,
                                                 Workspace& workspace,
                                                 const Monitor& monitor) const {
  const int columns = count_of(iterate.columns);
  const Basis basis(likelihood(), design_.with_intercept(iterate.columns), monitor);
  workspace.work += 2.0 * static_cast<double>(likelihood().rows()) * columns * columns;
  if (count_of(basis.kept()) <= columns) return {Outcome::failed, infinity};
  const std::vector<double> no_effects = design_.starting_coefficients(columns);
  if (from.empty()) from = no_effects;
  from.resize(no_effects.size());
  std::vector<double> coefficients = basis.from_columns(from);
  Solution solution = workspace.newton.minimise_from(basis.design(), coefficients, {});
  find_lower_minimum(likelihood(), workspace.newton, basis.design(), solution, coefficients);
  iterate.coefficients = basis.to_columns(coefficients);
  return solution;
}

double LikelihoodFitter::shrink(Iterate& iterate, Workspace& workspace,
                                const Monitor& monitor) const {
  constexpr double typical_steps = 5;
  workspace.work += typical_steps * cost_of_newton_step(likelihood(), count_of(iterate.columns));
  return workspace.penalised.shrink(design_, iterate.columns, iterate.coefficients, monitor);
}

std::optional<Iterate> LikelihoodFitter::begin(Span<int> held, Workspace& workspace,
                                               const Monitor& monitor) const {
  Iterate iterate = start_;
  if (!space_.project_model(held, monitor, workspace.block, &iterate.columns)) return std::nullopt;
  return iterate;
}

Coefficients LikelihoodFitter::coefficients(Span<int> held, const Iterate& optimum, bool unbounded,
                                            const Monitor& monitor) const {
  std::vector<int> all = space_.terms().model_columns(held);
  // The search stopped at the first proof of separation, and has no shrunk fit.
  if (unbounded) return estimate_by_newton(sample_, all, monitor).coefficients;
  return design_.original_units(std::move(all), optimum.columns, optimum.coefficients);
}

Coefficients LikelihoodFitter::coefficients(Span<int> held, const Monitor& monitor) const {
  Workspace workspace;
  Iterate iterate = begin(held, workspace, monitor).value_or(start_);
  const Solution solution = minimise(iterate, infinity, workspace, monitor);
  return coefficients(held, iterate, solution.outcome == Outcome::separated || solution.drifts,
                      monitor);
}

}  // namespace beamstep::detail::exact

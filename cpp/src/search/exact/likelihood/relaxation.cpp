#include "search/exact/likelihood/relaxation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/products.hpp"

namespace beamstep::detail::exact {
namespace {

// Two fits of one model agree on its loss to well within this, even where they have no maximum.
constexpr double loss_rounding = 1e-6;

}  // namespace

LikelihoodRelaxation::LikelihoodRelaxation(const Fitter& fitter, Incumbents& incumbents,
                                           const Monitor& monitor)
    : Relaxation(fitter.space(), incumbents, monitor,
                 [&likelihood = fitter.likelihood()](double value) {
                   return likelihood.deviance_at(value) / 2 + loss_rounding;
                 }),
      fitter_(fitter),
      terms_(fitter.space().terms()) {}

void LikelihoodRelaxation::count_work() {
  work_ += workspace_.newton.take_work() + std::exchange(workspace_.work, 0);
}

Solution LikelihoodRelaxation::minimise(Iterate& iterate, double ceiling) {
  const Solution solution = fitter_.minimise(iterate, ceiling, workspace_, monitor_);
  count_work();
  return solution;
}

double LikelihoodRelaxation::cost_of_proving(int columns) const {
  return overhead_of_a_step + cost_of_evaluating(likelihood(), columns) / 2;
}

void LikelihoodRelaxation::offer_model(const std::vector<int>& terms) {
  monitor_.check();
  last_was_perfect_ = false;
  std::optional<Iterate> iterate = fitter_.begin(terms, workspace_, monitor_);
  work_ += cost_of_projecting(workspace_.block);
  if (!iterate) return;
  const int rank = 1 + count_of(iterate->columns);
  const double ceiling = limits_(count_of(terms), rank);
  if (ceiling < 0) return;
  const Solution solution = minimise(*iterate, ceiling);
  if (solution.outcome == Outcome::failed || solution.loss > ceiling) return;

  Fit fit{rank, 2 * solution.loss * likelihood().deviance_unit(),
          likelihood().minus_two_log_likelihood(2 * solution.loss)};
  fit.perfect = last_was_perfect_ = solution.outcome == Outcome::separated;
  fit.unbounded = fit.perfect || solution.drifts;
  if (fit.perfect) {
    if (incumbents_.goal().scoring.separation == Separation::exclude) return;
    Iterate shrunk{iterate->columns, likelihood().starting_intercepts()};
    fit.shrunk_loss = static_cast<float>(fitter_.shrink(shrunk, workspace_, monitor_));
    count_work();
  }
  const Constraints& constraints = fitter_.space().constraints();
  if (constraints.is_signed(terms) &&
      !constraints.signs_hold(fitter_.coefficients(terms, *iterate, fit.unbounded, monitor_))) {
    return;
  }
  incumbents_.offer(terms, fit);
}

void LikelihoodRelaxation::take_bound(Node& node, const Solution& solution) const {
  node.is_fitted = solution.outcome != Outcome::exceeds;
  if (solution.outcome == Outcome::failed) return;
  node.least_loss =
      std::max(node.least_loss, safe_bound(likelihood(), solution.loss, 0) - loss_rounding);
}

double LikelihoodRelaxation::highest_limit(const Node& node, int least_size) {
  double highest = -infinity;
  for (int size = least_size; size <= node.most_size; ++size) {
    highest = std::max(highest, limit(node, size));
  }
  return highest;
}

// Tries to prove that all the terms together have a loss above the ceiling.
void LikelihoodRelaxation::raise_bound(Node& node, double ceiling) {
  node.least_loss = std::max(node.least_loss, node.quadratic.prove(ceiling, buffers_));
  work_ += cost_of_proving(count_of(node.quadratic.basis()));
  if (node.least_loss > ceiling) return;
  const double before = work_;
  node.quadratic.copy_to(iterate_);
  take_bound(node, minimise(iterate_, ceiling));
  if (likelihood().bound()) fallback_work_ += work_ - before;
}

bool LikelihoodRelaxation::narrow(Node& node) {
  work_ += overhead_of_a_step + node.columns() * (node.columns() + node.rank);
  terms_.count_columns(node, node.independent);
  const auto trim = [&] {
    return node.trim_sizes([&](int size) { return node.least_loss > limit(node, size); });
  };
  if (!trim()) return false;
  if (!node.quadratic || node.is_fitted) return true;
  // A proof is worth its cost if it ends the node, or leaves only single terms to try.
  const double guess = node.quadratic.value();
  const double for_several = highest_limit(node, std::max(node.least_size, node.size() + 2));
  const double for_any = std::max(for_several, limit(node, node.least_size));
  if (guess > for_any) {
    raise_bound(node, for_any);
  } else if (node.room() > 1 && guess > for_several) {
    raise_bound(node, for_several);
  }
  return trim();
}

void LikelihoodRelaxation::fix_last(Node& parent, Node& child) {
  child.fix_last_of(parent);
  child.work_before = work_;
  child.fallback_before = fallback_work_;
  std::vector<int>& columns = child.fixed_fit.columns;
  if (child.independent) {
    for (int j = child.columns(); j < parent.columns(); ++j)
      columns.push_back(parent.free[j].column);
    return;
  }
  columns = fitter_.start().columns;
  child.rank = fitter_.space().project(child.fixed, {}, monitor_, workspace_.block, &columns).rank;
  work_ += cost_of_projecting(workspace_.block);
  if (child.rank == parent.rank) child.most_size = -1;
}

int LikelihoodRelaxation::strongest_term(Node& node) {
  const int width = likelihood().predictors();
  values_.clear();
  if (node.quadratic) {
    node.quadratic.costs_of_dropping(node, values_, buffers_);
    for (int j = 0; j < node.columns(); ++j) {
      if (node.free[j].dependent) values_[j] = infinity;
    }
    return terms_.largest(node, values_.data());
  }
  // Without the cost of dropping a column, take the gain from fixing it.
  if (node.gains.empty()) {
    node.gains.resize(fitter_.space().columns());
    if (node.perfect) {
      shrink(node);
      const double* slope =
          node.shrunk_fit.coefficients.data() + (likelihood().has_intercept() ? width : 0);
      for (const int column : node.shrunk_fit.columns) {
        for (int k = 0; k < width; ++k, ++slope) {
          node.gains[column] += *slope * *slope * fitter_.space().centred_squares(column);
        }
      }
    } else {
      screen(node);
      const Matrix& residual = workspace_.point.evaluation.residual;
      for (int j = 0; j < node.columns(); ++j) {
        double& gain = node.gains[node.free[j].column];
        if (width == 1)
          gain = screen_.is_sound(j) ? screen_.decrement(j) - metric_.equations->decrement : 0;
        for (int k = 0; width > 1 && k < width; ++k) {
          const double slope = dot(candidates_[j], residual.column(k), likelihood().length());
          gain += slope * slope / fitter_.space().centred_squares(node.free[j].column);
        }
      }
    }
  }
  // Nearly dependent columns go first, since bounds begin once they are decided.
  for (const Subsets::Column& free : node.free)
    values_.push_back(free.dependent ? infinity : node.gains[free.column]);
  return terms_.largest(node, values_.data());
}

// Fits all the terms under the ridge prior, from the last such fit.
void LikelihoodRelaxation::shrink(Node& node) {
  if (node.is_shrunk) return;
  const int width = likelihood().predictors();
  const int intercepts = likelihood().has_intercept() ? width : 0;
  const Iterate last = std::move(node.shrunk_fit);
  // Even aliased columns share the prior's burden, so the bound must have them.
  std::vector<int> terms = node.fixed;
  for (const Subsets::Column& free : node.free) terms.push_back(free.term);
  std::sort(terms.begin(), terms.end());
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  Iterate& fit = node.shrunk_fit = {{}, likelihood().starting_intercepts()};
  if (!last.coefficients.empty())
    std::copy_n(last.coefficients.begin(), intercepts, fit.coefficients.begin());
  for (const int column : fitter_.space().terms().model_columns(terms)) {
    if (fitter_.design().max_norm(column) == 0) continue;
    fit.columns.push_back(column);
    const auto found = std::find(last.columns.begin(), last.columns.end(), column);
    for (int k = 0; k < width; ++k) {
      fit.coefficients.push_back(
          found == last.columns.end()
              ? 0
              : last.coefficients[intercepts + (found - last.columns.begin()) * width + k]);
    }
  }
  node.least_shrunk_loss = fitter_.shrink(fit, workspace_, monitor_) - loss_rounding;
  node.is_shrunk = true;
  count_work();
}

Fit LikelihoodRelaxation::perfect_fit(Node& node, int size) {
  // The ridge matters only once nothing but a perfect fit will do.
  if (limit(node, size) < 2 * loss_rounding) shrink(node);
  Fit fit{terms_.least_rank(node, size), 0, likelihood().minus_two_log_likelihood(0), true};
  fit.shrunk_loss = static_cast<float>(node.least_shrunk_loss);
  return fit;
}

double LikelihoodRelaxation::least_score(Node& node) {
  if (node.quadratic)
    node.least_loss = std::max(node.least_loss, node.quadratic.prove(node.least_loss, buffers_));
  terms_.count_columns(node, node.independent);
  double penalty = infinity;
  for (int size = node.least_size; size <= node.most_size; ++size) {
    penalty = std::min(penalty, incumbents_.penalty(size, terms_.least_rank(node, size)));
  }
  return likelihood().minus_two_log_likelihood(2 * node.least_loss) + penalty;
}

}  // namespace beamstep::detail::exact

#include "search/exact/likelihood/relaxation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/triangle.hpp"
#include "scorers/irls/basis.hpp"

namespace beamstep::detail::exact {
namespace {

// A node is rebuilt once its subtree has taken this many times what that costs: in all, with a
// quadratic and without one, or in the proofs that the quadratic failed to give.
constexpr double rebuild_ratio_with_quadratic = 20;
constexpr double rebuild_ratio_without_quadratic = 1;
constexpr double rebuild_ratio_of_fallback = 0.7;
// Screening all single terms at once costs as much as branching on about this many.
constexpr int singles_worth_screening = 6;
// Two fits of one model agree on its loss to well within this, even where they have no maximum.
constexpr double loss_rounding = 1e-6;
// A column is spare if the others leave less than this of its squares, which is rounding alone.
constexpr double spare_below = 1e-22;

}  // namespace

void LikelihoodNode::move_last(int term) {
  last_width = 0;
  for (int position = columns() - 1; position >= 0; --position) {
    if (free[position].term == term) std::swap(free[position], free[columns() - ++last_width]);
  }
}

void LikelihoodNode::drop_last(const Monitor& monitor, double& work) {
  for (int j = columns() - last_width; j < columns() && quadratic; ++j) {
    const double size = count_of(quadratic.basis()) * quadratic.expansion()->predictors();
    if (quadratic.drop(free[j].column, monitor)) work += 2 * size * size * size;
  }
  is_fitted = is_shrunk = false;
  forget_last_term();
}

void LikelihoodNode::fix_last_of(LikelihoodNode& parent) {
  inherit(parent);
  fixed_fit = parent.fixed_fit;
  independent = parent.independent;
  least_loss = parent.least_loss;
  quadratic.assign(parent.quadratic);
  is_fitted = parent.is_fitted;
  gains.clear();
  shrunk_fit = parent.shrunk_fit;
  least_shrunk_loss = parent.least_shrunk_loss;
  is_shrunk = parent.is_shrunk;
  rebuilding_cost = parent.rebuilding_cost;
}

LikelihoodRelaxation::LikelihoodRelaxation(const Fitter& fitter, Incumbents& incumbents,
                                           const Monitor& monitor)
    : Relaxation(fitter.space(), incumbents, monitor,
                 [&likelihood = fitter.likelihood()](double value) {
                   return (value - likelihood.minus_two_log_likelihood(0)) / 2 + loss_rounding;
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

  Fit fit{rank, 2 * solution.loss, likelihood().minus_two_log_likelihood(2 * solution.loss)};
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

// Those that remain then lead the block, less what the fixed terms explain.
void LikelihoodRelaxation::drop_aliased_columns(Node& node) {
  Matrix& block = workspace_.block;
  std::vector<int> kept;
  node.project_free(fitter_.space(), monitor_, block, kept);
  for (int j = 0; j < count_of(kept); ++j) {
    if (kept[j] > j) std::copy_n(block.column(kept[j]), padded(block.rows()), block.column(j));
  }
}

// Splits the free columns, which lead the block. Returns false if one is nearly, but not quite, a
// combination of others: then no fit of them all can be trusted to bound the subsets.
bool LikelihoodRelaxation::find_basis(Node& node, std::vector<int>& basis,
                                      std::vector<int>& spare) {
  const ColumnSpace& space = fitter_.space();
  Matrix& block = workspace_.block;
  work_ += cost_of_projecting(block);
  for (int j = 0; j < node.columns(); ++j) {
    const int column = node.free[j].column;
    const double squares = squares_of(block, j);
    if (!space.is_aliased(column, squares)) {
      project_out(block, j, node.columns(), 0, monitor_);
      basis.push_back(column);
    } else if (squares <= spare_below * space.centred_squares(column)) {
      spare.push_back(column);
    } else {
      node.free[j].dependent = true;
    }
  }
  node.most_size = std::min(node.most_size, node.size() + node.columns() - count_of(spare));
  node.independent = count_of(basis) == node.columns();
  return count_of(basis) + count_of(spare) == node.columns();
}

bool LikelihoodRelaxation::deserves_bounds(const Node& node) const {
  const int all = node.rank + node.columns();
  if (node.perfect || all * likelihood().predictors() > most_bounded_columns) return false;
  // With as many columns as rows, all of them together fit exactly, which bounds nothing.
  if (all >= likelihood().rows()) return false;
  constexpr double typical_steps = 4;
  return node.count_subsets(node.room()) * cost_of_proving(node.rank + 1) >
         typical_steps * cost_of_newton_step(likelihood(), all);
}

void LikelihoodRelaxation::rebuild(Node& node) {
  const double before = work_;
  if (node.size() == 0) node.fixed_fit = fitter_.start();
  Iterate all = node.fixed_fit;
  std::vector<int> basis;
  std::vector<int> spare;
  const bool was_independent = node.independent;
  if (!was_independent) drop_aliased_columns(node);
  bool is_bounded = deserves_bounds(node);
  if (was_independent) {
    for (const Subsets::Column& free : node.free) basis.push_back(free.column);
  } else if (is_bounded) {
    is_bounded = find_basis(node, basis, spare);
  }
  append<int>(all.columns, basis);
  // With spare columns the basis may have changed.
  if (node.quadratic && was_independent) node.quadratic.copy_to(all);
  node.quadratic.clear();

  if (is_bounded) {
    const Solution solution = minimise(all, infinity);
    take_bound(node, solution);
    if (solution.outcome == Outcome::converged) {
      auto expansion = std::make_shared<Expansion>(fitter_, all, spare, workspace_.newton);
      const int independent = expansion->slots() - count_of(spare);
      node.quadratic.assign(std::move(expansion), independent, monitor_);
      count_work();
      work_ += 2 * std::pow(count_of(all.coefficients), 3);
    }
  }
  work_ += overhead_of_a_step;
  node.rebuilding_cost = work_ - before;
  node.work_before = work_;
  node.fallback_before = fallback_work_;
}

bool LikelihoodRelaxation::is_due_for_rebuilding(const Node& node) const {
  const double ratio =
      node.quadratic ? rebuild_ratio_with_quadratic : rebuild_ratio_without_quadratic;
  if (node.is_fitted && !node.quadratic) return false;
  return (work_ - node.work_before > ratio * node.rebuilding_cost ||
          fallback_work_ - node.fallback_before >
              rebuild_ratio_of_fallback * node.rebuilding_cost) &&
         deserves_bounds(node);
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
  node.least_loss = std::max(node.least_loss, node.quadratic.prove(buffers_));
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

// Moves the fixed terms' coefficients to the minimum of the expansion. Returns infinity if their
// loss is proven to lie above the ceiling, and otherwise a guess at it: NaN if there is none.
double LikelihoodRelaxation::guess_fixed(Node& node, double ceiling) {
  if (!node.quadratic) return not_a_number;
  const Expansion& expansion = *node.quadratic.expansion();
  if (factored_ != node.quadratic.expansion()) {
    factored_ = node.quadratic.expansion();
    factored_slots_.clear();
    const int unknowns = expansion.slots() * expansion.predictors();
    factor_.assign_zero(unknowns, unknowns);
  }
  slots_.assign(likelihood().has_intercept() ? 1 : 0, 0);
  for (const int column : node.fixed_fit.columns) slots_.push_back(expansion.slot_of(column));
  const auto same =
      std::mismatch(slots_.begin(), slots_.end(), factored_slots_.begin(), factored_slots_.end());
  const double pivot_ratio =
      std::min(node.quadratic.pivot_ratio(),
               expansion.factor(slots_, static_cast<int>(same.first - slots_.begin()), factor_));
  factored_slots_ = slots_;
  if (!(pivot_ratio > least_sound_pivot_ratio)) {
    factored_slots_.clear();
    return not_a_number;
  }
  std::vector<double>& coefficients = node.fixed_fit.coefficients;
  const double guess = expansion.minimise(slots_, factor_, coefficients);
  node.fixed_fit.dispersion = expansion.dispersion();
  work_ += overhead_of_a_step + 10.0 * count_of(coefficients) * count_of(coefficients);
  if (guess <= ceiling) return guess;
  work_ += cost_of_proving(count_of(slots_));
  const double bound = expansion.prove(slots_, coefficients.data(), guess, pivot_ratio, buffers_);
  return bound > ceiling ? infinity : guess;
}

// Whether the iterate's least loss may be within the ceiling.
bool LikelihoodRelaxation::may_reach(Iterate& iterate, double ceiling) {
  const Solution solution = minimise(iterate, ceiling);
  return solution.outcome == Outcome::failed || solution.loss <= ceiling;
}

void LikelihoodRelaxation::offer_fixed(Node& node) {
  const double ceiling = limits_(node.size(), node.rank);
  if (node.least_loss > ceiling) return;
  const double guess = guess_fixed(node, ceiling);
  if (guess == infinity) return;
  if (!(guess <= ceiling) && !node.perfect) {
    const double before = work_;
    const bool is_wanted = may_reach(node.fixed_fit, ceiling);
    if (node.quadratic && likelihood().bound()) fallback_work_ += work_ - before;
    if (!is_wanted) return;
  }
  offer(node, {});
  if (!last_was_perfect_) return;
  node.perfect = true;
  node.quadratic.clear();
  if (incumbents_.goal().scoring.separation == Separation::exclude) node.most_size = -1;
}

// Takes the first Newton step of each free column, from the fixed terms.
void LikelihoodRelaxation::screen(Node& node) {
  const Design& design = fitter_.design();
  fitter_.linearise(node.fixed_fit, workspace_, monitor_);
  // The steps that remain to the fixed terms' own optimum would loosen every bound.
  constexpr double near_optimum = 0.5;
  if (!(workspace_.equations.decrement < near_optimum)) {
    minimise(node.fixed_fit, infinity);
    fitter_.linearise(node.fixed_fit, workspace_, monitor_);
  }
  candidates_.clear();
  max_norms_.clear();
  for (const Subsets::Column& free : node.free) {
    candidates_.push_back(design.column(free.column));
    max_norms_.push_back(design.max_norm(free.column));
  }
  if (likelihood().has_intercept()) max_norms_.push_back(1);
  for (const int column : node.fixed_fit.columns) max_norms_.push_back(design.max_norm(column));
  if (likelihood().predictors() == 1) {
    metric_.design = workspace_.design;
    metric_.max_norms = Span<double>(max_norms_).part(node.columns(), node.rank);
    metric_.choose(likelihood(), workspace_.newton, workspace_.point.evaluation,
                   workspace_.equations);
    screen_.solve(likelihood(), metric_, candidates_, max_norms_, monitor_);
  }
  count_work();
  work_ += node.columns() * cost_of_proving(node.rank) / 2;
}

bool LikelihoodRelaxation::offer_all(Node& node) {
  if (node.room() > 1 || node.perfect || node.has_wide_terms() || likelihood().predictors() > 1 ||
      !likelihood().bound()) {
    return false;
  }
  const auto ceiling = [&] { return limits_(node.size() + 1, node.rank + 1); };
  if (node.quadratic) {
    // Branching ends once the terms dropped have cost more than the slack.
    node.quadratic.costs_of_dropping(costs_);
    double dearest = 0;
    for (const Subsets::Column& free : node.free) {
      dearest = std::max(dearest, costs_[node.quadratic.expansion()->slot_of(free.column)]);
    }
    if (node.free_terms < singles_worth_screening ||
        2 * (ceiling() - node.quadratic.value()) < singles_worth_screening * dearest) {
      return false;
    }
  }
  screen(node);
  const double loss = workspace_.point.evaluation.loss;
  std::vector<std::pair<double, int>> open;  // minus the decrement, and a position
  for (int j = 0; j < node.columns(); ++j) {
    const auto rules_out = [&](double gain) {
      return safe_bound(likelihood(), loss, gain) > ceiling();
    };
    if (screen_.is_sound(j) && rules_out(screen_.decrement(j) / 2)) {
      if (rules_out(screen_.rough_gain(likelihood(), j))) continue;
      work_ += cost_of_proving(node.rank + 1);
      if (rules_out(screen_.close_gain(likelihood(), metric_, j, candidates_[j]))) continue;
    }
    open.emplace_back(screen_.is_sound(j) ? -screen_.decrement(j) : infinity, j);
  }
  std::sort(open.begin(), open.end());
  for (const auto& [promise, j] : open) {
    iterate_ = node.fixed_fit;
    iterate_.columns.push_back(node.free[j].column);
    if (promise == infinity || may_reach(iterate_, ceiling())) offer(node, {node.free[j].term});
  }
  return true;
}

int LikelihoodRelaxation::strongest_term(Node& node) {
  const int width = likelihood().predictors();
  values_.clear();
  if (node.quadratic) {
    node.quadratic.costs_of_dropping(costs_);
    const Expansion& expansion = *node.quadratic.expansion();
    for (const Subsets::Column& free : node.free)
      values_.push_back(costs_[expansion.slot_of(free.column)]);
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
  if (node.quadratic) node.least_loss = std::max(node.least_loss, node.quadratic.prove(buffers_));
  terms_.count_columns(node, node.independent);
  double penalty = infinity;
  for (int size = node.least_size; size <= node.most_size; ++size) {
    penalty = std::min(penalty, incumbents_.penalty(size, terms_.least_rank(node, size)));
  }
  return likelihood().minus_two_log_likelihood(2 * node.least_loss) + penalty;
}

}  // namespace beamstep::detail::exact

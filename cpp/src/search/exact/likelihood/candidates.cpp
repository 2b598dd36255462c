// Rules out single models without fitting them: a node's fixed terms, and those with one more.
#include <algorithm>
#include <cmath>
#include <utility>

#include "search/exact/likelihood/relaxation.hpp"

namespace beamstep::detail::exact {
namespace {

// Screening all single terms at once costs as much as branching on about this many.
constexpr int singles_worth_screening = 6;

}  // namespace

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
  if (!(pivot_ratio > least_useful_pivot_ratio)) {
    factored_slots_.clear();
    return not_a_number;
  }
  const double guess = expansion.minimise(slots_, factor_, values_);
  work_ += overhead_of_a_step + 10.0 * count_of(values_) * count_of(values_);
  if (expansion.distance_at(guess) > Expansion::farthest_guess) return not_a_number;
  std::vector<double>& coefficients = node.fixed_fit.coefficients = values_;
  node.fixed_fit.dispersion = expansion.dispersion();
  if (guess <= ceiling) return guess;
  work_ += cost_of_proving(count_of(slots_));
  const double bound =
      expansion.prove(slots_, coefficients.data(), guess, pivot_ratio, ceiling, buffers_);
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
  if (!(guess <= ceiling) && !node.perfect && !may_reach(node.fixed_fit, ceiling)) return;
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
    node.quadratic.costs_of_dropping(node, values_, buffers_);
    const double dearest = *std::max_element(values_.begin(), values_.end());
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
      if (rules_out(screen_.rough_gain(likelihood(), metric_, j))) continue;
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

}  // namespace beamstep::detail::exact

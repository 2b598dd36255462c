// Fits all of a node's terms, and expands the loss about that fit.
#include <algorithm>
#include <cmath>
#include <utility>

#include "search/exact/likelihood/relaxation.hpp"

namespace beamstep::detail::exact {
namespace {

// A node is rebuilt once its subtree has taken this many times what that costs: in all, where the
// quadratic is a fair guide and where it is not, or in the proofs that the quadratic failed to
// give.
constexpr double rebuild_ratio_when_guided = 20;
constexpr double rebuild_ratio_unguided = 1;
constexpr double rebuild_ratio_of_fallback = 0.7;
// A column is spare if the others leave less than this of its squares, which is rounding alone.
constexpr double spare_below = 1e-22;

}  // namespace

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
      auto expansion =
          std::make_shared<Expansion>(fitter_, all, solution.drifts, spare, workspace_.newton);
      const int independent = expansion->slots() - count_of(spare);
      node.quadratic.assign(std::move(expansion), independent, monitor_);
      for (int j = 0; solution.drifts && node.quadratic && j < node.columns(); ++j) {
        const int column = node.free[j].column;
        node.free[j].dependent =
            node.quadratic.is_flat(column, fitter_.space().centred_squares(column));
      }
      count_work();
      work_ += 2 * std::pow(count_of(all.coefficients), 3);
    }
  }
  work_ += overhead_of_a_step;
  node.rebuilding_cost = work_ - before;
  node.work_before = work_;
  node.is_rebuilt = true;
  node.fallback_before = fallback_work_;
}

// Whether the quadratic is a fair guess at the loss of the subsets that matter.
bool LikelihoodRelaxation::is_guided(const Node& node) {
  return node.quadratic && node.quadratic.expansion()->distance_at(
                               highest_limit(node, node.least_size)) < Expansion::farthest_guess;
}

bool LikelihoodRelaxation::is_due_for_rebuilding(const Node& node) {
  const double ratio = is_guided(node) ? rebuild_ratio_when_guided : rebuild_ratio_unguided;
  if (node.is_fitted && node.is_rebuilt) return false;
  return (work_ - node.work_before > ratio * node.rebuilding_cost ||
          fallback_work_ - node.fallback_before >
              rebuild_ratio_of_fallback * node.rebuilding_cost) &&
         deserves_bounds(node);
}

}  // namespace beamstep::detail::exact

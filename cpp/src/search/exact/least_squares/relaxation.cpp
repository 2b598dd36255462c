#include "search/exact/least_squares/relaxation.hpp"
#include "linear/simd.hpp"

#include <algorithm>
#include <cmath>

namespace beamstep::detail::exact {
namespace {

// A node is rebuilt, for tighter bounds, once its subtree has taken this many times what that
// costs. With anchors it waits longer, since only the sets that are still whole keep theirs.
constexpr double rebuild_ratio_with_anchors = 400;
constexpr double rebuild_ratio_with_inverse = 40;
constexpr double rebuild_ratio_without = 1;
// Two orthogonal factorisations of a nearly aliased subset agree to this share of its RSS.
constexpr double relative_rounding = 1e-9;

double most_rss_at(const GaussianProfile& likelihood, double minus_two_log_likelihood) {
  const double squares = likelihood.squares_at(minus_two_log_likelihood) * (1 + relative_rounding);
  // No RSS counts as less than the floor, whose root is also the rounding in a residual's norm.
  const double norm = std::sqrt(squares) + std::sqrt(likelihood.floor());
  return squares < likelihood.floor() ? -infinity : norm * norm;
}

}  // namespace

LeastSquaresRelaxation::LeastSquaresRelaxation(const Fitter& fitter, Incumbents& incumbents,
                                               const Monitor& monitor)
    : Relaxation(fitter.space(), incumbents, monitor,
                 [&fitter](double value) { return most_rss_at(fitter.likelihood(), value); }),
      fitter_(fitter),
      bounds_(fitter.space()) {}

void LeastSquaresRelaxation::offer_model(const std::vector<int>& terms) {
  monitor_.check();
  const std::optional<Fit> fit = fitter_.fit(terms, monitor_, block_);
  work_ += cost_of_projecting(block_);
  if (!fit) return;
  const Constraints& constraints = fitter_.space().constraints();
  if (constraints.is_signed(terms)) {
    work_ += 4 * cost_of_projecting(block_);
    if (!constraints.signs_hold(fitter_.coefficients(terms, monitor_))) return;
  }
  incumbents_.offer(terms, *fit);
}

double LeastSquaresRelaxation::least_score(Node& node) {
  double least = infinity;
  int size = node.least_size;
  for (const double squares : bounds_.by_size(node)) {
    least = std::min(least, fitter_.likelihood().minus_two_log_likelihood(squares) +
                                incumbents_.penalty(size, bounds_.least_rank(node, size)));
    ++size;
  }
  return least;
}

void LeastSquaresRelaxation::rebuild(Node& node) {
  exact::rebuild(node, fitter_, monitor_);
  work_ += cost_of_rebuilding(node, fitter_);
  node.work_before = work_;
}

bool LeastSquaresRelaxation::is_due_for_rebuilding(const Node& node) const {
  const bool has_anchors = std::any_of(node.anchors.begin(), node.anchors.end(),
                                       [](double anchor) { return anchor < infinity; });
  const double with_inverse = has_anchors ? rebuild_ratio_with_anchors : rebuild_ratio_with_inverse;
  const double ratio = node.invertible ? with_inverse : rebuild_ratio_without;
  return work_ - node.work_before > ratio * cost_of_rebuilding(node, fitter_) &&
         deserves_bounds(node, fitter_);
}

// The strong bounds begin once the dependent columns are decided, so those go before all but the
// clearly needed terms. But k sets of them split a node up to 4^k ways, each with a rebuild, and
// where few more terms fit it is quicker to do without.
int LeastSquaresRelaxation::strongest_term(Node& node) {
  constexpr double clearly_needed = 12;  // a chi-square
  if (node.invertible) return bounds_.strongest_term(node, 0);
  const auto dependent = static_cast<double>(std::count_if(
      node.free.begin(), node.free.end(), [](const auto& column) { return column.dependent; }));
  const bool pays =
      dependent > 0 && std::exp2(dependent / 2) * cost_of_rebuilding(node, fitter_) <
                           node.count_subsets(node.room() - 2) * cost_of_branching(node.columns());
  return bounds_.strongest_term(node,
                                pays ? clearly_needed / fitter_.dimensions().observations : 0);
}

void LeastSquaresRelaxation::fix_last(Node& parent, Node& child) {
  const bool accurate = child.fix_last_of(parent);
  child.work_before = work_;
  if (!accurate || !drop_aliased_columns(child)) rebuild(child);
}

void LeastSquaresRelaxation::offer_fixed(Node& node) {
  if (node.forward.corner() * node.unit <= limits_(node.size(), node.rank)) offer(node, {});
}

bool LeastSquaresRelaxation::offer_all(Node& node) {
  const int quick_room = node.perfect ? 0 : node.has_wide_terms() ? 1 : 2;
  if (node.room() > quick_room) return false;
  if (node.least_size == node.size() + 1) offer_singles(node);
  if (node.room() == 2) offer_pairs(node);
  return true;
}

// Most columns that have lost their digits are aliased, which is cheap to prove. Returns false if
// one may not be.
bool LeastSquaresRelaxation::drop_aliased_columns(Node& node) {
  for (int found = node.inaccurate_column(); found >= 0; found = node.inaccurate_column()) {
    if (fitter_.space().terms().columns_of(node.free[found].term).size() > 1) return false;
    const int column = node.free[found].column;
    fitter_.space().project(node.fixed, {&column, 1}, monitor_, block_);
    work_ += 2.0 * static_cast<double>(block_.rows() * block_.columns() * block_.columns());
    if (!fitter_.space().is_aliased(column, squares_of(block_, block_.columns() - 2))) return false;
    node.move_last(node.free[found].term);
    node.drop_last();
  }
  return true;
}

void LeastSquaresRelaxation::offer_singles(Node& node) {
  const int size = node.size() + 1;
  if (!node.has_wide_terms()) {
    const double* squares = node.forward.diagonal();
    const double* covariances = node.forward.border();
    const auto gain_needed = [&] {
      return node.forward.corner() - limits_(size, node.rank + 1) / node.unit;
    };
    double needed = gain_needed();
    for (int j = 0; j < node.columns(); ++j) {
      if (covariances[j] * covariances[j] < needed * squares[j]) continue;
      offer(node, {node.free[j].term});
      needed = gain_needed();
    }
    return;
  }
  for (int j = 0; j < node.columns(); ++j) {
    const int term = node.free[j].term;
    const int width = fitter_.space().terms().columns_of(term).size();
    positions_.assign(1, j);
    for (int i = 0; count_of(positions_) < width && i < node.columns(); ++i) {
      if (i != j && node.free[i].term == term) positions_.push_back(i);
      if (positions_.back() < j) break;
    }
    if (positions_.back() < j) continue;  // the term was met at its first column
    const int rank = node.rank + (node.invertible ? count_of(positions_) : 1);
    if (node.forward.corner_without(positions_, block_) * node.unit <= limits_(size, rank)) {
      offer(node, {term});
    }
  }
}

// After column j, column i gains (c_i - C_ij c_j / C_jj)^2 / (C_ii - C_ij^2 / C_jj). That is
// compared with the gain still needed without dividing, so a lost pivot passes and is refitted.
void LeastSquaresRelaxation::offer_pairs(Node& node) {
  const double* squares = node.forward.diagonal();
  const double* covariances = node.forward.border();
  const auto gain_needed = [&] {
    return node.forward.corner() - limits_(node.size() + 2, node.rank + 2) / node.unit;
  };
  double needed = gain_needed();
  for (int j = 1; j < node.columns(); ++j) {
    const double* products = node.forward.column(j);
    const double reciprocal = 1 / squares[j];
    const double slope = covariances[j] * reciprocal;
    const auto surplus = [&](int i) {
      const Packet product = load(products + i);
      const Packet covariance = multiply_add(product, -slope, load(covariances + i));
      const Packet pivot = multiply_add(product * -reciprocal, product, load(squares + i));
      const double still_needed = std::max(needed - slope * covariances[j], 0.0);
      return multiply_add(pivot, -still_needed, covariance * covariance);
    };
    const int tail = j - j % lanes;
    Packet most = select(Bordered::before(tail, j), surplus(tail), -1.0);
    for (int i = 0; i < tail; i += lanes) most = max(most, surplus(i));
    if (largest(most) < 0) continue;

    for (int first = 0; first < j; first += lanes) {
      double surpluses[lanes];
      store(surpluses, surplus(first));
      for (int i = first; i < std::min(first + lanes, j); ++i) {
        if (surpluses[i - first] < 0) continue;
        offer(node, {node.free[i].term, node.free[j].term});
        needed = gain_needed();
      }
    }
  }
}

}  // namespace beamstep::detail::exact

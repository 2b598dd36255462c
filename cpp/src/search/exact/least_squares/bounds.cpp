#include "search/exact/least_squares/bounds.hpp"
#include "linear/simd.hpp"

#include <algorithm>

namespace beamstep::detail::exact {
namespace {

Packet ones_where(Mask mask) { return Packet::of(packets::pand(mask.raw, Packet(1.0).raw)); }

}  // namespace

Bounds::Bounds(const ColumnSpace& space) : space_(space), terms_(space.terms()) {
  const Terms& terms = space.terms();
  const int columns = count_of(terms.model_columns(terms.candidates()));
  values_.assign_zero(columns + 2 * line);
  scaled_.assign_zero(columns + line);
  largest_.resize(columns + 2);
}

bool Bounds::narrow(LeastSquaresNode& node, Limits& limits) {
  const int fixed = node.size();
  terms_.count_columns(node, node.invertible);
  const auto trim = [&](const auto& bound) {
    return node.trim_sizes(
        [&](int size) { return bound(size - fixed) > limits(size, least_rank(node, size)); });
  };

  const double of_all = rss_of_all(node);
  if (!trim([&](int) { return of_all; })) return false;
  // With room for one term, trying each costs less than the second bound.
  if (!node.invertible || node.perfect || node.room() == 1) return true;

  const Separable separable = separable_bound(node);
  if (!trim([&](int added) { return (separable.rest - largest_[added]) * node.unit; })) {
    return false;
  }
  tune_theta(node, separable.gap, (node.least_size + node.most_size + 1) / 2 - fixed);
  return true;
}

std::vector<double> Bounds::by_size(LeastSquaresNode& node) {
  terms_.count_columns(node, node.invertible);
  std::vector<double> bounds(node.most_size - node.least_size + 1, rss_of_all(node));
  if (!node.invertible || node.perfect) return bounds;
  const double rest = separable_bound(node).rest;
  int added = node.least_size - node.size();
  for (double& bound : bounds) bound = std::max(bound, (rest - largest_[added++]) * node.unit);
  return bounds;
}

// In the fit of all the terms. The columns of a wide term have been mixed, so theirs is not known.
bool Bounds::has_wrong_sign(LeastSquaresNode& node, int position) const {
  const Subsets::Column& own = node.free[position];
  return space_.constraints().sign_of(own.column) * node.backward.border()[position] < 0 &&
         space_.terms().columns_of(own.term).size() == 1;
}

// No subset fits better than all the terms together. The RSS is convex, so if a coefficient has the
// wrong sign there, no subset with the right one fits better than all the other terms.
double Bounds::rss_of_all(LeastSquaresNode& node) const {
  if (!node.invertible) return node.least_rss;
  double rise = 0;
  for (int j = 0; space_.constraints().has_signs() && j < node.columns(); ++j) {
    if (!has_wrong_sign(node, j)) continue;
    rise = std::max(rise, std::pow(node.backward.border()[j], 2) / node.backward.diagonal()[j]);
  }
  return (rise - node.backward.corner()) * node.unit;
}

// Split X'X = D + Q, with D the diagonal curvature and Q positive semidefinite. In the RSS of
// coefficients v, replace v'Qv by its tangent at theta b, which lies below it. What is left is a
// sum over columns, and as X'X b = c = X'y its minimum over any set S of them is
//
//     RSS(fixed) - theta^2 (c'b - b'Db) - sum over S of (theta D b + (1 - theta) c)^2 / D.
//
// Any theta gives a bound. The summands go in values_, and the sums of the largest in largest_.
Bounds::Separable Bounds::separable_bound(LeastSquaresNode& node) {
  const double theta = node.theta;
  const int columns = node.columns();
  const double* coefficients = node.backward.border();
  const double* covariances = node.forward.border();
  const double* roots = node.curvature.column(0);
  const double* reciprocals = node.curvature.column(1);
  double* values = values_.column();
  Packet squares = 0.0;
  for (int i = 0; i < columns; i += lanes) {
    const Packet backward =
        select(Bordered::before(i, columns), load(coefficients + i) * load(roots + i), 0.0);
    const Packet forward = load(covariances + i) * load(reciprocals + i);
    const Packet blend = multiply_add(backward, theta, forward * (1 - theta));
    store(scaled_.column() + i, backward);
    store(values + i, blend * blend);
    squares = multiply_add(backward, backward, squares);
  }
  const double of_sets = bound_sets(node);
  terms_.sum_by_term(node, values);
  add_up_largest(node.free_terms, node.room());
  add_sets(node);
  const double of_fixed = node.forward.corner();
  const double gap = of_fixed + node.backward.corner() - sum(squares) + of_sets;
  return {of_fixed - theta * theta * gap - (theta < 1 ? node.mismatch : 0), gap};
}

// Takes the dependent sets' columns out of the summands. Returns by how much b'Db falls.
double Bounds::bound_sets(LeastSquaresNode& node) {
  sets_.resize(node.anchors.size());
  if (sets_.empty()) return 0;
  for (Set& set : sets_) set.size = 0;
  for (int j = 0; j < node.columns(); ++j) {
    if (node.free[j].set < 0) continue;
    Set& set = sets_[node.free[j].set];
    if (set.size < most_in_a_bounded_set) set.positions[set.size] = j;
    set.most_taken = ++set.size - node.free[j].left_out;
  }
  double fall = 0;
  for (int index = 0; index < count_of(sets_); ++index) {
    Set& set = sets_[index];
    const bool is_plain = node.anchors[index] == infinity && set.most_taken == set.size;
    if (is_plain || set.size > most_in_a_bounded_set) set.size = 0;
    if (set.size > 0) fall += bound_set(node, node.anchors[index], set);
  }
  return fall;
}

// On a dependent set D is not diagonal (see LeastSquaresNode::anchors). With w = n times the root
// of the curvature, and z the roots of the summands, a subset S of its columns gains
//
//     sum over S of z^2 + (sum over S of w z)^2 / (anchor + sum outside S of w^2).
double Bounds::bound_set(LeastSquaresNode& node, double anchor, Set& set) {
  double weights[most_in_a_bounded_set];
  double total = anchor;
  double moment = 0;
  for (int i = 0; i < set.size; ++i) {
    const int j = set.positions[i];
    weights[i] = node.curvature(j, 0) * node.curvature(j, 2);
    total += weights[i] * weights[i];
    moment += weights[i] * scaled_(j);
  }
  struct Sums {
    double squares, moment, outside;
    int taken;
  } sums[1 << most_in_a_bounded_set];
  sums[0] = {0, 0, anchor, 0};
  for (int i = 0; i < set.size; ++i) {
    const int j = set.positions[i];
    scaled_(j) -= weights[i] * moment / total;
    const double z = node.theta * scaled_(j) +
                     (1 - node.theta) * node.forward.border()[j] * node.curvature(j, 1);
    values_(j) = 0;
    for (int subset = 0; subset < 1 << i; ++subset) {
      Sums& without = sums[subset];
      sums[subset + (1 << i)] = {without.squares + z * z, without.moment + weights[i] * z,
                                 without.outside, without.taken + 1};
      without.outside += weights[i] * weights[i];
    }
  }
  std::fill_n(set.gains, set.size + 1, 0.0);
  for (const Sums& own : Span<Sums>(sums, 1 << set.size)) {
    if (own.taken > set.most_taken) continue;
    set.gains[own.taken] =
        std::max(set.gains[own.taken], own.squares + own.moment * own.moment / own.outside);
  }
  return moment * moment / total;
}

// Shares each number of terms between a set and the rest in the way that gains most.
void Bounds::add_sets(LeastSquaresNode& node) {
  for (const Set& set : sets_) {
    for (int added = node.room(); set.size > 0 && added > 0; --added) {
      for (int taken = 1; taken <= std::min(set.most_taken, added); ++taken) {
        largest_[added] = std::max(largest_[added], largest_[added - taken] + set.gains[taken]);
      }
    }
    // tune_theta() needs only a guess at which columns are taken.
    for (const int j : Span<int>(set.positions, set.size)) values_(j) = scaled_(j) * scaled_(j);
  }
}

// For the set of the `added` largest summands the bound is a parabola in theta. Moving part of
// the way to its top, since the set changes too, tightens the bounds of the nodes to come.
void Bounds::tune_theta(LeastSquaresNode& node, double gap, int added) {
  constexpr double stride = 0.4;
  constexpr double tolerated_mismatch = 0.01;  // of the gap
  constexpr double just_below = 1 - 1e-9;      // the last summand in the set, despite rounding
  // Where rounding could close the gap that is left, only theta = 1 is of use.
  if (node.mismatch > tolerated_mismatch * gap) {
    node.theta = 1;
    return;
  }
  if (node.has_wide_terms()) return;
  const Packet cut = (largest_[added] - largest_[added - 1]) * just_below;
  Packet slope = 0.0;
  Packet bend = 0.0;
  for (int i = 0; i < node.columns(); i += lanes) {
    const Packet backward = load(&scaled_(i));
    const Packet forward = load(node.forward.border() + i) * load(&node.curvature(i, 1));
    const Mask in_set = Bordered::before(i, node.columns()) & (load(&values_(i)) > cut);
    const Packet change = select(in_set, forward - backward, 0.0);
    slope = multiply_add(change, forward, slope);
    bend = multiply_add(change, change, bend);
  }
  node.theta += stride * (std::clamp(sum(slope) / (gap + sum(bend)), 0.0, 1.0) - node.theta);
}

// Sorts by counting, for each value, those above it: few values, and no node to mispredict.
void Bounds::add_up_largest(int terms, int count) {
  double* values = values_.column();
  double* sorted = largest_.data() + 1;
  std::fill_n(sorted, count, -1.0);
  for (int first = 0; first < terms; first += 2 * lanes) {
    const Packet low = load(values + first);
    const Packet high = load(values + first + lanes);
    Packet above_low = 0.0;
    Packet above_high = 0.0;
    for (int j = 0; j < terms; ++j) {
      above_low = above_low + ones_where(low < values[j]);
      above_high = above_high + ones_where(high < values[j]);
    }
    double places[2 * lanes];
    store(places, above_low);
    store(places + lanes, above_high);
    for (int lane = 0; lane < std::min(2 * lanes, terms - first); ++lane) {
      sorted[static_cast<int>(places[lane])] = values[first + lane];
    }
  }
  // Equal values took one place, and left the next ones empty.
  double value = 0;
  for (int place = 0; place < count; ++place) {
    value = sorted[place] < 0 ? value : sorted[place];
    sorted[place] = largest_[place] + value;
  }
}

int Bounds::strongest_term(LeastSquaresNode& node, double dependence_bonus) {
  if (node.perfect) {  // the lowest terms win ties
    const auto by_term = [](const auto& a, const auto& b) { return a.term < b.term; };
    return std::min_element(node.free.begin(), node.free.end(), by_term)->term;
  }
  // Without the cost of dropping a column, take the gain from fixing it.
  Bordered& side = node.invertible ? node.backward : node.forward;
  const int columns = node.columns();
  double* values = values_.column();
  for (int i = 0; i < columns; i += lanes) {
    const Packet border = load(side.border() + i);
    store(values + i, border * border / max(load(side.diagonal() + i), least_accurate_pivot));
  }
  // A whole set has many solutions, and dropping one column is free. What the last narrow() would
  // charge for a column is the same in all of them.
  for (int j = 0; node.invertible && !sets_.empty() && j < columns; ++j) {
    values[j] = scaled_(j) * scaled_(j);
  }
  // A wrong sign raises the bound only while its column is free, so that is decided last.
  for (int j = 0; node.invertible && space_.constraints().has_signs() && j < columns; ++j) {
    if (has_wrong_sign(node, j)) values[j] = 0;
  }
  for (int j = 0; !node.invertible && j < columns; ++j) {
    if (node.free[j].dependent) values[j] += dependence_bonus;
  }
  return terms_.largest(node, values);
}

}  // namespace beamstep::detail::exact

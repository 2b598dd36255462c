#include "search/exact/bounds.hpp"

#include <algorithm>
#include <numeric>

namespace beamstep::detail::exact {
namespace {

Packet ones_where(Mask mask) { return Packet::of(packets::pand(mask.raw, Packet(1.0).raw)); }

}  // namespace

Bounds::Bounds(const Terms& terms) : slot_of_term_(terms.count(), -1) {
  const int columns = count_of(terms.model_columns(terms.candidates()));
  values_.assign_zero(columns + 2 * line);
  largest_.resize(columns + 2);
}

bool Bounds::narrow(Branch& branch, Limits& limits) {
  const int fixed = branch.size();
  int& least = branch.least_size;
  int& most = branch.most_size;
  least = std::max(least, fixed + 1);
  if (least > most) return false;
  count_least_columns(branch);
  const auto trim = [&](const auto& bound) {
    const auto is_lost = [&](int size) {
      return bound(size - fixed) > limits(size, least_rank(branch, size));
    };
    while (least <= most && is_lost(most)) --most;
    while (least < most && is_lost(least)) ++least;
    return least <= most;
  };

  const double of_all =
      branch.invertible ? -branch.backward.corner() * branch.unit : branch.least_rss;
  if (!trim([&](int) { return of_all; })) return false;
  // With room for one term, trying each costs less than the second bound.
  if (!branch.invertible || branch.perfect || branch.room() == 1) return true;

  const Separated separated = separate(branch);
  merge_by_term(branch);
  add_up_largest(branch.free_terms, branch.room());
  if (!trim([&](int added) { return (separated.rest - largest_[added]) * branch.unit; })) {
    return false;
  }
  tune_theta(branch, separated.gap, (least + most + 1) / 2 - fixed);
  return true;
}

// Only independent columns are sure to add rank.
void Bounds::count_least_columns(const Branch& branch) {
  least_columns_.clear();
  if (!branch.invertible || !branch.has_wide_terms()) return;
  std::fill_n(values_.column(), branch.columns(), 1.0);
  merge_by_term(branch);
  least_columns_.push_back(0);
  for (int j = 0; j < branch.free_terms; ++j) {
    least_columns_.push_back(static_cast<int>(values_(j)));
  }
  std::sort(least_columns_.begin(), least_columns_.end());
  std::partial_sum(least_columns_.begin(), least_columns_.end(), least_columns_.begin());
}

// Split X'X = D + Q, with D the diagonal curvature and Q positive semidefinite. In the RSS of
// coefficients v, replace v'Qv by its tangent at theta b, which lies below it. What is left is a
// sum over columns, and as X'X b = c = X'y its minimum over any set S of them is
//
//     RSS(fixed) - theta^2 (c'b - b'Db) - sum over S of (theta D b + (1 - theta) c)^2 / D.
//
// Any theta gives a bound. The summands go in values_.
Bounds::Separated Bounds::separate(Branch& branch) {
  const double theta = branch.theta;
  const int columns = branch.columns();
  const double* coefficients = branch.backward.border();
  const double* covariances = branch.forward.border();
  const double* roots = branch.curvature.column(0);
  const double* reciprocals = branch.curvature.column(1);
  double* values = values_.column();
  Packet squares = 0.0;
  for (int i = 0; i < columns; i += lanes) {
    const Packet backward =
        select(Bordered::before(i, columns), load(coefficients + i) * load(roots + i), 0.0);
    const Packet forward = load(covariances + i) * load(reciprocals + i);
    const Packet blend = multiply_add(backward, theta, forward * (1 - theta));
    store(values + i, blend * blend);
    squares = multiply_add(backward, backward, squares);
  }
  const double of_fixed = branch.forward.corner();
  const double gap = of_fixed + branch.backward.corner() - sum(squares);
  return {of_fixed - theta * theta * gap - (theta < 1 ? branch.mismatch : 0), gap};
}

// For the set of the `added` largest summands the bound is a parabola in theta. Moving part of
// the way to its top, since the set changes too, tightens the bounds of the branches to come.
void Bounds::tune_theta(Branch& branch, double gap, int added) {
  constexpr double stride = 0.4;
  // Where rounding could close the gap that is left, only theta = 1 is of use.
  if (branch.mismatch > 0.01 * gap) {
    branch.theta = 1;
    return;
  }
  if (branch.has_wide_terms()) return;
  const Packet cut = (largest_[added] - largest_[added - 1]) * (1 - 1e-9);
  Packet slope = 0.0;
  Packet bend = 0.0;
  for (int i = 0; i < branch.columns(); i += lanes) {
    const Packet backward = load(branch.backward.border() + i) * load(&branch.curvature(i, 0));
    const Packet forward = load(branch.forward.border() + i) * load(&branch.curvature(i, 1));
    const Mask in_set = Bordered::before(i, branch.columns()) & (load(&values_(i)) > cut);
    const Packet change = select(in_set, forward - backward, 0.0);
    slope = multiply_add(change, forward, slope);
    bend = multiply_add(change, change, bend);
  }
  branch.theta += stride * (std::clamp(sum(slope) / (gap + sum(bend)), 0.0, 1.0) - branch.theta);
}

void Bounds::merge_by_term(const Branch& branch) {
  if (!branch.has_wide_terms()) return;
  merged_terms_.clear();
  for (int j = 0; j < branch.columns(); ++j) {
    int& slot = slot_of_term_[branch.free[j].term];
    if (slot >= 0) {
      values_(slot) += values_(j);
    } else {
      slot = count_of(merged_terms_);
      merged_terms_.push_back(branch.free[j].term);
      values_(slot) = values_(j);
    }
  }
  for (const int term : merged_terms_) slot_of_term_[term] = -1;
}

// Sorts by counting, for each value, those above it: few values, and no branch to mispredict.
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

int Bounds::strongest_term(Branch& branch) {
  // Without the cost of dropping a column, take the gain from fixing it.
  Bordered& side = branch.invertible ? branch.backward : branch.forward;
  const int columns = branch.columns();
  double* values = values_.column();
  for (int i = 0; i < columns; i += lanes) {
    const Packet border = load(side.border() + i);
    store(values + i, border * border / max(load(side.diagonal() + i), worn_pivot));
  }
  // Dependent columns go first, since bounds begin once they are decided.
  for (int j = 0; !branch.invertible && j < columns; ++j) {
    if (branch.free[j].dependent) values[j] += 1;
  }
  merge_by_term(branch);
  const auto strongest = std::max_element(values, values + branch.free_terms) - values;
  return branch.has_wide_terms() ? merged_terms_[strongest] : branch.free[strongest].term;
}

}  // namespace beamstep::detail::exact

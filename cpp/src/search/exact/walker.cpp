#include "search/exact/walker.hpp"

#include <algorithm>
#include <utility>

namespace beamstep::detail::exact {
namespace {

// A branch is rebuilt, for tighter bounds, once it has taken this many times what that costs.
constexpr double patience_with_bounds = 40;
constexpr double patience_without = 1;

}  // namespace

Walker::Walker(const Fitter& fitter, Incumbents& incumbents, int max_size, Monitor monitor)
    : fitter_(fitter),
      incumbents_(incumbents),
      max_size_(max_size),
      monitor_(std::move(monitor)),
      limits_(fitter, incumbents, max_size),
      bounds_(fitter.terms()),
      stack_(max_size + 1),
      roles_(fitter.terms().count()) {}

void Walker::begin_at_root() {
  Branch root;
  for (const int term : fitter_.reachable()) {
    for (const int column : fitter_.terms().columns_of(term)) {
      root.free.push_back({column, term, false});
    }
  }
  root.most_size = max_size_;
  offer(root, {});
  refresh(root);
  begin_at(std::move(root));
}

void Walker::begin_at(Branch branch) {
  branch.work_before = work_ - branch.work_before;
  stack_[0] = std::move(branch);
  depth_ = 1;
}

std::optional<Branch> Walker::give_away() {
  if (depth_ < 2) return std::nullopt;
  Branch branch = std::move(stack_[0]);
  branch.work_before = work_ - branch.work_before;
  stack_.erase(stack_.begin());
  stack_.emplace_back();
  --depth_;
  return branch;
}

void Walker::walk(double work) {
  for (const double end = work_ + work; depth_ > 0 && work_ < end;) step();
  monitor_.advance(std::exchange(finished_share_, 0));
}

void Walker::step() {
  Branch& branch = stack_[depth_ - 1];
  work_ += cost_of_branching(branch.columns());
  if (branch.last_width > 0) branch.drop_last();
  drop_orphans(branch);

  if (bounds_.narrow(branch, limits_) && trim_ties(branch)) {
    const int quick_room = branch.perfect ? 0 : branch.has_wide_terms() ? 1 : 2;
    if (branch.room() > quick_room) {
      const double patience = branch.invertible ? patience_with_bounds : patience_without;
      if (work_ - branch.work_before > patience * cost_of_rebuilding(branch, fitter_) &&
          deserves_bounds(branch, fitter_)) {
        refresh(branch);
      } else {
        descend(branch);
      }
      return;
    }
    if (branch.least_size == branch.size() + 1) offer_singles(branch);
    if (branch.room() == 2) offer_pairs(branch);
  }
  finished_share_ += branch.share;
  --depth_;
}

void Walker::refresh(Branch& branch) {
  rebuild(branch, fitter_, monitor_);
  work_ += cost_of_rebuilding(branch, fitter_);
  branch.work_before = work_;
}

void Walker::descend(Branch& parent) {
  parent.move_last(next_term(parent));
  Branch& child = stack_[depth_++];
  const bool accurate = child.fix_last_of(parent);
  child.work_before = work_;
  if (!accurate || !settle_worn_columns(child)) refresh(child);
  // Without bounds this is the child's share of the subsets. With them it is a typical share.
  child.share =
      parent.share * (parent.invertible ? 0.7 : parent.room() / (parent.free_terms + 1.0));
  parent.share -= child.share;

  const int size = child.size();
  if (child.least_size <= size && size <= child.most_size &&
      child.forward.corner() * child.unit <= limits_(size, child.rank)) {
    offer(child, {});
  }
}

// Most worn columns are aliased, which is cheap to prove. Returns false if one may not be.
bool Walker::settle_worn_columns(Branch& branch) {
  for (int worn = branch.worn_column(); worn >= 0; worn = branch.worn_column()) {
    if (fitter_.terms().columns_of(branch.free[worn].term).size() > 1) return false;
    const int column = branch.free[worn].column;
    fitter_.project(branch.fixed, {&column, 1}, monitor_, block_);
    work_ += 2.0 * static_cast<double>(block_.rows() * block_.columns() * block_.columns());
    if (!fitter_.is_aliased(column, squares_of(block_, block_.columns() - 2))) return false;
    branch.move_last(branch.free[worn].term);
    branch.drop_last();
  }
  return true;
}

// Drops each free term that needs a part which is neither fixed nor free.
void Walker::drop_orphans(Branch& branch) {
  const auto& needs = fitter_.constraints().prerequisites();
  if (needs.empty()) return;
  std::fill(roles_.begin(), roles_.end(), Role::absent);
  for (const int term : branch.fixed) roles_[term] = Role::fixed;
  for (const Branch::Column& column : branch.free) roles_[column.term] = Role::free;
  for (bool dropped = true; std::exchange(dropped, false);) {
    for (const auto& [term, part] : needs) {
      if (roles_[term] != Role::free || roles_[part] != Role::absent) continue;
      branch.move_last(term);
      branch.drop_last();
      roles_[term] = Role::absent;
      dropped = true;
    }
  }
}

// No bound can tell exact fits apart, but the rule for ties can: no subset of a perfect branch
// comes before that of its lowest terms. Returns whether any size is left.
bool Walker::trim_ties(Branch& branch) {
  if (!branch.perfect) return true;
  std::vector<int> lowest;
  for (const Branch::Column& column : branch.free) lowest.push_back(column.term);
  std::sort(lowest.begin(), lowest.end());
  lowest.erase(std::unique(lowest.begin(), lowest.end()), lowest.end());
  for (; branch.most_size >= branch.least_size; --branch.most_size) {
    const Residual residual{bounds_.least_rank(branch, branch.most_size), 0};
    Incumbents::Entry first{fitter_.score(branch.most_size, residual), branch.fixed, residual};
    append(first.terms, Span<int>(lowest).part(0, branch.room()));
    std::sort(first.terms.begin(), first.terms.end());
    if (!incumbents_.is_outranked(first)) return true;
  }
  return false;
}

// A term's parts are decided before it, so the fixed terms are always a valid model.
int Walker::next_term(Branch& branch) {
  const auto by_term = [](const auto& a, const auto& b) { return a.term < b.term; };
  int term = branch.perfect
                 ? std::min_element(branch.free.begin(), branch.free.end(), by_term)->term
                 : bounds_.strongest_term(branch);
  const auto& needs = fitter_.constraints().prerequisites();
  while (true) {
    const auto open = std::find_if(needs.begin(), needs.end(), [&](const auto& need) {
      return need.first == term && roles_[need.second] == Role::free;
    });
    if (open == needs.end()) return term;
    term = open->second;
  }
}

void Walker::offer_singles(Branch& branch) {
  const int size = branch.size() + 1;
  if (!branch.has_wide_terms()) {
    const double* squares = branch.forward.diagonal();
    const double* covariances = branch.forward.border();
    const auto gain_needed = [&] {
      return branch.forward.corner() - limits_(size, branch.rank + 1) / branch.unit;
    };
    double needed = gain_needed();
    for (int j = 0; j < branch.columns(); ++j) {
      if (covariances[j] * covariances[j] < needed * squares[j]) continue;
      offer(branch, {branch.free[j].term});
      needed = gain_needed();
    }
    return;
  }
  for (int j = 0; j < branch.columns(); ++j) {
    const int term = branch.free[j].term;
    const int width = fitter_.terms().columns_of(term).size();
    positions_.assign(1, j);
    for (int i = 0; count_of(positions_) < width && i < branch.columns(); ++i) {
      if (i != j && branch.free[i].term == term) positions_.push_back(i);
      if (positions_.back() < j) break;
    }
    if (positions_.back() < j) continue;  // the term was met at its first column
    const int rank = branch.rank + (branch.invertible ? count_of(positions_) : 1);
    if (branch.rss_with(positions_, block_) * branch.unit <= limits_(size, rank)) {
      offer(branch, {term});
    }
  }
}

// After column j, column i gains (c_i - C_ij c_j / C_jj)^2 / (C_ii - C_ij^2 / C_jj). That is
// compared with the gain still needed without dividing, so a lost pivot passes and is refitted.
void Walker::offer_pairs(Branch& branch) {
  const double* squares = branch.forward.diagonal();
  const double* covariances = branch.forward.border();
  const auto gain_needed = [&] {
    return branch.forward.corner() - limits_(branch.size() + 2, branch.rank + 2) / branch.unit;
  };
  double needed = gain_needed();
  for (int j = 1; j < branch.columns(); ++j) {
    const double* products = branch.forward.column(j);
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
        offer(branch, {branch.free[i].term, branch.free[j].term});
        needed = gain_needed();
      }
    }
  }
}

void Walker::offer(const Branch& branch, std::initializer_list<int> more) {
  subset_ = branch.fixed;
  subset_.insert(subset_.end(), more);
  std::sort(subset_.begin(), subset_.end());
  monitor_.check();
  incumbents_.offer(subset_, block_);
  work_ += 1000 + static_cast<double>(block_.rows() * block_.columns() * block_.columns());
}

}  // namespace beamstep::detail::exact

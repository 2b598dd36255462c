#include "search/exact/term_rules.hpp"

#include <algorithm>

namespace beamstep::detail::exact {

TermRules::TermRules(const ColumnSpace& space, int n_best)
    : space_(space), n_best_(n_best), roles_(space.terms().count()) {
  const Constraints& constraints = space.constraints();
  if (constraints.prerequisites().empty()) return;
  parts_.resize(space.terms().count());
  for (const int term : space.reachable()) parts_[term] = constraints.companions({}, term);
}

bool TermRules::lacks_a_part(int term) const {
  return !parts_.empty() && std::any_of(parts_[term].begin(), parts_[term].end(),
                                        [&](int part) { return roles_[part] == Role::absent; });
}

void TermRules::bar(int term) {
  roles_[term] = Role::absent;
  barred_.push_back(term);
}

bool TermRules::examine(Subsets& node, bool ties_go_by_terms) {
  std::fill(roles_.begin(), roles_.end(), Role::absent);
  for (const int term : node.fixed) roles_[term] = Role::fixed;
  for (const Subsets::Column& column : node.free) roles_[column.term] = Role::free;
  barred_.clear();
  if (!ration_sets(node, ties_go_by_terms)) return false;

  const Constraints& constraints = space_.constraints();
  if (constraints.has_limits()) {
    held_ = node.fixed;
    std::sort(held_.begin(), held_.end());
    for (const Subsets::Column& column : node.free) {
      if (roles_[column.term] == Role::free && constraints.bars(held_, column.term))
        bar(column.term);
    }
  }
  for (const Subsets::Column& column : node.free) {
    if (roles_[column.term] == Role::free && lacks_a_part(column.term)) bar(column.term);
  }
  return std::none_of(node.fixed.begin(), node.fixed.end(),
                      [&](int term) { return lacks_a_part(term); });
}

// A model that holds all of a dependent set but one term ties with each that lacks another instead.
// Counts it and those that come first, having lower terms, for the node's first such model.
double TermRules::equivalents_in(const std::vector<int>& set) const {
  auto missing = std::find_if(set.rbegin(), set.rend(),
                              [&](int term) { return roles_[term] == Role::absent; });
  if (missing == set.rend()) {
    missing = std::find_if(set.rbegin(), set.rend(),
                           [&](int term) { return roles_[term] == Role::free; });
  }
  return static_cast<double>(missing - set.rbegin() + 1);
}

// A model lacks one term of each dependent set, which could add no rank. It lacks two where, with
// one, n_best equivalents would come first. Returns false if that is so of the fixed terms already.
bool TermRules::ration_sets(Subsets& node, bool ties_go_by_terms) {
  const std::vector<std::vector<int>>& sets = space_.dependent_sets();
  if (sets.empty()) return true;
  const auto count = [&](const std::vector<int>& set, Role role) {
    return static_cast<int>(
        std::count_if(set.begin(), set.end(), [&](int term) { return roles_[term] == role; }));
  };
  const auto is_filled = [&](const std::vector<int>& set) {
    return count(set, Role::fixed) + 1 == count_of(set);
  };
  double equivalents = 1;
  for (const std::vector<int>& set : sets) {
    if (is_filled(set)) equivalents *= equivalents_in(set);
  }
  if (ties_go_by_terms && equivalents > n_best_) return false;

  left_out_.clear();
  for (const std::vector<int>& set : sets) {
    const bool lacks_two =
        ties_go_by_terms && !is_filled(set) && equivalents * equivalents_in(set) > n_best_;
    const int left_out = std::max((lacks_two ? 2 : 1) - count(set, Role::absent), 0);
    left_out_.push_back(static_cast<std::int8_t>(left_out));
    if (left_out < count(set, Role::free)) continue;
    for (const int term : set) {
      if (roles_[term] == Role::free) bar(term);
    }
  }
  for (Subsets::Column& column : node.free) {
    if (column.set >= 0) column.left_out = left_out_[column.set];
  }
  return true;
}

// Without its highest term a set is independent, and with it the set can take one term fewer.
int TermRules::highest_in_set(int term) const {
  const auto is_absent = [&](int other) { return roles_[other] == Role::absent; };
  for (const std::vector<int>& set : space_.dependent_sets()) {
    if (n_best_ > 1 || !holds(set, term)) continue;
    const bool is_open =
        roles_[set.back()] == Role::free && std::none_of(set.begin(), set.end(), is_absent);
    return is_open ? set.back() : term;
  }
  return term;
}

// Terms that need each other have as many parts as each other, and either may go first.
int TermRules::first_to_decide(int term) const {
  if (parts_.empty()) return term;
  int first = term;
  for (const int part : parts_[term]) {
    if (roles_[part] == Role::free && parts_[part].size() < parts_[first].size()) first = part;
  }
  return first;
}

}  // namespace beamstep::detail::exact

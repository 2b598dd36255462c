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

bool TermRules::examine(const Subsets& node, bool ties_go_by_terms) {
  std::fill(roles_.begin(), roles_.end(), Role::absent);
  for (const int term : node.fixed) roles_[term] = Role::fixed;
  for (const Subsets::Column& column : node.free) roles_[column.term] = Role::free;
  barred_.clear();
  if (count_equivalents(ties_go_by_terms) > n_best_ && ties_go_by_terms) return false;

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
// Counts the node's fixed terms, and the sets that tie with them and come first, having lower
// terms. Bars the missing term, which could add no rank.
double TermRules::count_equivalents(bool ties_go_by_terms) {
  double equivalents = 1;
  for (const std::vector<int>& set : space_.dependent_sets()) {
    const auto is_open = [&](int term) { return roles_[term] != Role::fixed; };
    const auto open = std::count_if(set.begin(), set.end(), is_open);
    // With the highest term fixed, one more would always have an equivalent that comes first.
    if (open == 2 && n_best_ == 1 && ties_go_by_terms && !is_open(set.back())) {
      for (const int term : set) {
        if (roles_[term] == Role::free) bar(term);
      }
    }
    if (open != 1) continue;
    const auto missing = std::find_if(set.begin(), set.end(), is_open);
    if (roles_[*missing] == Role::free) bar(*missing);
    equivalents *= static_cast<double>(set.end() - missing);
  }
  return equivalents;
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

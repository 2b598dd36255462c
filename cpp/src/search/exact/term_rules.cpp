#include "search/exact/term_rules.hpp"

#include <algorithm>

namespace beamstep::detail::exact {

TermRules::TermRules(const ColumnSpace& space) : space_(space), roles_(space.terms().count()) {
  if (space.constraints().empty()) return;
  parts_.resize(space.terms().count());
  for (const auto& [term, part] : space.constraints().prerequisites()) parts_[term].push_back(part);
}

bool TermRules::lacks_a_part(int term) const {
  return std::any_of(parts_[term].begin(), parts_[term].end(),
                     [&](int part) { return roles_[part] == Role::absent; });
}

bool TermRules::examine(const Subsets& node) {
  std::fill(roles_.begin(), roles_.end(), Role::absent);
  for (const int term : node.fixed) roles_[term] = Role::fixed;
  for (const Subsets::Column& column : node.free) roles_[column.term] = Role::free;
  barred_.clear();
  for (int known = -1; known < count_of(barred_);) {
    known = count_of(barred_);
    for (const Subsets::Column& column : node.free) {
      if (roles_[column.term] != Role::free || !lacks_a_part(column.term)) continue;
      roles_[column.term] = Role::absent;
      barred_.push_back(column.term);
    }
  }
  return true;
}

int TermRules::first_to_decide(int term) const {
  for (const int part : parts_[term]) {
    if (roles_[part] == Role::free) return first_to_decide(part);
  }
  return term;
}

}  // namespace beamstep::detail::exact

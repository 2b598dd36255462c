#include "constraints/constraints.hpp"

#include <algorithm>

namespace beamstep::detail {

Constraints::Constraints(const Rules& rules, const Terms& terms) {
  for (const auto& [term, part] : rules.prerequisites) {
    const bool open = terms.role_of(term, "prerequisites") == Terms::Role::candidate;
    const bool met = terms.role_of(part, "prerequisites") == Terms::Role::forced;
    if (open && !met) prerequisites_.emplace_back(term, part);
  }
  std::sort(prerequisites_.begin(), prerequisites_.end());
}

bool Constraints::admits(Span<int> held) const {
  return std::none_of(prerequisites_.begin(), prerequisites_.end(), [&](const auto& need) {
    return holds(held, need.first) && !holds(held, need.second);
  });
}

void Constraints::block(Span<int> held, std::vector<int>& blocked) const {
  for (const auto& [term, part] : prerequisites_) {
    if (!holds(held, part) && (blocked.empty() || blocked.back() != term)) blocked.push_back(term);
  }
}

std::vector<int> Constraints::reachable(const Terms& terms) const {
  std::vector<int> reached;
  for (int known = -1; known < count_of(reached);) {
    known = count_of(reached);
    std::vector<int> blocked;
    block(reached, blocked);
    reached.clear();
    std::set_difference(terms.candidates().begin(), terms.candidates().end(), blocked.begin(),
                        blocked.end(), std::back_inserter(reached));
  }
  return reached;
}

std::vector<int> Constraints::without(Span<int> held, int term) const {
  std::vector<int> rest(held.begin(), held.end());
  for (std::vector<int> leaving{term}; !leaving.empty();) {
    const auto found = std::find(rest.begin(), rest.end(), leaving.back());
    leaving.pop_back();
    if (found == rest.end()) continue;
    for (const auto& [dependant, part] : prerequisites_) {
      if (part == *found) leaving.push_back(dependant);
    }
    rest.erase(found);
  }
  return rest;
}

}  // namespace beamstep::detail

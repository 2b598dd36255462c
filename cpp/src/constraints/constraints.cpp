#include "constraints/constraints.hpp"

#include <algorithm>
#include <iterator>

namespace beamstep::detail {

Span<Constraints::Pair> Constraints::pairs_of(const Pairs& sorted, int term) {
  const auto [first, last] =
      std::equal_range(sorted.begin(), sorted.end(), Pair{term, 0},
                       [](const Pair& a, const Pair& b) { return a.first < b.first; });
  return {sorted.data() + (first - sorted.begin()), last - first};
}

bool Constraints::admits(Span<int> held) const {
  for (const int term : held) {
    for (const Pair& need : pairs_of(needs_, term)) {
      if (!holds(held, need.second)) return false;
    }
  }
  return within_limits(held);
}

double Constraints::cost_of(Span<int> held) const {
  double total = 0;
  for (const int term : held) total += costs_[term];
  return total;
}

bool Constraints::within_limits(Span<int> held) const {
  if (!priced_.empty() && cost_of(held) > spare_) return false;
  if (rivalries_.empty()) return true;
  for (int position = 0; position < held.size(); ++position) {
    if (holds(shut_out_, held[position])) return false;
    for (const Pair& group : pairs_of(groups_, held[position])) {
      for (const int earlier : held.part(0, position)) {
        if (holds(rivalries_[group.second], earlier)) return false;
      }
    }
  }
  return true;
}

bool Constraints::bars(Span<int> held, int term) const {
  std::vector<int> all = companions(held, term);
  for (const int other : all) {
    if (!holds(terms_.candidates(), other)) return true;
  }
  append(all, held);
  all.push_back(term);
  return !within_limits(all);
}

void Constraints::block(Span<int> held, std::vector<int>& blocked) const {
  const int known = count_of(blocked);
  for (const auto& [term, part] : needs_) {
    if (!holds(held, part)) blocked.push_back(term);
  }
  append<int>(blocked, shut_out_);
  for (const int term : held) {
    for (const Pair& group : pairs_of(groups_, term)) {
      for (const int rival : rivalries_[group.second]) {
        if (rival != term) blocked.push_back(rival);
      }
    }
  }
  const double spent = priced_.empty() ? 0 : cost_of(held);
  for (const int term : priced_) {
    if (spent + costs_[term] <= spare_) break;
    if (!holds(held, term)) blocked.push_back(term);
  }
  if (has_limits()) std::sort(blocked.begin() + known, blocked.end());
  blocked.erase(std::unique(blocked.begin() + known, blocked.end()), blocked.end());
}

std::vector<int> Constraints::companions(Span<int> held, int term) const {
  std::vector<int> found;
  std::vector<int> waiting;
  for (int next = term;;) {
    for (const auto& [needy, part] : pairs_of(needs_, next)) {
      if (part == term || holds(held, part) || holds(found, part)) continue;
      found.insert(std::upper_bound(found.begin(), found.end(), part), part);
      if (!pairs_of(needs_, part).empty()) waiting.push_back(part);
    }
    if (waiting.empty()) return found;
    next = waiting.back();
    waiting.pop_back();
  }
}

bool Constraints::may_lead(Span<int> held, int term, Span<int> companions) const {
  const auto comes = [&](const Pair& need) {
    const auto is_needed_by = [&](const Pair& required) {
      return required.second == need.second ||
             holds(this->companions(held, required.second), need.second);
    };
    const Span<Pair> required = pairs_of(requirements_, term);
    return holds(held, need.second) || std::any_of(required.begin(), required.end(), is_needed_by);
  };
  const Span<Pair> needs = pairs_of(needs_, term);
  if (!std::all_of(needs.begin(), needs.end(), comes)) return false;
  if (has_limits()) return !bars(held, term);
  return std::all_of(companions.begin(), companions.end(),
                     [&](int other) { return holds(terms_.candidates(), other); });
}

std::vector<int> Constraints::without(Span<int> held, int term) const {
  std::vector<int> rest(held.begin(), held.end());
  for (std::vector<int> leaving{term}; !leaving.empty();) {
    const auto found = std::find(rest.begin(), rest.end(), leaving.back());
    leaving.pop_back();
    if (found == rest.end()) continue;
    for (const auto& [dependant, part] : needs_) {
      if (part == *found) leaving.push_back(dependant);
    }
    rest.erase(found);
  }
  return rest;
}

std::vector<int> Constraints::reachable(const Terms& terms) const {
  // Prerequisites enter one at a time, so a cycle of them never does.
  Pairs waits;
  std::set_difference(needs_.begin(), needs_.end(), requirements_.begin(), requirements_.end(),
                      std::back_inserter(waits));
  std::vector<int> reached;
  for (int known = -1; known < count_of(reached);) {
    known = count_of(reached);
    std::vector<int> more;
    for (const int term : terms.candidates()) {
      const Span<Pair> parts = pairs_of(waits, term);
      if (std::all_of(parts.begin(), parts.end(),
                      [&](const Pair& wait) { return holds(reached, wait.second); })) {
        more.push_back(term);
      }
    }
    reached = std::move(more);
  }
  reached.erase(
      std::remove_if(reached.begin(), reached.end(), [&](int term) { return bars({}, term); }),
      reached.end());
  return reached;
}

bool Constraints::is_signed(Span<int> held) const {
  if (!has_signs() || forced_are_signed_) return forced_are_signed_;
  for (const int term : held) {
    for (const int column : terms_.columns_of(term)) {
      if (signs_[column] != 0) return true;
    }
  }
  return false;
}

bool Constraints::signs_hold(Span<int> columns, const double* slopes, int predictors) const {
  for (const int column : columns) {
    for (int k = 0; k < predictors; ++k) {
      if (sign_of(column) * *slopes++ < 0) return false;
    }
  }
  return true;
}

bool Constraints::signs_hold(const Coefficients& fit) const {
  const auto hold = [&](const std::vector<double>& values) {
    return values.empty() ||
           signs_hold(fit.columns, values.data() + fit.predictors, fit.predictors);
  };
  return hold(fit.values) && hold(fit.shrunk);
}

}  // namespace beamstep::detail

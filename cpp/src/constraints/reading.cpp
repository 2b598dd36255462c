// From the user's rules to Constraints, with all the checks.
#include <algorithm>
#include <cmath>
#include <string>

#include "constraints/constraints.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {
namespace {

using Role = Terms::Role;

// 0.1 + 0.2 is within a budget of 0.3.
constexpr double budget_rounding = 1e-12;

std::string name_of(const Rules& rules, int term) {
  return rules.term_names.empty() ? "term " + std::to_string(term)
                                  : "'" + rules.term_names[term] + "'";
}

template <class Value>
void sort_distinct(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

Constraints::Constraints(const Rules& rules, const Terms& terms) : terms_(terms) {
  require(rules.term_names.empty() || count_of(rules.term_names) == terms.count(),
          "term_names has ", rules.term_names.size(), " entries for ", terms.count(), " terms");
  read_needs(rules);
  read_rivalries(rules);
  read_costs(rules);
  read_signs(rules);
  refuse_required_rivals(rules);
}

void Constraints::read_needs(const Rules& rules) {
  for (const auto& [term, part] : rules.prerequisites) {
    const bool open = terms_.role_of(term, "prerequisites") == Role::candidate;
    const bool met = terms_.role_of(part, "prerequisites") == Role::forced;
    if (open && !met) needs_.emplace_back(term, part);
  }
  for (const auto& [term, part] : rules.requirements) {
    const Role role = terms_.role_of(term, "requirements");
    if (terms_.role_of(part, "requirements") == Role::forced || term == part) continue;
    if (role == Role::forced) {
      refuse(name_of(rules, term), " is forced, but requires ", name_of(rules, part),
             ", which is not: force both, or neither");
    }
    if (role == Role::excluded) continue;
    requirements_.emplace_back(term, part);
    needs_.emplace_back(term, part);
    leaders_.push_back(term);
  }
  sort_distinct(needs_);
  sort_distinct(requirements_);
  sort_distinct(leaders_);
}

void Constraints::read_rivalries(const Rules& rules) {
  for (std::vector<int> group : rules.never_together) {
    sort_distinct(group);
    std::vector<int> forced;
    std::vector<int> open;
    for (const int term : group) {
      const Role role = terms_.role_of(term, "never_together");
      if (role != Role::excluded) (role == Role::forced ? forced : open).push_back(term);
    }
    if (forced.size() > 1) {
      refuse(name_of(rules, forced[0]), " and ", name_of(rules, forced[1]),
             " are both forced, but never_together keeps them apart");
    }
    if (open.size() + forced.size() < 2) continue;
    if (!forced.empty()) append<int>(shut_out_, open);
    for (const int term : open) groups_.emplace_back(term, count_of(rivalries_));
    rivalries_.push_back(std::move(open));
  }
  sort_distinct(shut_out_);
  sort_distinct(groups_);
}

void Constraints::read_costs(const Rules& rules) {
  require(rules.costs.empty() != rules.budget.has_value(), "costs and budget go together: ",
          rules.budget ? "there are no costs" : "there is no budget");
  if (!rules.budget) return;
  const double budget = *rules.budget;
  require(budget >= 0, "budget must not be negative, but is ", budget);
  require(count_of(rules.costs) == terms_.count(), "costs has ", rules.costs.size(),
          " entries for ", terms_.count(), " terms");
  costs_ = rules.costs;
  double spent = 0;
  std::string forced;
  for (int term = 0; term < terms_.count(); ++term) {
    const double cost = costs_[term];
    if (!std::isfinite(cost) || cost < 0) {
      refuse("costs must be finite and not negative, but that of ", name_of(rules, term), " is ",
             cost);
    }
    if (cost == 0) continue;
    const Role role = terms_.role_of(term, "costs");
    if (role == Role::candidate) priced_.push_back(term);
    if (role != Role::forced) continue;
    spent += cost;
    forced += (forced.empty() ? "" : ", ") + name_of(rules, term);
  }
  spare_ = budget * (1 + budget_rounding) - spent;
  require(spare_ >= 0, "the forced terms (", forced.c_str(), ") cost ", spent,
          ", which is over the budget of ", budget);
  if (cost_of(priced_) <= spare_) priced_.clear();
  std::sort(priced_.begin(), priced_.end(), [&](int a, int b) { return costs_[a] > costs_[b]; });
}

void Constraints::read_signs(const Rules& rules) {
  for (const auto& [column, sign] : rules.signs) {
    require(column >= 0 && column < terms_.column_count(), "signs names column ", column,
            ", but there are ", terms_.column_count());
    const int term = terms_.term_of(column);
    if (sign != 1 && sign != -1) {
      refuse("a sign is +1 or -1, but that of ", name_of(rules, term), " is ", sign);
    }
    const Role role = terms_.role_of(term, "signs");
    if (role == Role::excluded) continue;
    signs_.resize(terms_.column_count());
    if (signs_[column] == -sign) refuse("signs gives ", name_of(rules, term), " both signs");
    signs_[column] = static_cast<std::int8_t>(sign);
    forced_are_signed_ = forced_are_signed_ || role == Role::forced;
  }
}

// A term that is only too dear, or the rival of a forced term, is no contradiction: it stays out.
void Constraints::refuse_required_rivals(const Rules& rules) const {
  if (rules.never_together.empty() || rules.requirements.empty()) return;
  Pairs groups;
  for (int group = 0; group < count_of(rules.never_together); ++group) {
    for (const int term : rules.never_together[group]) groups.emplace_back(term, group);
  }
  sort_distinct(groups);
  Pairs stated = rules.requirements;
  sort_distinct(stated);
  for (int position = 0; position < count_of(stated); ++position) {
    const int term = stated[position].first;
    if (position > 0 && stated[position - 1].first == term) continue;
    std::vector<int> all = companions({}, term);
    for (const auto& need : pairs_of(stated, term)) all.push_back(need.second);  // forced ones too
    all.push_back(term);
    sort_distinct(all);
    Pairs members;
    for (const int member : all) {
      for (const auto& group : pairs_of(groups, member)) members.emplace_back(group.second, member);
    }
    sort_distinct(members);
    const auto clash = std::adjacent_find(members.begin(), members.end(),
                                          [](auto a, auto b) { return a.first == b.first; });
    if (clash == members.end()) continue;
    refuse("a model with ", name_of(rules, term), " requires both ",
           name_of(rules, clash[0].second), " and ", name_of(rules, clash[1].second),
           ", but never_together keeps them apart");
  }
}

}  // namespace beamstep::detail

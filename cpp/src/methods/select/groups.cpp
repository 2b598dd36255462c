// A group is a credible set in the sense of Wang, Sarkar, Carbonetto and Stephens (2020).
//
// The list of models ends at Delta, which hides the many weak stand-ins beyond it. So a group must
// carry its share of two weights: that of the listed models, and that of all the ways to fill one
// term's place in the best model.
#include "methods/select/groups.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace beamstep::detail {
namespace {

constexpr double needed_weight = 0.95;

struct StandIn {
  int term;
  double weight;  // of the best model with it in the other's place, over the best model's own
};

// A stand-in helps once the term is gone, and not while it is there.
std::vector<StandIn> stand_ins(const Model& best, const std::vector<int>& rest,
                               const ModelList& rivals, const Terms& terms) {
  const double alone = rivals.score_of(rest);
  std::vector<StandIn> result;
  for (const int other : terms.candidates()) {
    if (holds(best.terms, other)) continue;
    const double swapped = rivals.score_of(with_term(rest, other));
    if (swapped < alone && rivals.score_of(with_term(best.terms, other)) >= best.score) {
      result.push_back({other, std::exp((best.score - swapped) / 2)});
    }
  }
  return result;
}

// Adds, one at a time, the stand-in that covers the most of what is left of both weights.
std::optional<Group> cover(int term, std::vector<StandIn> others, double dropped_weight,
                           const std::vector<ModelList::Entry*>& wanted,
                           std::vector<double> weights) {
  const auto listed_weight = [&](int member) {
    double total = 0;
    for (int i = 0; i < count_of(wanted); ++i)
      total += holds(wanted[i]->model.terms, member) ? weights[i] : 0;
    return total;
  };
  double all_places = 1 + dropped_weight;
  for (const StandIn& other : others) all_places += other.weight;
  Group group;
  double place_weight = 0;
  for (StandIn member{term, 1};;) {
    group.terms.push_back(member.term);
    group.weight = std::min(group.weight + listed_weight(member.term), 1.0);
    place_weight += member.weight / all_places;
    if (std::min(group.weight, place_weight) >= needed_weight) return group;
    if (others.empty()) return std::nullopt;
    for (int i = 0; i < count_of(wanted); ++i) {
      if (holds(wanted[i]->model.terms, member.term)) weights[i] = 0;
    }
    std::vector<float> gains;  // in single precision, copies of a column tie
    gains.reserve(others.size());
    for (const StandIn& other : others) {
      gains.push_back(static_cast<float>(listed_weight(other.term) + other.weight / all_places));
    }
    const auto next =
        others.begin() + (std::max_element(gains.begin(), gains.end()) - gains.begin());
    member = *next;
    others.erase(next);
  }
}

}  // namespace

std::vector<Group> needed_groups(const std::vector<ModelList::Entry*>& wanted,
                                 const ModelList& rivals, const Terms& terms,
                                 const Constraints& constraints) {
  std::vector<double> scores;
  scores.reserve(wanted.size());
  for (const ModelList::Entry* entry : wanted) scores.push_back(entry->model.score);
  const std::vector<double> weights = score_weights(scores);
  const Model& best = wanted[0]->model;
  std::vector<Group> groups;
  for (const int term : best.terms) {
    const std::vector<int> rest = constraints.without(best.terms, term);
    const double dropped_weight = std::exp((best.score - rivals.score_of(rest)) / 2);
    if (auto group =
            cover(term, stand_ins(best, rest, rivals, terms), dropped_weight, wanted, weights)) {
      groups.push_back(std::move(*group));
    }
  }
  return groups;
}

}  // namespace beamstep::detail

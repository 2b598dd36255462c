#include "search/frontier/leaps.hpp"

#include <algorithm>
#include <unordered_map>

namespace beamstep::detail {

std::vector<int> terms_reached(const Tree& tree, const Constraints& constraints, int parent,
                               int term) {
  std::vector<int> terms = constraints.companions(tree.terms_of(parent), term);
  terms.push_back(term);
  append(terms, tree.terms_of(parent));
  std::sort(terms.begin(), terms.end());
  return terms;
}

void WaitingLeaps::reset(std::optional<Index> width) {
  width_ = width;
  count_ = 0;
  by_size_.clear();
}

double WaitingLeaps::cut(int size) const {
  const bool is_full = size < count_of(by_size_) && count_of(by_size_[size].best) == width_;
  return is_full ? by_size_[size].best.front() : infinity;
}

void WaitingLeaps::add(int size, const Pool::Entry& leap) {
  if (size >= count_of(by_size_)) by_size_.resize(size + 1);
  auto& [leaps, hashes, best] = by_size_[size];
  leaps.push_back(leap);
  ++count_;
  if (!width_ || !hashes.insert(leap.hash).second) return;
  best.push_back(leap.child.score);
  std::push_heap(best.begin(), best.end());
  if (count_of(best) <= *width_) return;
  std::pop_heap(best.begin(), best.end());
  best.pop_back();
}

Span<const Pool::Entry*> WaitingLeaps::merge(int size, Span<const Pool::Entry*> ranked,
                                             const Tree& tree, const Constraints& constraints) {
  if (size >= count_of(by_size_) || by_size_[size].leaps.empty()) return ranked;
  std::vector<Pool::Entry>& leaps = by_size_[size].leaps;
  count_ -= count_of(leaps);
  // A set is credited to a single step if one reached it, and otherwise to its first parent.
  std::sort(leaps.begin(), leaps.end(), [](const Pool::Entry& a, const Pool::Entry& b) {
    return std::pair(a.parent, a.child.term) < std::pair(b.parent, b.child.term);
  });
  const auto terms_of = [&](const Pool::Entry& entry) {
    return terms_reached(tree, constraints, entry.parent, entry.child.term);
  };
  std::unordered_map<std::uint64_t, const Pool::Entry*> seen;
  for (const Pool::Entry* entry : ranked) seen.emplace(entry->hash, entry);
  std::vector<const Pool::Entry*> fresh;
  for (const Pool::Entry& leap : leaps) {
    const auto [known, is_new] = seen.emplace(leap.hash, &leap);
    if (is_new || terms_of(*known->second) != terms_of(leap)) fresh.push_back(&leap);
  }
  const auto by_score = [](const Pool::Entry* a, const Pool::Entry* b) {
    return a->child.score < b->child.score;
  };
  std::stable_sort(fresh.begin(), fresh.end(), by_score);
  // The children keep their order, in which ties are already broken.
  merged_.clear();
  auto next = fresh.begin();
  for (const Pool::Entry* child : ranked) {
    while (next != fresh.end() && by_score(*next, child)) merged_.push_back(*next++);
    merged_.push_back(child);
  }
  merged_.insert(merged_.end(), next, fresh.end());
  return merged_;
}

}  // namespace beamstep::detail

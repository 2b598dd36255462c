#include "search/frontier/pool.hpp"

#include <algorithm>

#include "resampling/random.hpp"

namespace beamstep::detail {
namespace {

// Whether first + first_term equals second + second_term.
bool same_set(Span<int> first, int first_term, Span<int> second, int second_term) {
  // With different terms, each parent must be the same set plus the other's term.
  if (first_term == second_term) return std::equal(first.begin(), first.end(), second.begin());
  int i = 0;
  int j = 0;
  for (int left = first.size() - 1; left > 0; --left) {
    i += first[i] == second_term ? 1 : 0;
    j += second[j] == first_term ? 1 : 0;
    if (first[i++] != second[j++]) return false;
  }
  return !first.empty() && (i == first.size() || first[i] == second_term) &&
         (j == second.size() || second[j] == first_term);
}

}  // namespace

std::uint64_t Pool::hash_of(int term) { return scramble(static_cast<std::uint64_t>(term) + 1); }

void Pool::reset(const Tree& tree, std::optional<Index> width) {
  tree_ = &tree;
  width_ = width;
  entries_.clear();
  best_.clear();
  cut_ = infinity;
  rejected_ = 0;
  std::size_t slots = 64;
  while (slots < 16 * (tree.nodes.size() - tree.deepest)) slots *= 2;
  slots_.assign(slots, -1);
}

std::size_t Pool::slot_of(std::uint64_t hash, int parent, int term) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = hash & mask;; slot = (slot + 1) & mask) {
    if (slots_[slot] < 0) return slot;
    const Entry& entry = entries_[slots_[slot]];
    if (entry.hash == hash &&
        same_set(tree_->terms_of(entry.parent), entry.child.term, tree_->terms_of(parent), term)) {
      return slot;
    }
  }
}

const Pool::Entry* Pool::find(int parent, int term) const {
  const int position = slots_[slot_of(tree_->nodes[parent].hash ^ hash_of(term), parent, term)];
  return position < 0 ? nullptr : &entries_[position];
}

void Pool::record(int parent, const Child& child, bool survives) {
  const std::uint64_t hash = tree_->nodes[parent].hash ^ hash_of(child.term);
  const std::size_t slot = slot_of(hash, parent, child.term);
  if (slots_[slot] >= 0) {
    Entry& entry = entries_[slots_[slot]];
    if (entry.child.verdict == Verdict::rejected && !survives) return;
    if (entry.survives && (!survives || entry.parent <= parent)) return;
    if (survives && !entry.survives) note_survivor(child.score);
    rejected_ -= entry.child.verdict == Verdict::rejected ? 1 : 0;
    entry = {child, hash, parent, survives};
  } else {
    slots_[slot] = count_of(entries_);
    entries_.push_back({child, hash, parent, survives});
    if (survives) note_survivor(child.score);
  }
  rejected_ += child.verdict == Verdict::rejected ? 1 : 0;

  if (2 * entries_.size() <= slots_.size()) return;
  slots_.assign(4 * slots_.size(), -1);
  for (int position = 0; position < count_of(entries_); ++position) {
    const Entry& entry = entries_[position];
    slots_[slot_of(entry.hash, entry.parent, entry.child.term)] = position;
  }
}

void Pool::note_survivor(double score) {
  if (!width_ || score >= cut_) return;
  const Index width = *width_;
  if (static_cast<Index>(best_.size()) < width) {
    best_.push_back(score);
    if (static_cast<Index>(best_.size()) < width) return;
    std::make_heap(best_.begin(), best_.end());
  } else {
    // The score replaces the top of the heap, and sinks to its place.
    Index hole = 0;
    for (Index below = 1; below < width; below = 2 * hole + 1) {
      below += best_[std::min(below + 1, width - 1)] > best_[below] ? 1 : 0;
      if (best_[below] <= score) break;
      best_[hole] = best_[below];
      hole = below;
    }
    best_[hole] = score;
  }
  cut_ = best_.front();
}

const std::vector<const Pool::Entry*>& Pool::ranked(const Penalty& penalty,
                                                    const TieBreak& tie_break) {
  order_.clear();
  const double limit = cut_ + penalty.tie(cut_);
  for (const Entry& entry : entries_) {
    if (entry.survives && entry.child.score <= limit)
      order_.emplace_back(entry.child.score, &entry);
  }
  const auto by_value = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::sort(order_.begin(), order_.end(), by_value);
  ranked_.clear();
  for (const auto& item : order_) ranked_.push_back(item.second);

  for (Index first = 0, last = 0; first < count_of(order_); first = last) {
    const double tied = order_[first].first + penalty.tie(order_[first].first);
    while (last < count_of(order_) && order_[last].first <= tied) ++last;
    if (last - first == 1) continue;
    std::sort(ranked_.begin() + first, ranked_.begin() + last, [](const Entry* a, const Entry* b) {
      return std::pair(a->parent, a->child.term) < std::pair(b->parent, b->child.term);
    });
    const std::vector<float> keys = tie_break({&ranked_[first], last - first}, first);
    if (keys.empty()) continue;
    for (Index i = first; i < last; ++i) order_[i] = {keys[i - first], ranked_[i]};
    std::stable_sort(order_.begin() + first, order_.begin() + last, by_value);
    for (Index i = first; i < last; ++i) ranked_[i] = order_[i].second;
  }
  return ranked_;
}

}  // namespace beamstep::detail

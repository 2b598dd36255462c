// Shares one tree among threads, each with a TreeSearch of its own.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "search/exact/search.hpp"
#include "search/exact/tree.hpp"

namespace beamstep::detail::exact {

/// Hands nodes from busy threads to idle ones.
template <class Node>
class NodeQueue {
 public:
  bool is_awaited() const { return waiting_.load(std::memory_order_relaxed) > 0; }

  void give(Node node) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(node));
    ++unfinished_;
    --waiting_;
    changed_.notify_one();
  }

  void finish_one() {
    const std::lock_guard lock(mutex_);
    if (--unfinished_ == 0) changed_.notify_all();
  }

  /// Waits for a node. Empty once no thread has any.
  std::optional<Node> take(const Monitor& monitor) {
    ++waiting_;
    while (true) {
      monitor.check();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, between_checks, [&] { return !spare_.empty() || unfinished_ == 0; });
      if (unfinished_ == 0) return std::nullopt;
      if (spare_.empty()) continue;
      Node node = std::move(spare_.back());
      spare_.pop_back();
      return node;
    }
  }

  std::vector<Node>& leftovers() { return spare_; }

 private:
  static constexpr std::chrono::milliseconds between_checks{5};  // for cancelling

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Node> spare_;
  int unfinished_ = 1;           // subtrees, with the first and the spare ones
  std::atomic<int> waiting_{0};  // idle threads less spare nodes
};

/// The first search is already under way. Returns whether the tree was exhausted. If not, every
/// node that remains is in one of the searches.
template <class Search>
bool explore_together(std::vector<Search>& searches, const Deadline& deadline,
                      const Monitor& monitor, const Monitor& progress) {
  NodeQueue<typename Search::Node> queue;
  monitor.parallel_for(count_of(searches), count_of(searches), [&](Index item, int) {
    Search& search = searches[item];
    while (true) {
      if (search.is_idle()) {
        auto node = queue.take(monitor);
        if (!node) return;
        search.begin_at(std::move(*node));
      }
      while (!search.is_idle() && !deadline.has_passed()) {
        monitor.check();
        progress.advance(search.explore(2 * work_between_checks));
        if (!queue.is_awaited()) continue;
        if (auto node = search.give_away()) queue.give(std::move(*node));
      }
      queue.finish_one();
      if (!search.is_idle()) return;
    }
  });
  // A node that was given away as time ran out may have found no taker.
  for (auto& node : queue.leftovers()) searches[0].set_aside(std::move(node));
  return std::all_of(searches.begin(), searches.end(),
                     [](auto& search) { return search.is_idle(); });
}

}  // namespace beamstep::detail::exact

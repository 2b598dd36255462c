// Runs the walkers: one alone at first, then all of them from the beam's incumbents.
#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "problem/factor.hpp"
#include "search/exact/methods.hpp"
#include "search/exact/walker.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail::exact {
namespace {

// Past these, one step of the tree, or the fits of the answer alone, would take too long.
constexpr int most_columns = 5000;
constexpr int most_sizes = 200;
// In multiply-adds. A search that ends within the first needs neither threads nor the beam.
constexpr double work_alone = 2e7;

/// Hands branches from busy walkers to idle ones.
class Exchange {
 public:
  bool is_hungry() const { return hungry_.load(std::memory_order_relaxed) > 0; }

  void give(Branch branch) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(branch));
    ++unfinished_;
    --hungry_;
    changed_.notify_one();
  }

  void finish_one() {
    const std::lock_guard lock(mutex_);
    if (--unfinished_ == 0) changed_.notify_all();
  }

  /// Waits for a branch. Empty once no walker has any.
  std::optional<Branch> take(const Monitor& monitor) {
    ++hungry_;
    while (true) {
      monitor.check();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, std::chrono::milliseconds(5),
                        [&] { return !spare_.empty() || unfinished_ == 0; });
      if (unfinished_ == 0) return std::nullopt;
      if (spare_.empty()) continue;
      Branch branch = std::move(spare_.back());
      spare_.pop_back();
      return branch;
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Branch> spare_;
  int unfinished_ = 1;          // walks, with the first walker's and the spare branches
  std::atomic<int> hungry_{0};  // waiting walkers less spare branches
};

// The first walker is already under way. Returns whether the tree was exhausted.
bool walk_together(std::vector<Walker>& walkers, const Deadline& deadline, const Monitor& monitor) {
  Exchange exchange;
  monitor.parallel_for(count_of(walkers), count_of(walkers), [&](Index item, int) {
    Walker& walker = walkers[item];
    while (true) {
      if (walker.is_idle()) {
        std::optional<Branch> branch = exchange.take(monitor);
        if (!branch) return;
        walker.begin_at(std::move(*branch));
      }
      while (!walker.is_idle() && !deadline.has_passed()) {
        monitor.check();
        walker.walk(2 * work_between_checks);
        if (!exchange.is_hungry()) continue;
        if (std::optional<Branch> branch = walker.give_away()) exchange.give(std::move(*branch));
      }
      exchange.finish_one();
      if (!walker.is_idle()) return;
    }
  });
  return std::all_of(walkers.begin(), walkers.end(), [](auto& walker) { return walker.is_idle(); });
}

void offer_beam(const Sample& sample, const Goal& goal, const Monitor& monitor,
                Incumbents& incumbents) {
  KeepRule rule;
  rule.steps = std::min(goal.max_size, most_sizes);
  rule.width = fallback_width;
  FrontierSearch search(sample.problem(), rule, goal.scoring, monitor.part(0));
  const Tree& tree = search.run(sample);
  // Best first, so that most of the rest fail their cutoff and are not fitted again.
  std::vector<int> order = sequence(0, count_of(tree.nodes));
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return tree.nodes[a].score < tree.nodes[b].score; });
  Matrix block;
  for (const int node : order) {
    if (tree.nodes[node].score > incumbents.cutoff(tree.nodes[node].size)) continue;
    monitor.check();
    incumbents.offer({tree.terms_of(node).begin(), tree.terms_of(node).end()}, block);
  }
}

}  // namespace

Forest branch_and_bound(const Sample& sample, const Goal& asked, const Deadline& deadline,
                        const Control& control) {
  const Monitor monitor(control);
  const Terms& terms = sample.problem().terms();
  const int columns = count_of(terms.model_columns(terms.candidates()));
  require(columns <= most_columns, "an exact search takes at most ", most_columns,
          " columns, but there are ", columns, ": exclude some, or use beam_search");
  Goal goal = asked;
  goal.max_size =
      static_cast<int>(std::clamp<double>(sample.distinct_rows() - 2, 0, goal.max_size));
  require(goal.Delta < infinity || goal.max_size <= most_sizes, "an exact search gives at most ",
          most_sizes, " sizes, but ", goal.max_size, " are asked for: set max_size");
  // A walker holds up to two matrices for each size.
  const double bytes =
      2.0 * sizeof(double) * (goal.max_size + 1) * static_cast<double>(Bordered::storage(columns));
  monitor.require_memory(bytes, "use a smaller max_size, or fewer columns");
  const auto threads = static_cast<int>(std::min<double>(
      monitor.threads(), static_cast<double>(control.memory_limit) / std::max(bytes, 1.0)));

  const Fitter fitter(sample, goal.scoring, monitor);
  goal.max_size = std::min(goal.max_size, count_of(fitter.reachable()));
  Incumbents incumbents(fitter, goal, monitor);
  std::vector<Walker> walkers;
  walkers.reserve(threads);
  walkers.emplace_back(fitter, incumbents, goal.max_size, monitor);
  walkers[0].begin_at_root();
  walkers[0].walk(work_alone);

  Forest forest;
  forest.stop_reason = StopReason::exhausted;
  if (!walkers[0].is_idle()) {
    offer_beam(sample, goal, monitor, incumbents);
    while (count_of(walkers) < threads) {
      walkers.emplace_back(fitter, incumbents, goal.max_size, monitor);
    }
    if (!walk_together(walkers, deadline, monitor)) forest.stop_reason = StopReason::time_limit;
  }
  for (const Incumbents::Entry& entry : incumbents.ranked()) {
    monitor.check();
    Model& model = forest.models.emplace_back(fitter.describe(entry.terms, entry.residual));
    if (goal.with_coefficients) model.coefficients = fitter.coefficients(entry.terms, monitor);
  }
  return forest;
}

}  // namespace beamstep::detail::exact

// Branch and bound (Land and Doig 1960), depth first. A node splits on one free term: first come
// the subsets that hold it, and then those that lack it.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "search/exact/relaxation.hpp"
#include "search/exact/term_rules.hpp"

namespace beamstep::detail::exact {

/// One thread's part of the search.
template <class Bounding>
class alignas(64) TreeSearch {
 public:
  using Node = typename Bounding::Node;

  TreeSearch(const typename Bounding::Fitter& fitter, Incumbents& incumbents,
             const Monitor& monitor)
      : space_(fitter.space()),
        incumbents_(incumbents),
        relaxation_(fitter, incumbents, monitor),
        rules_(space_, incumbents.goal().n_best),
        stack_(incumbents.goal().max_size + 1) {}

  Relaxation& relaxation() { return relaxation_; }
  bool is_idle() const { return depth_ == 0; }

  /// Takes on the whole tree.
  void begin_at_root() {
    Node root;
    for (const int term : space_.reachable()) {
      for (const int column : space_.terms().columns_of(term)) {
        root.free.push_back({column, term, false});
      }
    }
    root.most_size = incumbents_.goal().max_size;
    relaxation_.rebuild(root);
    stack_[0] = std::move(root);
    depth_ = 1;
  }

  /// An idle search takes on a node that another gave away.
  void begin_at(Node node) {
    node.work_before = relaxation_.work() - node.work_before;
    stack_[0] = std::move(node);
    depth_ = 1;
  }

  /// Takes on a node that will not be explored, so that least_score() covers it.
  void set_aside(Node node) { stack_.insert(stack_.begin() + depth_++, std::move(node)); }

  /// Gives up its largest node, unless that is its only one.
  std::optional<Node> give_away() {
    if (depth_ < 2) return std::nullopt;
    Node node = std::move(stack_[0]);
    node.work_before = relaxation_.work() - node.work_before;
    stack_.erase(stack_.begin());
    stack_.emplace_back();
    --depth_;
    return node;
  }

  /// Goes on for about `work` multiply-adds, or until it is idle. Returns the share of the tree
  /// that it finished.
  double explore(double work) {
    const double end = relaxation_.work() + work;
    while (depth_ > 0 && relaxation_.work() < end) step();
    return std::exchange(finished_share_, 0);
  }

  /// No wanted model that this search has yet to meet scores lower.
  double least_score() {
    double least = infinity;
    for (int level = 0; level < depth_; ++level) {
      Node& node = stack_[level];
      resume(node);
      if (obey_rules(node) && node.least_size <= node.most_size)
        least = std::min(least, relaxation_.least_score(node));
    }
    return least;
  }

 private:
  /// Of a node with bounds, about this share of the work is in the subsets that hold its term.
  static constexpr double typical_share = 0.7;

  // Moves on from the subsets that have been dealt with.
  void resume(Node& node) {
    if (node.last_width > 0) relaxation_.drop_last(node);
    node.least_size = std::max(node.least_size, node.size() + 1);
  }

  void step() {
    Node& node = stack_[depth_ - 1];
    resume(node);
    relaxation_.limits().assume(incumbents_.effects().surcharge(node.fixed));
    if (!obey_rules(node) || !relaxation_.narrow(node) || !trim_ties(node) ||
        relaxation_.offer_all(node)) {
      finished_share_ += node.share;
      --depth_;
    } else if (relaxation_.is_due_for_rebuilding(node)) {
      relaxation_.rebuild(node);
    } else {
      branch(node);
    }
    relaxation_.limits().assume(0);
  }

  // Drops the terms that can no longer join. Returns whether the node may hold a model.
  bool obey_rules(Node& node) {
    if (rules_.empty()) return true;
    const bool ties_go_by_terms =
        !Bounding::may_fit_perfectly(node) && !incumbents_.effects().has_surcharges();
    if (!rules_.examine(node, ties_go_by_terms)) return false;
    for (const int term : rules_.barred()) {
      node.move_last(term);
      relaxation_.drop_last(node);
    }
    return true;
  }

  void branch(Node& parent) {
    int term = relaxation_.strongest_term(parent);
    if (!Bounding::has_bounds(parent)) term = rules_.highest_in_set(term);
    parent.move_last(rules_.empty() ? term : rules_.first_to_decide(term));
    Node& child = stack_[depth_++];
    relaxation_.fix_last(parent, child);
    // Without bounds, the share of the work is that of the subsets.
    child.share =
        parent.share *
        (Bounding::has_bounds(parent) ? typical_share : parent.room() / (parent.free_terms + 1.0));
    parent.share -= child.share;
    if (child.least_size <= child.size() && child.size() <= child.most_size) {
      relaxation_.offer_fixed(child);
    }
  }

  // No bound can tell perfect fits apart, but the rule for ties can: no subset comes before a
  // perfect fit of the node's lowest terms, with the least shrunk loss that it allows. Returns
  // whether any size is left.
  bool trim_ties(Node& node) {
    if (!Bounding::may_fit_perfectly(node) || incumbents_.goal().n_best == unlimited) return true;
    if (incumbents_.effects().has_surcharges()) return true;  // then they do not tie
    std::vector<int> lowest;
    for (const Subsets::Column& column : node.free) lowest.push_back(column.term);
    std::sort(lowest.begin(), lowest.end());
    lowest.erase(std::unique(lowest.begin(), lowest.end()), lowest.end());
    for (; node.most_size >= node.least_size; --node.most_size) {
      std::vector<int> first = node.fixed;
      append(first, Span<int>(lowest).part(0, node.room()));
      std::sort(first.begin(), first.end());
      const Fit fit = relaxation_.perfect_fit(node, node.most_size);
      if (!incumbents_.is_outranked(incumbents_.scored(std::move(first), fit))) return true;
    }
    return false;
  }

  const ColumnSpace& space_;
  Incumbents& incumbents_;
  Bounding relaxation_;
  TermRules rules_;

  // Each of the first depth_ - 1 has a term still to drop. Those after depth_ are spare memory.
  std::vector<Node> stack_;
  int depth_ = 0;
  double finished_share_ = 0;  // not yet reported
};

}  // namespace beamstep::detail::exact

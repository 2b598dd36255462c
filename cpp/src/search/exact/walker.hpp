// One thread's depth-first walk of the tree: fix a term, and later drop it.
#pragma once

#include <optional>
#include <vector>

#include "search/exact/bounds.hpp"

namespace beamstep::detail::exact {

class alignas(64) Walker {
 public:
  Walker(const Fitter& fitter, Incumbents& incumbents, int max_size, Monitor monitor);

  /// Takes on the whole tree.
  void begin_at_root();
  /// An idle walker takes on a branch that another gave away.
  void begin_at(Branch branch);
  bool is_idle() const { return depth_ == 0; }

  /// Goes on for about `work` multiply-adds, or until it is idle.
  void walk(double work);
  /// Gives up its largest branch, unless that is its only one.
  std::optional<Branch> give_away();

 private:
  void step();
  void refresh(Branch& branch);
  void descend(Branch& parent);
  bool settle_worn_columns(Branch& branch);
  void drop_orphans(Branch& branch);
  bool trim_ties(Branch& branch);
  int next_term(Branch& branch);
  void offer_singles(Branch& branch);
  void offer_pairs(Branch& branch);
  void offer(const Branch& branch, std::initializer_list<int> more);

  const Fitter& fitter_;
  Incumbents& incumbents_;
  int max_size_;
  Monitor monitor_;
  Limits limits_;
  Bounds bounds_;

  // Each of the first depth_ - 1 has a term still to drop. Those after depth_ are spare memory.
  std::vector<Branch> stack_;
  int depth_ = 0;
  double work_ = 0;
  double finished_share_ = 0;  // not yet reported

  enum class Role : char { absent, free, fixed };
  std::vector<Role> roles_;  // by term, as of the last drop_orphans()
  std::vector<int> subset_;
  std::vector<int> positions_;
  Matrix block_;
};

}  // namespace beamstep::detail::exact

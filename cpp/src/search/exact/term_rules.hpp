// What the constraints, and exact dependence among terms, mean for a node: which terms can no
// longer join, and which must.
#pragma once

#include <cstdint>
#include <vector>

#include "search/exact/column_space.hpp"
#include "search/exact/subsets.hpp"

namespace beamstep::detail::exact {

/// Holds one thread's scratch memory.
class TermRules {
 public:
  TermRules(const ColumnSpace& space, int n_best);

  /// Whether no node is ever affected.
  bool empty() const {
    return parts_.empty() && !space_.constraints().has_limits() && space_.dependent_sets().empty();
  }

  /// Returns whether the node may hold a wanted model. The next members then speak of this
  /// node.
  bool examine(Subsets& node, bool ties_go_by_terms);
  /// The free terms that no model of the node holds.
  const std::vector<int>& barred() const { return barred_; }
  /// The free term to branch on in place of this one. A term's parts are decided before it.
  int first_to_decide(int term) const;
  /// The same for a node that has no bounds until its dependent sets are decided.
  int highest_in_set(int term) const;

 private:
  enum class Role : std::uint8_t { absent, free, fixed };

  bool lacks_a_part(int term) const;
  void bar(int term);
  double equivalents_in(const std::vector<int>& set) const;
  bool ration_sets(Subsets& node, bool ties_go_by_terms);

  const ColumnSpace& space_;
  int n_best_;
  std::vector<std::vector<int>> parts_;  // by term: all that it needs, however indirectly
  std::vector<Role> roles_;              // by term
  std::vector<int> barred_;
  std::vector<int> held_;
  std::vector<std::int8_t> left_out_;  // by dependent set
};

}  // namespace beamstep::detail::exact

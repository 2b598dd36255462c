// What the constraints mean for a node: which terms can no longer join, and which must.
#pragma once

#include <cstdint>
#include <vector>

#include "search/exact/column_space.hpp"
#include "search/exact/subsets.hpp"

namespace beamstep::detail::exact {

/// Holds one thread's scratch memory.
class TermRules {
 public:
  explicit TermRules(const ColumnSpace& space);

  /// Whether no node is ever affected.
  bool empty() const { return parts_.empty(); }

  /// Returns whether the node may hold a model. The next two members then speak of this node.
  bool examine(const Subsets& node);
  /// The free terms that no model of the node holds.
  const std::vector<int>& barred() const { return barred_; }
  /// The free term to branch on in place of this one. A term's parts are decided before it.
  int first_to_decide(int term) const;

 private:
  enum class Role : std::uint8_t { absent, free, fixed };

  bool lacks_a_part(int term) const;

  const ColumnSpace& space_;
  std::vector<std::vector<int>> parts_;  // by term: all that it needs, however indirectly
  std::vector<Role> roles_;              // by term
  std::vector<int> barred_;
};

}  // namespace beamstep::detail::exact

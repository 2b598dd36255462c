// Which sets of candidate terms are models. Every search asks here, and knows no rule itself.
#pragma once

#include <utility>
#include <vector>

#include "data/terms.hpp"

namespace beamstep::detail {

/// Sets of terms are ascending, and lack the forced terms.
class Constraints {
 public:
  Constraints(const Rules& rules, const Terms& terms);

  /// Whether every set is a model.
  bool empty() const { return prerequisites_.empty(); }
  bool admits(Span<int> held) const;
  /// Appends the candidates that may not join `held` in one step.
  void block(Span<int> held, std::vector<int>& blocked) const;
  /// Those of the candidates that some model holds.
  std::vector<int> reachable(const Terms& terms) const;
  /// `held` less the term and all that need it.
  std::vector<int> without(Span<int> held, int term) const;
  /// (term, part) for each candidate term and each of its parts that is not forced, sorted.
  const std::vector<std::pair<int, int>>& prerequisites() const { return prerequisites_; }

 private:
  std::vector<std::pair<int, int>> prerequisites_;
};

}  // namespace beamstep::detail

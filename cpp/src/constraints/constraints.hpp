// Which sets of candidate terms are models. Every search asks here, and knows no rule itself.
//
// A model counts if admits() takes its terms and signs_hold() its coefficients. Rules are of three
// kinds. A *limit* (never_together, the budget), once broken, stays broken in every larger set. A
// *need* (a requirement, a prerequisite) is mended by adding a term. A sign can go either way.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "beamstep/forest.hpp"
#include "data/terms.hpp"

namespace beamstep::detail {

/// Sets of terms are ascending, and lack the forced terms.
class Constraints {
 public:
  /// Refuses rules that contradict each other or the forced terms. `terms` must outlive it.
  Constraints(const Rules& rules, const Terms& terms);

  /// Whether every set is a model, whatever its coefficients.
  bool empty() const { return needs_.empty() && !has_limits() && !has_signs(); }
  bool has_limits() const { return !rivalries_.empty() || !priced_.empty(); }
  bool has_signs() const { return !signs_.empty(); }

  /// Whether the set meets every limit and need.
  bool admits(Span<int> held) const;
  /// If false, no set that holds these terms is a model. They may be in any order.
  bool within_limits(Span<int> held) const;
  /// Whether no model holds both `held` and the term, which is not one of them.
  bool bars(Span<int> held, int term) const;
  /// Appends, ascending, the candidates outside the model `held` that may not join it alone.
  void block(Span<int> held, std::vector<int>& blocked) const;

  /// All that must come with the term, however indirectly, and that `held` lacks. Ascending.
  std::vector<int> companions(Span<int> held, int term) const;
  /// The candidates that have requirements, ascending.
  const std::vector<int>& leaders() const { return leaders_; }
  /// Whether a greedy search may add the term and its companions() to the model `held` in one move.
  /// An interaction waits for its parts, unless what it requires brings them.
  bool may_lead(Span<int> held, int term, Span<int> companions) const;
  /// `held` less the term and all that need it.
  std::vector<int> without(Span<int> held, int term) const;
  /// Those of the candidates that some model holds, signs apart.
  std::vector<int> reachable(const Terms& terms) const;
  /// (term, part) for each candidate and each term that it needs and that is not forced, sorted.
  /// Requirements are among them, and those may form a cycle, whose terms enter together.
  const std::vector<std::pair<int, int>>& prerequisites() const { return needs_; }

  /// +1 or -1, or 0 for a column whose coefficients are free.
  int sign_of(int column) const { return has_signs() ? signs_[column] : 0; }
  /// Whether any column of the forced terms or of these has a sign.
  bool is_signed(Span<int> held) const;
  /// Whether no slope has the wrong sign. 0, as of an aliased column, has neither. `slopes` is
  /// row-major columns x predictors, without the intercept, in any positive units.
  bool signs_hold(Span<int> columns, const double* slopes, int predictors = 1) const;
  /// The shrunk fit of an unbounded model, which predicts, must have them too.
  bool signs_hold(const Coefficients& coefficients) const;

 private:
  using Pair = std::pair<int, int>;
  using Pairs = std::vector<Pair>;

  /// The run of pairs that begin with the term.
  static Span<Pair> pairs_of(const Pairs& sorted, int term);
  void read_needs(const Rules& rules);
  void read_rivalries(const Rules& rules);
  void read_costs(const Rules& rules);
  void read_signs(const Rules& rules);
  void refuse_required_rivals(const Rules& rules) const;
  double cost_of(Span<int> held) const;

  const Terms& terms_;
  Pairs needs_;         // (term, part), sorted, as are the next two
  Pairs requirements_;  // those of needs_ that a term may bring with it
  Pairs groups_;        // (term, position in rivalries_)
  std::vector<int> leaders_;
  std::vector<std::vector<int>> rivalries_;  // never_together, less the forced and excluded terms
  std::vector<int> shut_out_;                // the rivals of forced terms, ascending
  std::vector<double> costs_;                // by term
  std::vector<int> priced_;                  // the candidates that cost something, dearest first
  double spare_ = 0;                         // of the budget, after the forced terms
  std::vector<std::int8_t> signs_;           // by column
  bool forced_are_signed_ = false;
};

}  // namespace beamstep::detail

// The one forward search. Its keep-rule makes it multi-path selection, a beam, or stepwise:
//
//     frontier(k + 1) = the `width` best of { M + t : M in frontier(k),
//         score(M + t) <= min(score(M) - eps, min_u score(M + u) + delta) }.
//
// The multi-path rule is that of the R package multipathaic. A beam has neither eps nor delta.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "scorers/scorer.hpp"
#include "search/frontier/leaps.hpp"
#include "search/frontier/pool.hpp"

namespace beamstep::detail {

struct KeepRule {
  int steps = 0;
  /// A child must beat its parent by eps, and a perfect fit ends its path. A beam has no eps.
  std::optional<double> eps;
  double delta = infinity;
  std::optional<int> width;
  /// Whether to find out how many candidates were rejected, and whether the width cut any model.
  bool keeps_counts = false;
};

/// Lowers a request's ceiling as the final scores of its children come in. A child cannot survive
/// that scores a window above one sibling, or above as many of them as the width.
class Siblings {
 public:
  Siblings(const KeepRule& rule, Request& request) : rule_(rule), request_(request) {}
  void note(const Child& child);

 private:
  const KeepRule& rule_;
  Request& request_;
  std::vector<double> scores_;  // ascending
};

/// One object may run many samples in turn, and then reuses its memory.
class FrontierSearch {
 public:
  FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                 const Monitor& monitor);
  FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                 const Monitor& monitor, std::unique_ptr<Scorer> scorer);

  /// Throws StartFailure if the starting model cannot be fitted.
  const Tree& run(const Sample& sample);
  /// Throws StartFailure if the last run found no model that has the signs. So does forest().
  void require_models() const;

  /// The last run, whose sample must still exist. Its models are the nodes from first_model on.
  Forest forest(bool with_coefficients);
  Coefficients coefficients(int node);
  Scorer& scorer() { return *scorer_; }
  const Penalty& penalty() const { return penalty_; }

  /// After a run that took all of its steps, adds the best model of the next size to its tree.
  /// Returns whether there was one. If not, the run is over.
  bool look_ahead();

 private:
  struct alignas(64) Workspace {
    std::vector<int> blocked;
    std::vector<Child> children;
    Index candidates = 0;
    std::vector<int> leaders;  // of the parent's leaps, by position in companions_
    std::vector<int> added;
    std::vector<int> columns;
    Slopes slopes;
  };

  void start(const Sample& sample);
  bool take_step(int size);
  Span<const Pool::Entry*> rank_children(int size, double cost);
  void extend(int worker, int parent, const Penalty& penalty, const Monitor& monitor);
  void block_terms(int parent, Workspace& workspace) const;
  void propose(int worker, Request request, const Monitor& monitor);
  void resolve(int worker, Request request, Child& child);
  double resolve_bounded(int worker, Request request, double best);
  void extend_perfect(int worker, const Request& request);
  std::vector<float> break_tie(Span<const Pool::Entry*> tied, Index position);
  void keep(int size, Span<const Pool::Entry*> survivors);
  bool ends_path(int node) const { return rule_.eps && tree_.nodes[node].perfect; }
  std::unique_lock<std::mutex> lock_pool();

  // In constrained.cpp.
  /// The search's last word on a fitted child, which adds these terms. It may forbid the child, or
  /// raise its score.
  void judge(int worker, int parent, Span<int> added, Child& child);
  void judge_scored(int worker, Request request);
  std::optional<bool> signs_by(const Slopes& slopes) const;
  bool reported_signs_hold(Span<int> terms) const;
  void list_columns(Span<int> terms, std::vector<int>& columns) const;
  void list_companions(int position, Span<int> held, std::vector<int>& out) const;
  void plan_leaps(int parent, Workspace& workspace) const;
  Child score_leap(int worker, int parent, Span<int> added, double ceiling);
  bool is_sound_leap(int worker, int parent, Span<int> added, const Child& leap);
  double take_leaps(int worker, const Request& request, double best);

  const Problem& problem_;
  KeepRule rule_;
  Scoring scoring_;
  Monitor monitor_;
  std::unique_ptr<Scorer> scorer_;

  std::vector<std::vector<int>> companions_;  // of each of the constraints' leaders
  int longest_leap_ = 0;

  const Sample* sample_ = nullptr;
  Penalty penalty_;
  std::vector<Penalty> penalties_;  // by size, as far as a leap reaches
  WaitingLeaps waiting_;
  bool waives_forced_signs_ = false;
  Tree tree_;
  Pool pool_;
  std::mutex pool_mutex_;
  int workers_ = 1;
  std::vector<Workspace> workspaces_;
  Forest outline_;  // all but the models
};

}  // namespace beamstep::detail

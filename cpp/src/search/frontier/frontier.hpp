// The one forward search. Its keep-rule makes it multi-path selection, a beam, or stepwise.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "scorers/scorer.hpp"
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

/// One object may run many samples in turn, and then reuses its memory.
class FrontierSearch {
 public:
  FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                 const Monitor& monitor);
  FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                 const Monitor& monitor, std::unique_ptr<Scorer> scorer);

  /// Throws StartFailure if the starting model cannot be fitted.
  const Tree& run(const Sample& sample);

  /// The last run, whose sample must still exist.
  Forest forest(bool with_coefficients);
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
  };

  void start(const Sample& sample);
  bool take_step(int size);
  void extend(int worker, int parent, const Penalty& penalty, const Monitor& monitor);
  void block_terms(int parent, Workspace& workspace) const;
  double resolve_bounded(int worker, Request request, double best);
  void extend_perfect(int worker, const Request& request);
  std::vector<float> break_tie(Span<const Pool::Entry*> tied, Index position);
  void keep(Span<const Pool::Entry*> survivors);
  bool ends_path(int node) const { return rule_.eps && tree_.nodes[node].perfect; }
  std::unique_lock<std::mutex> lock_pool();

  const Problem& problem_;
  KeepRule rule_;
  Scoring scoring_;
  Monitor monitor_;
  std::unique_ptr<Scorer> scorer_;

  Penalty penalty_;
  Tree tree_;
  Pool pool_;
  std::mutex pool_mutex_;
  int workers_ = 1;
  std::vector<Workspace> workspaces_;
  Forest outline_;  // all but the models
};

}  // namespace beamstep::detail

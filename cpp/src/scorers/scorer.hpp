// What the frontier search asks of a way to fit models. It knows no family; a scorer, no rule.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "problem/sample.hpp"
#include "scorers/criterion.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

/// What to advise when a search needs too much memory.
constexpr const char* narrower_search = "use a smaller L or width, delta, or K or max_size";

enum class Verdict : std::uint8_t {
  scored,
  bounded,    ///< not fitted: `score` is only a lower bound
  aliased,    ///< the term adds no rank
  rejected,   ///< no residual degree of freedom, no valid fit, or no defined score
  forbidden,  ///< fitted, but the search's rules refuse it. No scorer says this
};

/// A parent plus one term.
struct Child {
  double score = infinity;
  double deviance = 0;  ///< as Model::deviance, in any units that the scorer likes
  double guess = 0;     ///< ranks bounded siblings: the lowest, and most promising, is fitted first
  std::int64_t handle = 0;  ///< the scorer's own, valid until the next step begins
  int term = -1;
  int rank = 0;  ///< with the intercept
  Verdict verdict = Verdict::rejected;
  bool perfect = false;
  bool unbounded = false;  ///< as in Model
};

/// A kept model. Node 0 is the starting model; each frontier is a run of nodes of one size,
/// best first. It holds its parent's terms, `term`, and after a leap all that `term` requires.
struct Node : Child {
  int parent = -1;
  int size = 0;
  Index first_term = 0;
  std::uint64_t hash = 0;
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<int> term_pool;
  int deepest = 0;  ///< the first node of the last frontier
  /// Earlier nodes are only steps on the way: a forced term has the wrong sign in them.
  int first_model = 0;

  /// Ascending.
  Span<int> terms_of(int node) const {
    return {term_pool.data() + nodes[node].first_term, nodes[node].size};
  }
};

struct Request {
  int parent;
  Span<int> blocked;  ///< terms that may not enter: the parent's own, then any others
  const Penalty& penalty;
  double ceiling;  ///< a child that scores above this is of no interest
  double window;   ///< nor is one that scores this far above one of its siblings
  bool list_rejected;
  /// If not, the search may yet forbid a child or raise its score, so one child's score says
  /// nothing of whether another is of interest: neither `window` nor the width may prune.
  bool scores_are_final = true;
};

/// A child's coefficients, without the intercept, in the core's units.
struct Slopes {
  std::vector<int> columns;
  std::vector<double> values;  ///< row-major columns x predictors
  int predictors = 1;
  double accuracy = 0;  ///< no value errs by more
};

/// How large a search will be at most, so that a scorer can choose its method.
struct Plan {
  int steps;
  double width;
  bool is_reported = false;  ///< the user will read its scores, and not just its choices
};

/// Calls with different `worker` numbers may run at once. Nothing that a scorer returns may depend
/// on the worker or on the order of calls, except that a ceiling may stop a fit early.
class Scorer {
 public:
  Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  /// Forgets any earlier search, but keeps its buffers. The sample must outlive the search.
  /// Throws StartFailure if the family cannot be fitted to these rows.
  virtual Dimensions begin(const Sample& sample, const Plan& plan) = 0;
  /// Fits the intercept and the forced terms.
  virtual Child start(const Penalty& penalty) = 0;
  /// Takes note of a new frontier, the tree's last.
  virtual void keep(const Tree& tree) = 0;
  /// Prepares to extend that frontier. Returns the multiply-adds that one parent will cost.
  virtual double begin_step(const Tree& tree) = 0;

  /// Appends the children that may be of interest, scored or bounded. `monitor` has the threads
  /// that this one parent may use. For a perfect parent it need only prepare for resolve().
  virtual void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
                       std::vector<Child>& children) = 0;
  /// Fits a bounded child of this worker's latest parent. It may instead raise the child's bound
  /// above request.ceiling.
  virtual void resolve(int worker, const Tree& tree, const Request& request, Child& child) = 0;
  /// Scores this worker's latest parent plus the columns of several terms, or bounds it above
  /// request.ceiling. Its handle lasts the whole search. With a scorer that cannot, a term waits
  /// for what it requires.
  virtual Child leap(int /*worker*/, const Request& /*request*/, Span<int> /*columns*/) {
    return {};
  }
  /// For a scored child of full rank, which adds `columns` to this worker's latest parent. Returns
  /// false if they are not well determined.
  virtual bool slopes(int /*worker*/, const Child& /*child*/, Span<int> /*columns*/,
                      Slopes& /*out*/) {
    return false;
  }

  /// Separated models tie in score. This ranks them, for a child of this step that is unbounded:
  /// its loss under a weak ridge prior.
  virtual double shrunk_loss(int /*worker*/, const Child& /*child*/) { return 0; }
  /// Puts first the terms that promise to lower that most, for this worker's latest parent.
  virtual void sort_by_promise(int /*worker*/, std::vector<int>& /*terms*/) {}

  /// Fills in the model's deviance, and returns -2 log-likelihood.
  virtual double describe(const Node& node, Model& model) const = 0;
  virtual Coefficients coefficients(const Tree& tree, int node) = 0;
};

/// The scorer of the problem's family, for up to monitor.threads() workers.
std::unique_ptr<Scorer> make_scorer(const Problem& problem, Separation separation,
                                    const Monitor& monitor);

}  // namespace beamstep::detail

// The best models met so far, shared by all threads, and what a rival must beat.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <queue>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "scorers/criterion.hpp"
#include "search/exact/search.hpp"

namespace beamstep::detail::exact {

struct Fit {
  int rank = 0;  ///< with the intercept and the forced columns
  double deviance = 0;
  double minus_two_log_likelihood = 0;
  bool perfect = false;
  bool unbounded = false;
  /// Of a separated model: its loss under a weak ridge prior, which breaks ties. In single
  /// precision, copies of a column tie again.
  float shrunk_loss = 0;
};

/// Every model that ties with the last one wanted is kept until the end, so the outcome does not
/// depend on the order in which models are offered.
class Incumbents {
 public:
  struct Entry {
    double score;
    std::vector<int> terms;  ///< ascending
    Fit fit;

    bool operator<(const Entry& other) const {
      return std::tie(score, fit.shrunk_loss, terms) <
             std::tie(other.score, other.fit.shrunk_loss, other.terms);
    }
  };

  /// `penalty` is for any size.
  Incumbents(const Goal& goal, const Penalty& penalty, Monitor monitor);

  const Goal& goal() const { return goal_; }
  /// Infinite where a model of this size and rank has no score.
  double penalty(int size, int rank) const { return sizes_[size].penalty(rank); }
  /// The design effects, which are the same at every size.
  const Penalty& effects() const { return sizes_[0].penalty; }
  Entry scored(std::vector<int> terms, const Fit& fit) const;
  Model describe(const Entry& entry) const;

  /// Keeps the model of these ascending terms if it is good enough.
  void offer(const std::vector<int>& terms, const Fit& fit);

  /// No model of this size that scores higher is wanted. It only falls.
  double cutoff(int size) const { return sizes_[size].cutoff.load(std::memory_order_relaxed); }
  /// Whether n_best models come before this one, in the order of entries.
  bool is_outranked(const Entry& entry);

  /// Once no thread offers models:
  double best_score() const { return best_score_; }
  /// Whether more than max_models are wanted.
  bool is_cut() const { return count() > goal_.max_models; }
  /// By size, then by score. Ties go to the least shrunk loss, and then to the lowest terms.
  std::vector<Entry> ranked() const;

 private:
  struct Size {
    Penalty penalty;
    std::set<Entry> best;  // at most n_best
    std::set<Entry> tied;  // with the last of them
    std::atomic<double> cutoff{infinity};
  };

  double tie(double score) const { return sizes_[0].penalty.tie(score); }
  void lower_cutoff(int size, double score);
  void lower_all_cutoffs(double score);
  Index count() const;
  void sort_ties(std::vector<Entry>::iterator first, std::vector<Entry>::iterator end) const;

  Goal goal_;
  Monitor monitor_;
  std::mutex mutex_;
  std::vector<Size> sizes_;
  double best_score_ = infinity;
  std::priority_queue<double> lowest_scores_;  // one more than max_models, to know if that cuts
  double bytes_ = 0;
};

/// One thread's view of the cutoffs, on the scale of a relaxation's loss: the RSS, or half the
/// deviance. That saves a penalty, and perhaps a logarithm, for each bound.
class Limits {
 public:
  /// `loss_at` gives the most loss that a model with that -2 log-likelihood can seem to have.
  Limits(const Incumbents& incumbents, int starting_rank, std::function<double(double)> loss_at)
      : incumbents_(incumbents),
        starting_rank_(starting_rank),
        loss_at_(std::move(loss_at)),
        sizes_(incumbents.goal().max_size + 1) {}

  /// From now on, the limits are for models that pay at least this surcharge.
  void assume(double surcharge) { surcharge_ = surcharge; }

  /// No model of this size, and at least this rank, is wanted if its loss is higher.
  double operator()(int size, int rank) {
    Size& known = sizes_[size];
    const int surplus = rank - size - starting_rank_;
    if (known.cutoff != incumbents_.cutoff(size) - surcharge_ ||
        surplus >= count_of(known.by_surplus)) {
      update(size, surplus);
    }
    return known.by_surplus[surplus];
  }

 private:
  struct Size {
    double cutoff = infinity;
    std::vector<double> by_surplus;  // the rank beyond one column a term
  };

  void update(int size, int surplus);

  const Incumbents& incumbents_;
  int starting_rank_;
  double surcharge_ = 0;
  std::function<double(double)> loss_at_;
  std::vector<Size> sizes_;
};

}  // namespace beamstep::detail::exact

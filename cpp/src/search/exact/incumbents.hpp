// The best models met so far, shared by all threads, and the RSS that a rival must beat.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "search/exact/fitter.hpp"
#include "search/exact/methods.hpp"

namespace beamstep::detail::exact {

/// Every model that ties with the last one wanted is kept until the end, so the outcome does not
/// depend on the order in which models are offered.
class Incumbents {
 public:
  struct Entry {
    double score;
    std::vector<int> terms;  ///< ascending
    Residual residual;

    bool operator<(const Entry& other) const {
      return std::tie(score, terms) < std::tie(other.score, other.terms);
    }
  };

  Incumbents(const Fitter& fitter, const Goal& goal, const Monitor& monitor);

  /// Scores the ascending terms, and keeps them if they are good enough. `block` is scratch.
  void offer(const std::vector<int>& terms, Matrix& block);

  /// No model of this size that scores higher is wanted. It only falls.
  double cutoff(int size) const { return sizes_[size].cutoff.load(std::memory_order_relaxed); }
  /// Whether n_best models come before this one, by score and then by terms.
  bool is_outranked(const Entry& entry);

  /// By size, then by score. Ties go to the lowest terms.
  std::vector<Entry> ranked() const;

 private:
  struct Size {
    std::set<Entry> best;  // at most n_best
    std::set<Entry> tied;  // with the last of them
    std::atomic<double> cutoff{infinity};
  };

  void lower_cutoff(int size, double score);

  const Fitter& fitter_;
  Goal goal_;
  Monitor monitor_;
  std::mutex mutex_;
  std::vector<Size> sizes_;
  double best_score_ = infinity;
  double bytes_ = 0;
};

/// One thread's view of the cutoffs on the scale of the RSS, which saves a logarithm a bound.
class Limits {
 public:
  Limits(const Fitter& fitter, const Incumbents& incumbents, int max_size)
      : fitter_(fitter), incumbents_(incumbents), sizes_(max_size + 1) {}

  /// No model of this size, and at least this rank, is wanted if its RSS is higher.
  double operator()(int size, int rank) {
    Size& known = sizes_[size];
    const int surplus = rank - size - fitter_.starting_rank();
    if (known.cutoff != incumbents_.cutoff(size) || surplus >= count_of(known.by_surplus)) {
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

  const Fitter& fitter_;
  const Incumbents& incumbents_;
  std::vector<Size> sizes_;
};

}  // namespace beamstep::detail::exact

// What the tree asks of a way to bound the loss of a node's subsets. It knows no family.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <utility>
#include <vector>

#include "search/exact/column_space.hpp"
#include "search/exact/incumbents.hpp"
#include "search/exact/subsets.hpp"

namespace beamstep::detail::exact {

/// Work is counted in multiply-adds. The bookkeeping of one node costs about this many.
constexpr double overhead_of_a_step = 1000;

/// Of ColumnSpace::project(), from the block that it filled.
inline double cost_of_projecting(const Matrix& block) {
  return overhead_of_a_step + static_cast<double>(block.rows() * block.columns() * block.columns());
}

/// One thread's relaxation. A node takes well under a microsecond, so the tree is a template over
/// the derived class, which has these members:
///
///     Fitter                     the data, shared by all threads
///     Node                       Subsets and more. move_last(term) readies a term to be decided
///     rebuild(node)              computes the node's bounds afresh, or for the first time
///     is_due_for_rebuilding(node)
///     has_bounds(node)           whether dropping a term can raise them
///     narrow(node)               trims its sizes, and returns whether any is left
///     offer_all(node)            offers its subsets, if that beats branching, and says whether it
///     did strongest_term(node)       the free term to branch on fix_last(parent, child),
///     drop_last(node) offer_fixed(node)          offers the fixed terms alone, unless a bound
///     rules them out may_fit_perfectly(node), perfect_fit(node, size)      as of the last narrow()
///     least_score(node)          a lower bound on the score of its subsets
///     cost_of_a_model            roughly, over that of least squares
///
/// Bounds only ever rule models out. What is compared and reported is the fit of offer_model(),
/// which depends on the terms alone, so the path through the tree cannot change the answer.
class Relaxation {
 public:
  /// Fits the ascending terms, and offers them to the incumbents if they are a model.
  virtual void offer_model(const std::vector<int>& terms) = 0;
  /// All that this thread has done.
  double work() const { return work_; }

  Limits& limits() { return limits_; }

 protected:
  /// `loss_at` is that of Limits.
  Relaxation(const ColumnSpace& space, Incumbents& incumbents, Monitor monitor,
             std::function<double(double)> loss_at)
      : incumbents_(incumbents),
        monitor_(std::move(monitor)),
        limits_(incumbents, space.starting_rank(), std::move(loss_at)) {}
  Relaxation(Relaxation&&) = default;
  ~Relaxation() = default;

  /// Offers the node's fixed terms and some more.
  void offer(const Subsets& node, std::initializer_list<int> more) {
    subset_ = node.fixed;
    subset_.insert(subset_.end(), more);
    std::sort(subset_.begin(), subset_.end());
    offer_model(subset_);
  }

  Incumbents& incumbents_;
  Monitor monitor_;
  Limits limits_;
  double work_ = 0;

 private:
  std::vector<int> subset_;
};

}  // namespace beamstep::detail::exact

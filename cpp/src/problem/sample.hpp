// The rows of one search: all of them, one draw, or a summary that stands in for them.
#pragma once

#include <vector>

#include "linear/matrix.hpp"
#include "problem/problem.hpp"

namespace beamstep::detail {

/// Holds row numbers only. Values are read from the user's memory a block at a time.
class Sample {
 public:
  /// Every row of positive weight, or the problem's summary.
  explicit Sample(const Problem& problem);
  /// A draw: counts[i] is how often problem.rows()[i] is in it. A count is a frequency.
  Sample(const Problem& problem, const std::vector<int>& counts);
  /// A summary with the problem's origins, which must outlive the sample.
  Sample(const Problem& problem, const Summary& summary);

  const Problem& problem() const { return *problem_; }
  bool is_summary() const { return summary_ != nullptr; }
  /// The rows that pack() gives: the distinct rows, or those of the summary's factor.
  Index size() const;
  /// The n of the criteria: rows, each as often as it was drawn.
  double observations() const { return observations_; }
  double distinct_rows() const;
  double log_weight_sum() const { return log_weight_sum_; }

  Index row(Index position) const { return rows_.empty() ? position : rows_[position]; }
  int count(Index position) const { return counts_.empty() ? 1 : counts_[position]; }
  /// The row's weight times its count.
  double weight(Index position) const {
    const VectorView weights = problem_->data().weights;
    return count(position) * (weights.empty() ? 1 : weights[row(position)]);
  }

  enum class Weighting { none, root };
  /// Writes `length` rows from `first` of the standardised columns to out, out + stride, ...,
  /// and pads them with zeros. `root` multiplies each row by the square root of its weight.
  void pack(Span<int> columns, Index first, Index length, Weighting weighting, double* out,
            Index stride) const;
  /// Reshapes `out`, and packs into it with root weights.
  void pack(Span<int> columns, Index first, Index length, Matrix& out) const;

 private:
  void weigh();
  void pack_column(int column, Index first, Index length, const double* roots, double* out) const;
  Index pack_adjacent(Span<int> columns, Index first, Index length, const double* roots,
                      double* out, Index stride) const;

  const Problem* problem_;
  const Summary* summary_ = nullptr;
  Index size_ = 0;
  std::vector<Index> rows_;  // empty for 0, 1, 2, ...
  std::vector<int> counts_;  // empty for all ones
  Matrix roots_;             // no columns for all ones
  double observations_ = 0;
  double log_weight_sum_ = 0;
};

}  // namespace beamstep::detail

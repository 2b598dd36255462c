// The rows of one search: all of them, one draw, or a summary that stands in for them.
#pragma once

#include <cstdint>
#include <vector>

#include "data/rows.hpp"
#include "linear/matrix.hpp"
#include "problem/problem.hpp"

namespace beamstep::detail {

/// Holds row numbers only. Values are read from the user's memory a block at a time.
class Sample : public Rows {
 public:
  /// Every row of positive weight, as often as its frequency, or the problem's summary.
  explicit Sample(const Problem& problem);
  /// A draw: counts[i] is how often problem.rows()[i] is in it. A count is a frequency.
  Sample(const Problem& problem, const std::vector<Index>& counts);
  /// These rows of x, in this order, with these counts, or once each if there are none.
  Sample(const Problem& problem, std::vector<Index> rows, std::vector<Index> counts);
  /// A summary with the problem's origins, which must outlive the sample.
  Sample(const Problem& problem, const Summary& summary);

  const Problem& problem() const { return *problem_; }
  /// Then size() counts the rows of its factor.
  bool is_summary() const { return summary_ != nullptr; }
  double log_weight_sum() const { return log_weight_sum_; }

  /// `weighted` is standardised, and multiplied by the square root of the row's weight. `raw` is
  /// the user's own values, of the columns of x only.
  enum class Form : std::uint8_t { raw, standardised, weighted };
  /// Writes `length` rows from `first` of the columns to out, out + stride, ..., and pads them
  /// with zeros.
  void pack(Span<int> columns, Index first, Index length, Form form, double* out,
            Index stride) const;
  /// Reshapes `out`, and packs into it in the weighted form.
  void pack(Span<int> columns, Index first, Index length, Matrix& out) const;

  /// Multiplies packed rows, from `first` on, by the roots of their weights once more.
  void weigh_again(Index first, Matrix& packed) const;

  /// The whole matrix of cross-products, if it is already known.
  const Matrix* known_products = nullptr;

 private:
  /// Rows on their way to a buffer: each value is (x - origin) scale root.
  struct Packing {
    Index first;
    Index length;
    const double* origins;  ///< by column, as are the scales
    const double* scales;
    const double* roots;  ///< from the first row on; null for ones
    Index stride;
  };

  void tally();
  void weigh();
  void pack_column(int column, const Packing& packing, double* out) const;
  Index pack_adjacent(Span<int> columns, const Packing& packing, double* out) const;
  Index pack_gathered(Span<int> columns, const Packing& packing, double* out) const;

  const Problem* problem_;
  const Summary* summary_ = nullptr;
  Matrix roots_;  // no columns for all ones
  double log_weight_sum_ = 0;
};

}  // namespace beamstep::detail

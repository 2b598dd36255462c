// Some rows of a response, each as often as it was drawn or its frequency says.
// A family sees nothing else.
#pragma once

#include <vector>

#include "beamstep/data.hpp"

namespace beamstep::detail {

class Rows {
 public:
  const Response& response() const { return response_; }
  Index size() const { return size_; }
  bool is_every_row() const { return rows_.empty(); }
  /// The n of the criteria: rows, each as often as it was drawn.
  double observations() const { return observations_; }
  /// The same, each once. A row of a frequency table counts as its expanded rows would.
  double distinct_rows() const { return distinct_rows_; }

  Index row(Index position) const { return rows_.empty() ? position : rows_[position]; }
  Index count(Index position) const { return counts_.empty() ? 1 : counts_[position]; }
  /// The row's weight times its count.
  double weight(Index position) const {
    return static_cast<double>(count(position)) *
           (response_.weights.empty() ? 1 : response_.weights[row(position)]);
  }

 protected:
  explicit Rows(const Response& response) : response_(response) {}

  Response response_;
  Index size_ = 0;
  std::vector<Index> rows_;    // empty for 0, 1, 2, ...
  std::vector<Index> counts_;  // empty for all ones
  double observations_ = 0;
  double distinct_rows_ = 0;
};

}  // namespace beamstep::detail

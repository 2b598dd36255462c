// Some rows of a response, each as often as it was drawn. A family sees nothing else.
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

  Index row(Index position) const { return rows_.empty() ? position : rows_[position]; }
  int count(Index position) const { return counts_.empty() ? 1 : counts_[position]; }
  /// The row's weight times its count.
  double weight(Index position) const {
    return count(position) * (response_.weights.empty() ? 1 : response_.weights[row(position)]);
  }

 protected:
  explicit Rows(const Response& response) : response_(response) {}

  Response response_;
  Index size_ = 0;
  std::vector<Index> rows_;  // empty for 0, 1, 2, ...
  std::vector<int> counts_;  // empty for all ones
  double observations_ = 0;
};

}  // namespace beamstep::detail

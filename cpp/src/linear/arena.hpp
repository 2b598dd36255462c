// Columns of one length, handed out one at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "linear/matrix.hpp"

namespace beamstep::detail {

/// Its blocks double in size, so that a wide search gets huge pages, and is spared most faults.
class ColumnArena {
 public:
  explicit ColumnArena(Index rows) : rows_(rows) {}

  /// Takes back every column, and keeps the memory.
  void clear() { block_ = used_ = 0; }

  /// A column of unspecified values, which stays in place until clear().
  double* take() {
    if (block_ < count_of(blocks_) && used_ == blocks_[block_].columns()) {
      ++block_;
      used_ = 0;
    }
    if (block_ == count_of(blocks_)) {
      constexpr Index most_values = Index{1} << 21U;
      const Index doubled = blocks_.empty() ? 64 : 2 * blocks_.back().columns();
      blocks_.emplace_back().reshape(rows_, std::min(doubled, 1 + most_values / rows_));
    }
    return blocks_[block_].column(used_++);
  }

 private:
  Index rows_;
  std::vector<Matrix> blocks_;
  int block_ = 0;
  int used_ = 0;
};

}  // namespace beamstep::detail

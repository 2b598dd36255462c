// A leap adds a term together with what it requires. Frontiers are by size, so its model waits
// here until the search reaches that size, and then competes with the children of single steps.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "search/frontier/pool.hpp"

namespace beamstep::detail {

/// The terms of a child or a leap, ascending.
std::vector<int> terms_reached(const Tree& tree, const Constraints& constraints, int parent,
                               int term);

class WaitingLeaps {
 public:
  /// Of each size, only the `width` best can matter.
  void reset(std::optional<Index> width);
  bool empty() const { return count_ == 0; }
  Index size() const { return count_; }
  /// A leap to this size that scores higher cannot survive.
  double cut(int size) const;
  void add(int size, const Pool::Entry& leap);

  /// Merges the leaps of this size into the ranked children. Valid until the next call.
  Span<const Pool::Entry*> merge(int size, Span<const Pool::Entry*> ranked, const Tree& tree,
                                 const Constraints& constraints);

 private:
  struct OfSize {
    std::vector<Pool::Entry> leaps;
    std::unordered_set<std::uint64_t> hashes;
    std::vector<double> best;  // a heap of the best distinct scores, worst on top
  };

  std::optional<Index> width_;
  Index count_ = 0;
  std::vector<OfSize> by_size_;
  std::vector<const Pool::Entry*> merged_;
};

}  // namespace beamstep::detail

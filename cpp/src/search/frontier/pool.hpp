// The children met in one step, with equal sets of terms merged.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "scorers/scorer.hpp"

namespace beamstep::detail {

class Pool {
 public:
  struct Entry {
    Child child;
    std::uint64_t hash;
    int parent;
    bool survives;
  };

  /// A set's hash is the XOR of its terms' hashes, so it does not depend on their order.
  static std::uint64_t hash_of(int term);

  /// Empties the pool, which will keep the `width` best survivors, or all of them.
  void reset(const Tree& tree, std::optional<Index> width);

  /// The entry for parent + term, however it was reached. Valid until the next record().
  const Entry* find(int parent, int term) const;
  /// A set that survives is credited to the best parent for which it does.
  void record(int parent, const Child& child, bool survives);

  /// The score of the last survivor within the width; infinite until there are that many.
  double cut() const { return cut_; }
  Index size() const { return static_cast<Index>(entries_.size()); }
  Index rejected() const { return rejected_; }

  /// Gives the keys by which a run of tied entries is to be sorted, from that position on, or none.
  using TieBreak = std::function<std::vector<float>(Span<const Entry*> tied, Index position)>;
  /// The survivors up to the cut and its ties, best first. Ties go to the lower key, then to the
  /// better parent, then to the lower term.
  const std::vector<const Entry*>& ranked(const Penalty& penalty, const TieBreak& tie_break);

 private:
  std::size_t slot_of(std::uint64_t hash, int parent, int term) const;
  void note_survivor(double score);

  const Tree* tree_ = nullptr;
  std::optional<Index> width_;
  std::vector<Entry> entries_;
  std::vector<int> slots_;    // open addressing: a position in entries_, or -1
  std::vector<double> best_;  // a heap of the best survivors' scores, worst on top
  std::vector<std::pair<double, const Entry*>> order_;
  std::vector<const Entry*> ranked_;
  double cut_ = infinity;
  Index rejected_ = 0;
};

}  // namespace beamstep::detail

#pragma once

#include <vector>

#include "beamstep/resampling.hpp"
#include "resampling/random.hpp"
#include "support/span.hpp"

namespace beamstep::detail {

/// Turns checked options into counts of rows. Only rows of positive weight can be drawn, and a
/// "position" numbers those.
class Resampler {
 public:
  /// `rows` lists the rows of positive weight among `all_rows`; null means all of them.
  /// With `frequencies`, individuals are drawn. `clusters` stand in for those of the options. All
  /// must outlive the resampler.
  Resampler(const DrawOptions& options, Index all_rows, const std::vector<Index>* rows,
            VectorView frequencies = {}, Span<int> clusters = {});

  /// The counts of positions first, ..., last - 1. Without strata, clusters, blocks or
  /// frequencies, the cost is
  /// proportional to that range alone.
  void count(int draw, Index first, Index last, std::vector<Index>& counts) const;

 private:
  /// The units that are drawn together from one stratum.
  struct Stratum {
    Index units = 0;
    Index drawn = 0;
    Index first_unit = 0;
    /// Where the units are rows of several individuals each: how many come before each, and in all.
    std::vector<Index> starts{};
  };

  Index frequency(Index position) const;
  void group_rows();
  Index drawn_from(Index units) const;
  void count_given(int draw, std::vector<Index>& counts) const;
  void count_blocks(Random random, std::vector<Index>& counts) const;

  const DrawOptions& options_;
  const std::vector<Index>* rows_;
  VectorView frequencies_;
  Span<int> clusters_;
  Index positions_;
  double fraction_;
  std::vector<Stratum> strata_;
  std::vector<Index> unit_of_;  // by position; empty when each row is a unit of one stratum
};

}  // namespace beamstep::detail

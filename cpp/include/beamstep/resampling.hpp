// Draws of rows. A draw depends on (seed, draw number) alone, on every platform.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "beamstep/data.hpp"

namespace beamstep {

enum class Resampling { bootstrap, subsample, complementary_pairs };

struct DrawOptions {
  Resampling resampling = Resampling::bootstrap;
  /// Draws, or pairs of them: draws 2b and 2b + 1 of complementary pairs share no row.
  int B = 100;
  /// The share of rows (or clusters, or blocks) drawn. Default: 0.8 for the bootstrap, else 0.5.
  std::optional<double> fraction;
  std::uint64_t seed = 0;
  /// A label for each row. Each stratum gives its own share, and at least one unit.
  std::vector<int> strata;
  /// A label for each row. Clusters are drawn whole; each must lie in one stratum.
  /// These and Data::clusters stand in for each other.
  std::vector<int> clusters;
  /// Runs of this many consecutive rows are drawn whole; 0 for none. The bootstrap starts them
  /// anywhere and wraps around the end. The other schemes choose among adjoining runs.
  Index block_length = 0;
  /// The draws themselves, as row numbers. When given, they replace all of the above.
  std::vector<std::vector<Index>> resamples;
};

/// How many draws the options ask for.
BEAMSTEP_API int draw_count(const DrawOptions& options);

/// How often each of `rows` rows, all of positive weight, is in the given draw.
BEAMSTEP_API std::vector<int> draw_counts(const DrawOptions& options, Index rows, int draw);

}  // namespace beamstep

// The pooled beam's candidates: gaussian beams ranked by their marginal likelihood under ridge
// priors. The caller weights them by their errors on held-out rows.
#pragma once

#include <optional>
#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

struct PooledOptions {
  int width = 10;
  std::optional<int> max_size;  ///< by default min(candidate terms, 50)
  /// Whether to add ridge on all terms, which solves systems of order min(rows, columns).
  bool with_ridge = true;
};

/// A weighted mean of ridge fits that have one size and one penalty.
struct PooledCandidate {
  int size = 0;
  /// Added to the diagonal of the correlation matrix. Forced terms are not penalised.
  double penalty = 0;
  Coefficients mean;
  std::vector<double> inclusion;  ///< by mean.columns: the weight of the fits that hold it
};

struct PooledBeam {
  /// By penalty, the largest first, then by size from 0. A size that no subset reaches repeats
  /// the one before it, so that the positions mean the same for any rows.
  std::vector<PooledCandidate> subsets;
  std::vector<PooledCandidate> ridge;  ///< one for each penalty, or none
};

BEAMSTEP_API PooledBeam pooled_beam(const Data& data, const PooledOptions& options = {},
                                    const Control& control = {});

}  // namespace beamstep

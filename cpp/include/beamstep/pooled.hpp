// The pooled beam, a linear predictor for any family but the ordinal.
// Beams of subsets are ranked by their marginal
// likelihood under ridge priors, and held-out rows weight every size and penalty.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

struct PooledOptions {
  int width = 10;
  /// By default a beam ends at 50 terms, or once its larger models have become improbable.
  std::optional<int> max_size;
  /// Whether to add ridge on all terms, which solves systems of order min(rows, columns). It is
  /// left out in any case where that order passes 2,000.
  bool with_ridge = true;
};

/// A weighted mean of ridge fits that have one size and one penalty.
struct PooledCandidate {
  int size = 0;
  /// Added to the diagonal of the correlation matrix. Forced terms are not penalised.
  double penalty = 0;
  Coefficients mean;
  std::vector<double> inclusion;  ///< by mean.columns: the weight of the fits that hold it
  double prior = 1;  ///< in proportion to its weight before any held-out row; 0 for a repeat
};

struct PooledBeam {
  /// By penalty, the largest first, then by size from 0. A size that no subset reaches repeats
  /// the one before it, so that the positions mean the same for any rows.
  std::vector<PooledCandidate> subsets;
  std::vector<PooledCandidate> ridge;  ///< one for each penalty, or none
  /// The subsets of the largest penalties again, scaled up to undo their shrinkage.
  std::vector<PooledCandidate> relaxed;
  /// The range of each column over the rows. Empty for a summary.
  std::vector<double> lowest, highest;
};

/// The weighted mean of a pooled beam's candidates.
struct PooledModel {
  PooledBeam beam;
  std::vector<double> weights;  ///< of the subsets, the relaxed and the ridge, in that order
  Coefficients coefficients;
  std::vector<double> inclusion;  ///< by coefficients.columns
  /// By column of x, or empty. Predictions hold a value within these, so that a far outlier in a
  /// doubtful column does little harm. They are infinite for a column that the beams select.
  std::vector<double> lower_fences, upper_fences;
  /// negative_binomial: theta, as the held-out rows estimate it.
  double dispersion = 1;
};

/// Rows of the data. One may be listed several times.
struct Split {
  std::vector<Index> training;
  std::vector<Index> held_out;
};

/// The candidates from a split's training rows, with the options of those from all rows.
struct PooledFold {
  PooledBeam beam;
  std::vector<Index> held_out;
  /// The held-out rows, where the fold has an encoding of its own. By default, the data's.
  std::optional<MatrixView> x;
};

/// The candidates, which pool() then weights.
BEAMSTEP_API PooledBeam pooled_beam(const Data& data, const PooledOptions& options = {},
                                    const Control& control = {});

/// Weights the candidates by their losses on validation rows.
BEAMSTEP_API PooledModel pool(PooledBeam beam, const Data& validation, const Control& control = {});

/// Weights them by the losses of each fold's candidates on its held-out rows of `data`.
BEAMSTEP_API PooledModel pool(PooledBeam beam, const Data& data,
                              const std::vector<PooledFold>& folds, const Control& control = {});

/// The whole estimator: searches all rows and each split's training rows, and pools.
BEAMSTEP_API PooledModel cross_validate(const Data& data, const std::vector<Split>& splits,
                                        const PooledOptions& options = {},
                                        const Control& control = {});

/// Random folds of the rows of positive weight. They keep clusters whole, and share out classes and
/// events evenly.
BEAMSTEP_API std::vector<Split> random_folds(const Data& data, int count, std::uint64_t seed);

/// Predicted means, in the shape that inverse_link gives.
BEAMSTEP_API std::vector<double> predict_pooled(Family family, const PooledModel& model,
                                                const MatrixView& x, VectorView offset = {});

}  // namespace beamstep

// Averages of subsets: of a beam's members, and the methods that those are measured against.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"
#include "beamstep/resampling.hpp"

namespace beamstep {

enum class Combination {
  best,     ///< the first member
  average,  ///< equal weights
  bic,      ///< weights proportional to exp(-BIC / 2)
};

/// The members of one size, as one predictor.
struct Combined {
  int first_model = 0;          ///< position in Forest::models of the best member
  std::vector<double> weights;  ///< of the members from there on; they sum to 1
  /// A column that a member lacks counts as zero. These predict for gaussian. In the other
  /// families, give predict() the members and the weights.
  Coefficients mean;
};

/// A column that a member lacks counts as zero, and a member of weight 0 adds no column.
BEAMSTEP_API Coefficients weighted_mean(const std::vector<Coefficients>& members,
                                        const std::vector<double>& weights);

/// One entry for each size in a result of beam_search or best_subset.
BEAMSTEP_API std::vector<Combined> combine_beam(const Forest& beam, Combination combination);

/// An average reads all the terms of its models, so those must together meet never_together and the
/// budget. Returns the positions of the sets that do, each being taken in turn if it still can.
BEAMSTEP_API std::vector<int> models_to_average(const Rules& rules, int columns,
                                                const std::vector<std::vector<int>>& term_sets);

struct BaggingOptions {
  BaggingOptions() {
    draws.B = 50;
    draws.fraction = 1;
  }
  DrawOptions draws;
  std::optional<int> max_size;  ///< by default min(candidate terms, 50)
};

/// Gaussian forward stepwise on each draw, averaged by size from 0. A draw that runs out of rank
/// repeats its last model.
BEAMSTEP_API std::vector<Coefficients> bagged_stepwise(const Data& data,
                                                       const BaggingOptions& options = {},
                                                       const Control& control = {});

struct CompleteSubsetsOptions {
  int max_subsets = 500;        ///< a size that has more averages this many random ones
  std::optional<int> max_size;  ///< by default min(candidate terms, 50)
  std::uint64_t seed = 0;
};

/// For each size from 0, the mean least-squares fit over the subsets of that size. Within a
/// subset, a column that is aliased or would leave no residual degree of freedom gets 0.
BEAMSTEP_API std::vector<Coefficients> complete_subsets(const Data& data,
                                                        const CompleteSubsetsOptions& options = {},
                                                        const Control& control = {});

/// Least squares on each set of terms. Much faster than fit_each where a set mostly repeats the
/// one before it, as the supports along a lasso path do.
BEAMSTEP_API std::vector<Coefficients> refit_path(const Data& data,
                                                  const std::vector<std::vector<int>>& term_sets,
                                                  const Control& control = {});

}  // namespace beamstep

// What a likelihood keeps about a node of the tree.
#pragma once

#include <vector>

#include "search/exact/likelihood/expansion.hpp"

namespace beamstep::detail::exact {

struct LikelihoodNode : Subsets {
  Iterate fixed_fit;         ///< the latest guess at the fixed terms' coefficients
  bool independent = false;  ///< all the columns are known to be so
  double least_loss = 0;     ///< proven of every subset

  /// Of all the terms. There is none where they separate, or are nearly as many as the rows.
  QuadraticFit quadratic;
  bool is_fitted = false;   ///< least_loss is the loss of these very terms, and cannot be raised
  bool is_rebuilt = false;  ///< no term has been dropped since
  /// Without a quadratic: by column, what it would gain if it joined the fixed terms. May be empty.
  std::vector<double> gains;

  /// Among perfect fits: all the terms under the ridge prior. It has no columns until needed.
  Iterate shrunk_fit;
  double least_shrunk_loss = 0;
  bool is_shrunk = false;  ///< that is the loss of these very terms

  double rebuilding_cost = 0;  ///< the work that the last one took
  double fallback_before = 0;  ///< as work_before, of the work on proofs that the quadratic failed

  void move_last(int term);
  void drop_last(const Monitor& monitor, double& work);
  void fix_last_of(LikelihoodNode& parent);
};

}  // namespace beamstep::detail::exact

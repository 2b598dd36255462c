// The pilot search at whose best model the design effects are estimated, and then frozen.
#pragma once

#include "problem/problem.hpp"

namespace beamstep::detail {

/// The problem of a search that compares scores. It estimates its design effects, unless the data
/// bring them. `clusters` stand in for the data's, if those are empty, and must outlive it.
class ScoredProblem : public Problem {
 public:
  ScoredProblem(const Data& data, const Monitor& monitor, Span<int> clusters = {});

 private:
  void estimate_effects(const Monitor& monitor);
};

}  // namespace beamstep::detail

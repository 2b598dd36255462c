// Limited-memory BFGS steps (Nocedal and Wright 2006, algorithm 7.4), from a guess at the Hessian.
#pragma once

#include <array>
#include <vector>

#include "scorers/irls/newton.hpp"

namespace beamstep::detail {

/// A positive definite matrix over the linear predictors, and its Cholesky factor.
struct Coupling {
  Matrix matrix;
  Matrix upper;
};

/// The Kronecker product of upper' upper, over the columns, and the coupling.
struct HessianGuess {
  const Matrix& upper;
  const Coupling& coupling;
};

class QuasiNewton {
 public:
  /// Forgets the steps so far.
  void reset() { points_ = 0; }
  /// Fills in the step and the decrement from the gradient at `coefficients`.
  void solve(const HessianGuess& guess, const std::vector<double>& coefficients,
             Equations& equations);

 private:
  static constexpr int memory = 10;

  /// A point, or the difference between one and the next.
  struct Record {
    std::vector<double> coefficients;
    std::vector<double> gradient;
    std::vector<double> guessed_step;  ///< the guess's inverse times the gradient
    double curvature = 0;              ///< along a difference
  };

  void guess_step(const HessianGuess& guess, Record& point);

  std::array<Record, memory + 1> records_;  // a ring: differences, then the latest point
  int points_ = 0;
  std::vector<double> scratch_;
};

}  // namespace beamstep::detail

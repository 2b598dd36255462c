// What least squares keeps about a node of the tree.
#pragma once

#include "search/exact/bordered.hpp"
#include "search/exact/least_squares/fitter.hpp"
#include "search/exact/subsets.hpp"

namespace beamstep::detail::exact {

/// With X the free columns and y the response, both less what the fixed terms explain, a node
/// carries two matrices that mirror each other, as in Furnival and Wilson (1974):
///
///     forward  = [X'X  X'y;  .  RSS of the fixed terms]    fixing eliminates, dropping cuts
///     backward = [(X'X)^-1  b;  .  -RSS of all the terms]  dropping eliminates, fixing cuts
///
/// Elimination is backward stable. Each diagonal is moved by more than that error when the
/// matrices are built, so every RSS that they give is a lower bound, whatever the conditioning.
struct LeastSquaresNode : Subsets {
  Bordered forward;
  double unit = 1;  ///< the RSS that 1 stands for in the matrices

  /// Whether `backward` exists: the free columns are independent, and it was worth building.
  bool invertible = false;
  Bordered backward;
  /// While invertible, X'X - diag(curvature) is positive semidefinite. Elimination and cutting
  /// both keep that true. Columns: the curvature's root, and the root's reciprocal.
  Matrix curvature;
  double theta = 0.75;   ///< of the bound in bounds.cpp
  double mismatch = 0;   ///< the most that rounding can add to a bound that uses both matrices
  double least_rss = 0;  ///< of any subset, when last rebuilt

  /// Puts the term's columns at the end, ready to be fixed or dropped.
  void move_last(int term);
  void drop_last();
  /// Becomes `parent` with its last term fixed. Returns false if too many digits were lost, and
  /// the node must be rebuilt.
  bool fix_last_of(LeastSquaresNode& parent);
  /// The position of a free column that has lost most of its digits, or -1.
  int inaccurate_column();

 private:
  void exchange(int position, int later);
};

/// Computes everything about a node afresh, from its fixed terms and its free columns.
void rebuild(LeastSquaresNode& node, const LeastSquaresFitter& fitter, const Monitor& monitor);

/// Whether a rebuilt node would have bounds that could repay their cost.
bool deserves_bounds(const LeastSquaresNode& node, const LeastSquaresFitter& fitter);
/// In multiply-adds.
double cost_of_rebuilding(const LeastSquaresNode& node, const LeastSquaresFitter& fitter);
double cost_of_branching(int columns);

/// Below this share of its rebuilt value, a diagonal entry of `forward` has few digits left.
constexpr double least_accurate_pivot = 1e-8;

}  // namespace beamstep::detail::exact

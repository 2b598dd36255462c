// What least squares keeps about a node of the tree.
#pragma once

#include <vector>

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
///
/// While no term of a dependent set has been dropped, the set is *whole*: X n = 0 for a vector n on
/// its free columns, and b is one solution among the b + t n. `backward` then has a generalised
/// inverse. Dropping the set's first column costs nothing: it picks the solution without it.
struct LeastSquaresNode : Subsets {
  Bordered forward;
  double unit = 1;  ///< the RSS that 1 stands for in the matrices

  /// Whether `backward` exists: the free columns are independent but for whole sets, and it was
  /// worth building.
  bool invertible = false;
  Bordered backward;
  /// While invertible, X'X - diag(curvature) is positive semidefinite. Elimination and cutting
  /// both keep that true. Columns: the curvature's root, the root's reciprocal, and n.
  Matrix curvature;
  /// By dependent set, while invertible. On a set that was whole when last rebuilt, what lies below
  /// v'X'X v is the least, over t, of anchor t^2 + sum of curvature (v - t n)^2. Dropping a column
  /// moves its summand to the anchor, which is 0 until then. For the other sets it is infinite.
  std::vector<double> anchors;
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
  /// Moves `backward` along a whole set's n, to the solution with n'b = 0 on these of its columns.
  void choose_solution(int set, Span<int> positions);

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

/// The share by which diagonals are moved. Forming and eliminating k unit columns perturbs their
/// products by at most about k^2 / 2 roundings in norm, and usually by about k.
constexpr double diagonal_margin = 1e-11;
/// A bound tries every subset of a dependent set's free columns, so a larger set is split instead.
constexpr int most_in_a_bounded_set = 8;
/// Below this share of its rebuilt value, a diagonal entry of `forward` has few digits left.
constexpr double least_accurate_pivot = 1e-8;

}  // namespace beamstep::detail::exact

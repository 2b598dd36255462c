// A node of the tree: all the subsets made of its fixed terms and any of its free ones.
#pragma once

#include <vector>

#include "search/exact/bordered.hpp"
#include "search/exact/fitter.hpp"

namespace beamstep::detail::exact {

/// With X the free columns and y the response, both less what the fixed terms explain, a branch
/// carries two matrices that mirror each other:
///
///     forward  = [X'X  X'y;  .  RSS of the fixed terms]    fixing eliminates, dropping cuts
///     backward = [(X'X)^-1  b;  .  -RSS of all the terms]  dropping eliminates, fixing cuts
///
/// Elimination is backward stable. Each diagonal is moved by more than that error when the
/// matrices are built, so every RSS that they give is a lower bound, whatever the conditioning.
struct Branch {
  struct Column {
    int column;
    int term;
    bool dependent;  ///< nearly a combination of other free columns, when last rebuilt
  };

  std::vector<int> fixed;  ///< in the order that they were fixed
  int rank = 0;            ///< of the fixed terms, with the starting model
  std::vector<Column> free;
  int free_terms = 0;
  int last_width = 0;  ///< how many columns move_last() put at the end, until they are decided

  /// Subsets outside these sizes are known not to be wanted.
  int least_size = 0;
  int most_size = 0;

  Bordered forward;
  double unit = 1;       ///< the RSS that 1 stands for in the matrices
  bool perfect = false;  ///< the fixed terms fit exactly, so all subsets of one rank tie

  /// Whether `backward` exists: the free columns are independent, and it was worth building.
  bool invertible = false;
  Bordered backward;
  /// While invertible, X'X - diag(curvature) is positive semidefinite. Elimination and cutting
  /// both keep that true. Columns: the curvature's root, and the root's reciprocal.
  Matrix curvature;
  double theta = 0.75;   ///< of the bound in bounds.cpp
  double mismatch = 0;   ///< the most that rounding can add to a bound that uses both matrices
  double least_rss = 0;  ///< of any subset, when last rebuilt

  double share = 1;        ///< of the progress bar
  double work_before = 0;  ///< the thread's count of work when this was made or last rebuilt

  int size() const { return count_of(fixed); }
  int columns() const { return count_of(free); }
  /// How many more terms a wanted subset can take.
  int room() const { return most_size - size(); }
  bool has_wide_terms() const { return columns() > free_terms; }

  /// Puts the term's columns at the end, ready to be fixed or dropped.
  void move_last(int term);
  void drop_last();
  /// Becomes `parent` with its last term fixed. Returns false if too many digits were lost, and
  /// the branch must be rebuilt.
  bool fix_last_of(Branch& parent);
  /// The position of a free column that has lost most of its digits, or -1.
  int worn_column();

  /// A lower bound on the RSS, in units, of the fixed terms and one more. `block` is scratch.
  double rss_with(Span<int> positions, Matrix& block);

 private:
  void exchange(int position, int later);
};

/// Computes everything about a branch afresh, from its fixed terms and its free columns.
void rebuild(Branch& branch, const Fitter& fitter, const Monitor& monitor);

/// Whether a rebuilt branch would have bounds that could repay their cost.
bool deserves_bounds(const Branch& branch, const Fitter& fitter);
/// In multiply-adds.
double cost_of_rebuilding(const Branch& branch, const Fitter& fitter);
double cost_of_branching(int columns);

/// Below this share of its rebuilt value, a diagonal entry of `forward` has few digits left.
constexpr double worn_pivot = 1e-8;

}  // namespace beamstep::detail::exact

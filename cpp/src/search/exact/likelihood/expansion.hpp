// The loss to second order about one point, and the proofs that come of it.
//
// With the gradient -g and the Hessian H at coefficients a, the loss L is about
//
//     Q(b) = L(a) - g'(b - a) + (b - a)' H (b - a) / 2.
//
// Q is least squares, so its minimum b over any subset of the columns costs no pass over the rows.
// It is only a guess at the subset's least loss. But the step from a to b changes the residuals to
// r - W X (b - a), which are orthogonal to the subset's columns: a point of the subset's dual
// problem (see dual_bound.hpp). So for every model within the subset,
//
//     L >= L(a) + (g - H (b - a))' a - duality gap,
//
// and the gap takes one pass over the rows. The bound falls short by the fourth power of the step.
//
// A long step leaves the dual's domain. But a is the optimum of all the columns, so r itself is a
// point of every subset's dual, and so is the point that any part of the step leads to.
#pragma once

#include <memory>
#include <vector>

#include "search/exact/bordered.hpp"
#include "search/exact/likelihood/fitter.hpp"
#include "search/exact/subsets.hpp"

namespace beamstep::detail::exact {

/// Rounding costs a proof 1e-13 / pivot ratio of the loss, so below this ratio it would be too
/// weak.
constexpr double least_useful_pivot_ratio = 1e-9;

/// A *slot* is a column's position here. The intercept, if there is one, has the first. Slot s has
/// the unknowns s * predictors + k. Many nodes, on any thread, share one expansion.
class Expansion {
 public:
  /// About `centre`, which has converged, or `drifts` to infinity with a loss that has. The `spare`
  /// columns are combinations of its own, and get the last slots.
  Expansion(const LikelihoodFitter& fitter, const Iterate& centre, bool drifts, Span<int> spare,
            Newton& newton);

  int predictors() const { return likelihood_.predictors(); }
  int slots() const { return count_of(design_); }
  bool drifts() const { return drifts_; }
  int slot_of(int column) const { return slot_of_column_[column]; }
  int column_in(int slot) const { return columns_[slot]; }
  double dispersion() const { return point_.evaluation.dispersion.value; }
  /// The mean square change in the linear predictors, at a point where Q has that value. Q is no
  /// guide once that is above farthest_guess.
  double distance_at(double value) const {
    return 2 * (value - point_.evaluation.loss) / total_curvature_;
  }
  static constexpr double farthest_guess = 1;
  /// H, by unknowns.
  double information(int i, int j) const { return equations_.upper(i, j); }

  /// Writes to `upper` the Cholesky factor of H on some slots, that of the first `known` being
  /// there. Returns the least ratio of a new squared pivot to its diagonal entry.
  double factor(Span<int> slots, int known, Matrix& upper) const;
  /// The minimum of Q on those slots.
  double minimise(Span<int> slots, const Matrix& upper, std::vector<double>& coefficients) const;

  /// Scratch memory.
  struct Buffers {
    Matrix change;
    std::vector<const double*> design;
    Matrix block;
    std::vector<int> positions;  // in a basis, by slot
    std::vector<int> unknowns;
  };
  /// The bound above, from the minimum of Q on some slots and its value. `pivot_ratio` says how
  /// many digits the minimum has. Minus infinity if no step that would pass `ceiling` is feasible.
  double prove(Span<int> slots, const double* coefficients, double value, double pivot_ratio,
               double ceiling, Buffers& buffers) const;

 private:
  double excess_of_floor(const Matrix& change) const;

  const Likelihood& likelihood_;
  std::vector<int> columns_;  // by slot; -1 for the intercept
  std::vector<int> slot_of_column_;
  std::vector<const double*> design_;
  Point point_;               // its linear predictors are negated
  Equations equations_;       // H itself, and g
  std::vector<double> pull_;  // H a
  double total_curvature_ = 0;
  bool drifts_;
  double floor_ = 0;                // added in H to the curvature of each unit of weight
  double gradient_at_centre_ = 0;   // g'a
  double curvature_at_centre_ = 0;  // a'H a
};

/// The minimum of an expansion's Q over a set of columns, kept up to date as they are dropped:
/// [H^-1 b; . -2 Q], on a basis of the set.
class QuadraticFit {
 public:
  explicit operator bool() const { return expansion_ != nullptr; }
  const std::shared_ptr<const Expansion>& expansion() const { return expansion_; }
  void clear() { expansion_.reset(); }
  /// On all the slots, of which the first `independent` are a basis. It stays empty, as it becomes
  /// later, if H has too few digits.
  void assign(std::shared_ptr<const Expansion> expansion, int independent, const Monitor& monitor);
  void assign(QuadraticFit& other);
  /// Returns whether a spare column took its place, so that the span is the same.
  bool drop(int column, const Monitor& monitor);

  double value() { return -inverse_.corner() / 2; }
  /// The slots of the basis.
  const std::vector<int>& basis() const { return basis_; }
  const double* coefficients() { return inverse_.border(); }
  /// Whether the column's coefficient has next to no curvature, as on the way to infinity. Q then
  /// says nothing of the cost of dropping it (Hauck and Donner 1977).
  bool is_flat(int column, double centred_squares);
  double pivot_ratio() const { return pivot_ratio_; }
  /// The columns of the basis and their coefficients.
  void copy_to(Iterate& iterate);
  /// For each of the free columns, its share in what Q would rise by without its term, leaving
  /// aside the spare columns. A term's shares add up to half its Wald statistic.
  void costs_of_dropping(const Subsets& node, std::vector<double>& costs,
                         Expansion::Buffers& buffers);
  double prove(double ceiling, Expansion::Buffers& buffers) {
    return expansion_->prove(basis_, coefficients(), value(), pivot_ratio_, ceiling, buffers);
  }

 private:
  void invert(const Monitor& monitor);
  int replacement_for_last();

  std::shared_ptr<const Expansion> expansion_;
  std::vector<int> basis_;
  std::vector<int> spare_;
  Bordered inverse_;
  double pivot_ratio_ = 1;  // the least that any order of the basis could give
};

}  // namespace beamstep::detail::exact

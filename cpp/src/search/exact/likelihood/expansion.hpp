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
#pragma once

#include <memory>
#include <vector>

#include "search/exact/bordered.hpp"
#include "search/exact/likelihood/fitter.hpp"

namespace beamstep::detail::exact {

/// A *slot* is a column's position here. The intercept, if there is one, has the first. Slot s has
/// the unknowns s * predictors + k. Many nodes, on any thread, share one expansion.
class Expansion {
 public:
  /// About `centre`. The `spare` columns are combinations of its own, and get the last slots.
  Expansion(const LikelihoodFitter& fitter, const Iterate& centre, Span<int> spare, Newton& newton);

  int predictors() const { return likelihood_.predictors(); }
  int slots() const { return count_of(design_); }
  int slot_of(int column) const { return slot_of_column_[column]; }
  int column_in(int slot) const { return columns_[slot]; }
  double dispersion() const { return point_.evaluation.dispersion.value; }
  /// H, by unknowns.
  double information(int i, int j) const { return equations_.upper(i, j); }

  /// Writes to `upper` the Cholesky factor of H on some slots, that of the first `known` being
  /// there. Returns the least ratio of a new squared pivot to its diagonal entry.
  double factor(Span<int> slots, int known, Matrix& upper) const;
  /// The minimum of Q on those slots.
  double minimise(Span<int> slots, const Matrix& upper, std::vector<double>& coefficients) const;

  /// Scratch memory for prove().
  struct Buffers {
    Matrix change;
    std::vector<const double*> design;
  };
  /// The bound above, from the minimum of Q on some slots and its value. `pivot_ratio` says how
  /// many digits the minimum has. Minus infinity if the dual point is not feasible.
  double prove(Span<int> slots, const double* coefficients, double value, double pivot_ratio,
               Buffers& buffers) const;

 private:
  const Likelihood& likelihood_;
  std::vector<int> columns_;  // by slot; -1 for the intercept
  std::vector<int> slot_of_column_;
  std::vector<const double*> design_;
  Point point_;                     // its linear predictors are negated
  Equations equations_;             // H itself, and g
  std::vector<double> pull_;        // H a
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
  double pivot_ratio() const { return pivot_ratio_; }
  /// The columns of the basis and their coefficients.
  void copy_to(Iterate& iterate);
  /// By slot, how much Q would rise without that column alone, leaving aside the spare ones.
  void costs_of_dropping(std::vector<double>& costs);
  double prove(Expansion::Buffers& buffers) {
    return expansion_->prove(basis_, coefficients(), value(), pivot_ratio_, buffers);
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

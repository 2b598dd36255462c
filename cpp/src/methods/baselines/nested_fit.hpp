// Least squares on a stack of terms: one orthogonal factorisation serves all of its prefixes.
#pragma once

#include <vector>

#include "problem/sample.hpp"

namespace beamstep::detail {

/// A matrix with the cross-products of a sample's intercept, response and some of its columns.
class ReducedRows {
 public:
  /// `work_per_row` is the multiply-adds that fits will spend on each row. Where it pays, the rows
  /// give way to their triangular factor.
  ReducedRows(const Sample& sample, Span<int> columns, double work_per_row, const Monitor& monitor);

  const Sample& sample() const { return sample_; }
  Index length() const { return padded(values_.rows()); }
  const double* column(int column) const { return values_.column(position_[column]); }

 private:
  const Sample& sample_;
  Matrix values_;
  std::vector<int> position_;
};

/// Gram-Schmidt with reorthogonalisation. The intercept and the forced terms are always in.
/// What it gives depends on the stack alone, not on what was pushed and removed before.
class NestedFit {
 public:
  /// `most_columns` bounds the columns of the terms on the stack, the forced ones apart.
  NestedFit(const ReducedRows& rows, int most_columns, const Monitor& monitor);

  const std::vector<int>& terms() const { return terms_; }
  void push(int term);
  /// Keeps the first `size` terms.
  void truncate(int size);

  /// The columns that are not aliased, in their order of entry.
  Span<int> columns() const { return columns_; }
  /// Of the intercept, then of columns(), in standardised units.
  const double* coefficients() const { return coefficients_.column(rank() - 1); }
  /// The same in the units of x.
  Coefficients in_original_units() const;

 private:
  int rank() const { return count_of(basis_columns_); }
  bool add_column(int column);
  double orthogonalise(const double* values);

  const ReducedRows& rows_;
  const Monitor& monitor_;
  int capacity_;
  // Column k of each belongs to the k-th column that entered.
  Matrix basis_;         // Q
  Matrix inverse_;       // R^-1
  Matrix coefficients_;  // of the fit that ends with it
  Matrix residuals_;     // of that fit
  std::vector<const double*> basis_columns_;
  std::vector<const double*> inverse_columns_;
  std::vector<double> projections_;  // minus the newest column of R
  std::vector<double> corrections_;

  std::vector<int> terms_;
  std::vector<int> rank_before_;  // by position in terms_
  std::vector<int> columns_;
};

}  // namespace beamstep::detail

// Every column's residual on one model, as far as cross-products tell it.
#pragma once

#include <vector>

#include "scorers/gaussian/gram.hpp"
#include "scorers/gaussian/regression.hpp"

namespace beamstep::detail {

/// A model's rows of the Cholesky factor, each over all columns, and their pivot columns.
struct CholeskyRows {
  std::vector<const double*> rows;
  std::vector<int> pivots;      ///< the intercept first
  std::vector<double> factors;  ///< scratch
};

/// Three arrays over the columns. Adding column j lowers the RSS by covariance^2 / variance.
struct Residuals {
  double* variance;
  double* covariance;  ///< with the response's residual
  /// The sum of the terms that cancelled in `variance`, whose rounding error is a few ulps of
  /// this. Negative marks a column that the model explains, which can never enter.
  double* magnitude;

  /// The three arrays are the columns 3 index, 3 index + 1 and 3 index + 2 of `storage`.
  static Residuals in(Matrix& storage, Index index) {
    return {storage.column(3 * index), storage.column(3 * index + 1),
            storage.column(3 * index + 2)};
  }
  bool is_explained(int column) const { return !(magnitude[column] > 0); }
  void mark_explained(int column) const { magnitude[column] = -infinity; }
};

/// Below this share of its magnitude, a variance has too few digits to tell whether the column is
/// aliased, or to divide by.
constexpr double suspect_variance = 1e-11;
/// A safe bound on the rounding error of a variance, over its magnitude.
constexpr double rounding_margin = 2e-13;

/// The residuals on no columns at all.
void start_residuals(const Gram& gram, int response, const Residuals& out);

/// Adds `pivot` to the model, in O(size x columns): one step of Cholesky's elimination (Golub and
/// Van Loan 2013, section 4.2). With G the cross-products and r_a the model's rows so far,
///
///     row = (G_pivot - sum_a r_a[pivot] r_a) / sqrt(variance[pivot]),
///     variance -= row^2,    covariance -= row row[response].
///
/// `row` joins the chain. `after` may be `before`.
void eliminate(const Gram& gram, int pivot, int response, const Residuals& before,
               const Residuals& after, double* row, CholeskyRows& chain);

/// Once a model fits so closely that cross-products cannot tell its children apart, computes the
/// response's residual from the rows, and every covariance from that.
void renew_response(const Sample& rows, const Regression& regression, const Residuals& residuals,
                    const Monitor& monitor);

/// Falls in the RSS that adding one column is sure to reach.
struct SureGains {
  double best;
  double beyond_width;  ///< by more columns than a frontier holds; 0 if that was not worth finding
};

/// Writes an upper bound on the fall in RSS from adding each column where `open` is positive:
/// infinite for a suspect variance, and -1 elsewhere. `width` is the frontier's.
SureGains bound_gains(const Residuals& residuals, int response, const double* open, Index length,
                      double width, double* gains);

}  // namespace beamstep::detail

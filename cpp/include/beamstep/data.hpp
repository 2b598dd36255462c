// What a search or a fit reads. Views borrow: their memory must outlive the call.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/export.h"

namespace beamstep {

using Index = std::ptrdiff_t;

enum class Family {
  gaussian,
  binomial,
  poisson,
  negative_binomial,
  multinomial,
  cox,
  gamma,
  tweedie,
  ordinal
};

/// The family whose enumerator is spelt so.
BEAMSTEP_API Family family_named(const std::string& name);

/// Entry (i, j) is values[i * row_stride + j * column_stride].
struct MatrixView {
  const double* values = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 0;

  static MatrixView row_major(const double* values, Index rows, Index columns) {
    return {values, rows, columns, columns, 1};
  }
  static MatrixView column_major(const double* values, Index rows, Index columns) {
    return {values, rows, columns, 1, rows};
  }
  double operator()(Index row, Index column) const {
    return values[row * row_stride + column * column_stride];
  }
};

/// Contiguous values. An empty view means "not given".
struct VectorView {
  const double* values = nullptr;
  Index size = 0;

  VectorView() = default;
  VectorView(const double* first, Index count) : values(first), size(count) {}
  VectorView(const std::vector<double>& all)
      : values(all.data()), size(static_cast<Index>(all.size())) {}
  VectorView(std::vector<double>&&) = delete;  // the view would dangle

  bool empty() const { return size == 0; }
  double operator[](Index position) const { return values[position]; }
};

/// All that gaussian methods need of some rows, in O(columns^2) memory. See summary.hpp.
struct Summary {
  double rows = 0;            ///< rows of positive weight, each as often as it was drawn
  double distinct_rows = 0;   ///< the same, each once
  double log_weight_sum = 0;  ///< sum of log weight over `rows`
  /// A value near each column of x, then near y - offset. It is subtracted before any product.
  std::vector<double> origin;
  /// Column-major upper triangle R, with R'R = Z'WZ for Z = [1, (x, y - offset) - origin].
  std::vector<double> factor;
};

/// What a weight says of its row.
enum class WeightType {
  /// A fit, and the gaussian family, take `likelihood`. Otherwise a search that compares scores
  /// takes `sampling`, but refuses whole numbers above 1, which could as well be frequencies.
  unstated,
  frequency,   ///< the row stands for so many copies of itself
  sampling,    ///< the inverse of its chance to be sampled, on any scale
  precision,   ///< the inverse of its variance, on any scale; only where a family has a scale
  likelihood,  ///< a factor on its log-likelihood
};

/// By how much the likelihood overstates the evidence. A model's score is
///
///     -2 log-likelihood / common + penalty + sum over its terms of (effect / common - 1) price,
///
/// where a term's price is what it would add to the penalty of the pilot model.
struct DesignEffects {
  double common = 1;
  std::vector<double> by_term{};  ///< each at least `common`. Empty: all equal it
  std::vector<int> pilot{};       ///< the terms of the model at which they were estimated
  double overdispersion = 1;      ///< Pearson's statistic there, if it is clearly above 1
  /// The rows are so many imputed copies of one table, and the effects include this factor. A
  /// search's criteria count the rows of one copy, and its log-likelihoods are means over them.
  int copies = 1;
};

/// All that a row holds beside its columns.
struct Response {
  /// binomial: 0 or 1. multinomial: classes 0, 1, ..., with 0 the reference. ordinal: the same,
  /// from the lowest. cox: the time.
  VectorView y;
  VectorView event;    ///< cox only: 1 for an event, 0 for a censored time
  VectorView weights;  ///< a row of weight 0 is as if deleted
  VectorView offset;   ///< added to the linear predictor; not for multinomial
  WeightType weight_type = WeightType::unstated;
  VectorView start{};   ///< cox only, or empty: a row is at risk from just after this until y
  VectorView strata{};  ///< cox only, or empty: rows with equal labels share a baseline hazard
  double power = 1.5;   ///< tweedie only: the variance is in proportion to mean^power
};

/// How columns form terms, and which sets of terms are models.
struct Rules {
  /// The term of each column, numbered from 0 without gaps. Empty: each column is a term.
  std::vector<int> term_of_column;
  std::vector<int> forced;    ///< terms in every model
  std::vector<int> excluded;  ///< terms in no model
  /// (term, part): the term may enter only a model that holds the part.
  std::vector<std::pair<int, int>> prerequisites;
  /// (term, part): the same, but a greedy search may also add the two in one move.
  std::vector<std::pair<int, int>> requirements{};
  std::vector<std::vector<int>> never_together{};  ///< a model holds at most one term of each
  /// By term, or empty. A model's terms, with the forced ones, cost no more than the budget.
  std::vector<double> costs{};
  std::optional<double> budget{};
  /// (column, +1 or -1): a model counts only if no coefficient of the column has the other sign.
  std::vector<std::pair<int, int>> signs{};
  std::vector<std::string> term_names{};  ///< for errors about these rules; empty: their numbers
};

/// Models always have an intercept, except Cox's.
struct Data : Response, Rules {
  Family family = Family::gaussian;
  MatrixView x;
  /// Gaussian only: stands in for x and the response, which are then left empty.
  std::optional<Summary> summary;
  /// A label for each row, or empty. Rows that share one may be dependent, and are drawn together.
  std::vector<int> clusters{};
  /// Divides the log-likelihood in scores, and multiplies variances: 1 is the plain likelihood.
  /// Without it, sampling weights, clusters and clearly overdispersed counts are allowed for.
  std::optional<double> dispersion{};
  /// Those that design_effects() gave, so that a search need not estimate them again.
  std::optional<DesignEffects> design_effects{};
};

/// What every search that compares scores corrects them by.
BEAMSTEP_API DesignEffects design_effects(const Data& data, const Control& control = {});

/// Checks the response, and gives y as the family reads it: counts that are whole but for rounding
/// are made whole, and times that tie but for rounding are tied.
BEAMSTEP_API std::vector<double> checked_response(Family family, const Response& response);

/// Bad input throws std::invalid_argument. This one says where x holds a NaN or an infinity.
class BEAMSTEP_EXCEPTION NonFiniteValue : public std::invalid_argument {
 public:
  NonFiniteValue(Index at_row, Index at_column)
      : std::invalid_argument("x is not finite at row " + std::to_string(at_row) + ", column " +
                              std::to_string(at_column)),
        row(at_row),
        column(at_column) {}
  Index row;
  Index column;
};

/// Pairs (first, later) of single-column candidate terms that are equal up to shift and scale.
BEAMSTEP_API std::vector<std::pair<int, int>> duplicate_terms(const Data& data,
                                                              const Control& control = {});

}  // namespace beamstep

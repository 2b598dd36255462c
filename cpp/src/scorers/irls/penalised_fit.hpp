// Ridge regression for any Likelihood (le Cessie and van Houwelingen 1992): the minimum of
//
//     loss(X b) + sum_j precision_j b_j^2 / 2,
//
// which exists even where the loss alone has none. Newton's method reaches it to rounding. Where
// many fits are needed, and none so closely, quasi-Newton steps spare the Hessians.
#pragma once

#include <vector>

#include "scorers/irls/design.hpp"
#include "scorers/irls/newton.hpp"
#include "scorers/irls/quasi_newton.hpp"

namespace beamstep::detail {

/// Holds the buffers of one thread.
class PenalisedFit {
 public:
  /// Starts from `coefficients`, and returns the penalised loss. There is a precision for each
  /// column of `design`, which all of its linear predictors share.
  double minimise(const Likelihood& likelihood, Columns design, Span<double> precisions,
                  std::vector<double>& coefficients, const Monitor& monitor);
  /// The same under the design's weak prior, for the intercept and these columns. `coefficients`
  /// may be empty, or those of the leading columns.
  double shrink(const Design& design, Span<int> columns, std::vector<double>& coefficients,
                const Monitor& monitor);
  /// Comes within about `tolerance` of the least penalised loss, and returns it. Column j's
  /// coefficients have the precision matrix precisions[j] guess.coupling. `from` is the evaluation
  /// at `coefficients`, and `to`, which may be the same, becomes that at the result.
  double approach(const Likelihood& likelihood, Columns design, Span<double> precisions,
                  const HessianGuess& guess, double tolerance, std::vector<double>& coefficients,
                  const Evaluation& from, Evaluation& to, const Monitor& monitor);

  /// At the last minimum. The equations have the prior in them.
  const Evaluation& evaluation() const { return point_.evaluation; }
  const Equations& equations() const { return equations_; }

 private:
  /// Halves equations_.step until the loss is below `loss`, and moves there. If it never is, stays.
  template <class Loss>
  bool descend(const Loss& loss_at, std::vector<double>& coefficients, double& loss);

  Newton newton_;
  Point point_;
  Equations equations_;
  QuasiNewton quasi_newton_;
  std::vector<double> trial_;
  std::vector<double> pull_;
};

/// The precision of a weak normal prior on a column's coefficient: a standard deviation of 1.6 for
/// each of the column's own. A column with two values counts as if they were equally common, or a
/// rare level would hardly be shrunk (Gelman, Jakulin, Pittau and Su 2008).
double weak_precision(const Likelihood& likelihood, const double* column);

}  // namespace beamstep::detail

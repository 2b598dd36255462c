// What the ridge fits of a Likelihood share. With C the information of one unit of weight at the
// intercept alone, a column's coefficients have the prior precision penalty x spread x C. So a
// penalty shrinks a lone, small effect by 1 / (1 + penalty) in every family, and a multinomial fit
// does not depend on the reference class.
//
// Every fit has an intercept. Where the likelihood ignores it, it keeps the predictor centred.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "scorers/irls/penalised_fit.hpp"
#include "scorers/ridge/ridge_problem.hpp"

namespace beamstep::detail {

/// A fit on the starting model's columns and then others.
struct RidgeFit {
  std::vector<double> coefficients;
  double loss = 0;             ///< with the penalty
  double log_determinant = 0;  ///< of the guessed Hessian, over that of the prior
};

/// How far the loss overstates the evidence: the data's dispersion if they state one, or else the
/// variance of the gradient over the information. That covers overdispersion and the scale of the
/// weights. A family with no dispersion of its own gets at least what its weights alone would give.
class Overstatement {
 public:
  Overstatement(const Likelihood& likelihood, const Sample& sample);
  double at(const Evaluation& evaluation) const;

 private:
  std::optional<double> stated_;
  Matrix inverse_counts_;  // a row that counts twice is two independent rows
  double least_ = 0;
};

class RidgeLikelihood {
 public:
  /// The buffers of one thread.
  struct alignas(64) Workspace {
    PenalisedFit fit;
    std::vector<const double*> design;
    std::vector<double> precisions;
    Matrix upper;  ///< the upper triangle of the design's weighted cross-products, until fit()
  };

  /// Copies the columns, and fits the starting model. `ridge` must outlive this.
  RidgeLikelihood(const RidgeProblem& ridge, const Monitor& monitor);

  const Likelihood& likelihood() const { return *likelihood_; }
  const Overstatement& overstatement() const { return overstatement_; }
  const Coupling& coupling() const { return coupling_; }
  /// The problem's standardised columns.
  Columns columns() const { return Columns(pointers_).part(0, ridge_.response()); }
  const RidgeFit& start() const { return start_; }
  const Evaluation& start_evaluation() const { return start_evaluation_; }

  /// The mean ratio of the information here to that at the intercept alone.
  double curvature_ratio(const Evaluation& evaluation) const;

  /// Sets up a fit of `columns`, which begin with the starting model's pivots, and whose
  /// cross-products must have been fetched.
  void lay_out(Span<int> columns, double penalty, Workspace& workspace) const;
  /// Continues from a fit of the leading columns, at which `from` was evaluated. The Hessian is
  /// guessed as if every row's curvature had changed by the same ratio.
  void fit(const Evaluation& from, RidgeFit& fit, Evaluation& to, Workspace& workspace,
           const Monitor& monitor) const;

 private:
  const RidgeProblem& ridge_;
  std::unique_ptr<Likelihood> likelihood_;
  Overstatement overstatement_;
  Matrix values_;
  std::vector<const double*> pointers_;
  Coupling coupling_;
  Matrix inverse_coupling_;
  RidgeFit start_;
  Evaluation start_evaluation_;
};

}  // namespace beamstep::detail

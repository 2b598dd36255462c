#include "scorers/ridge/ridge_likelihood.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "linear/triangle.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {
namespace {

// It only keeps the coefficients of forced terms finite where they separate the classes.
constexpr double forced_penalty = 1e-4;
// Of the log-likelihood. It leaves a coefficient within about 0.08 standard errors of its optimum.
constexpr double fit_tolerance = 3e-3;

double total_curvature(const Evaluation& evaluation, int later, int earlier) {
  const double* values = evaluation.curvature.column(later * (later + 1) / 2 + earlier);
  return Eigen::Map<const Eigen::ArrayXd>(values, evaluation.curvature.rows()).sum();
}

}  // namespace

Overstatement::Overstatement(const Likelihood& likelihood, const Sample& sample)
    : stated_(sample.problem().data().dispersion), inverse_counts_(likelihood.rows(), 1) {
  for (Index i = 0; i < likelihood.rows(); ++i) {
    inverse_counts_(i) = 1 / static_cast<double>(sample.count(i));
    least_ += likelihood.weights()[i] * likelihood.weights()[i] * inverse_counts_(i);
  }
  constexpr double least_dispersion = 1e-12;
  least_ *= (likelihood.dimensions().extra_parameters > 0 ? least_dispersion : 1) /
            likelihood.total_weight();
}

double Overstatement::at(const Evaluation& evaluation) const {
  if (stated_) return *stated_;
  double squares = 0;
  double information = 0;
  for (int k = 0; k < evaluation.residual.columns(); ++k) {
    const double* residual = evaluation.residual.column(k);
    add_products({&residual, 1}, {&residual, 1}, padded(inverse_counts_.rows()),
                 inverse_counts_.column(), {&squares, 1});
    information += total_curvature(evaluation, k, k);
  }
  return information > 0 && squares > least_ * information ? squares / information : least_;
}

RidgeLikelihood::RidgeLikelihood(const RidgeProblem& ridge, const Monitor& monitor)
    : ridge_(ridge),
      likelihood_(ridge.sample().problem().family().likelihood(ridge.sample())),
      overstatement_(*likelihood_, ridge.sample()) {
  const Index rows = likelihood_->rows();
  const int predictors = likelihood_->predictors();
  const std::vector<int> all = sequence(0, ridge.sample().problem().intercept_column() + 1);
  monitor.require_memory(sizeof(double) * static_cast<double>(rows) * count_of(all),
                         "use fewer rows or columns");
  values_.reshape(rows, count_of(all));
  constexpr int panel = 64;
  for (int first = 0; first < count_of(all); first += panel) {
    monitor.check();
    ridge.sample().pack(Span<int>(all).part(first, panel), 0, rows, Sample::Form::standardised,
                        values_.column(first), values_.stride());
  }
  pointers_ = values_.pointers();

  start_.coefficients = likelihood_->starting_intercepts();
  start_.coefficients.resize(predictors);
  Matrix linear(rows, predictors);
  for (int k = 0; k < predictors; ++k) std::fill_n(linear.column(k), rows, start_.coefficients[k]);
  likelihood_->evaluate(linear, start_evaluation_);
  coupling_.matrix.assign_zero(predictors, predictors);
  const int intercept = all.back();
  for (int k = 0; k < predictors; ++k) {
    for (int l = 0; l <= k; ++l) {
      coupling_.matrix(k, l) = coupling_.matrix(l, k) =
          total_curvature(start_evaluation_, k, l) / ridge.gram()(intercept, intercept);
    }
  }
  if (!(coupling_.matrix(0) > 0)) throw StartFailure("y holds no information on any coefficient");
  coupling_.upper.assign(coupling_.matrix);
  cholesky(coupling_.upper, 0, predictors);
  inverse_coupling_ = inverse_of_products(coupling_.upper, predictors, monitor);

  Workspace workspace;
  lay_out(ridge.start().pivots, 0, workspace);
  fit(start_evaluation_, start_, start_evaluation_, workspace, monitor);
}

double RidgeLikelihood::curvature_ratio(const Evaluation& evaluation) const {
  const int predictors = likelihood_->predictors();
  double trace = 0;
  for (int k = 0; k < predictors; ++k) {
    for (int l = 0; l <= k; ++l) {
      trace += (l == k ? 1 : 2) * inverse_coupling_(l, k) * total_curvature(evaluation, k, l);
    }
  }
  const int intercept = ridge_.start().pivots[0];
  constexpr double least_ratio = 1e-8;
  return std::max(trace / (predictors * ridge_.gram()(intercept, intercept)), least_ratio);
}

void RidgeLikelihood::lay_out(Span<int> columns, double penalty, Workspace& workspace) const {
  const int size = columns.size();
  workspace.design.resize(size);
  workspace.precisions.resize(size);
  workspace.upper.reshape(size, size);
  for (int j = 0; j < size; ++j) {
    workspace.design[j] = pointers_[columns[j]];
    const double own = j < count_of(ridge_.start().pivots) ? forced_penalty : penalty;
    workspace.precisions[j] = j == 0 ? 0 : own * ridge_.spread(columns[j]);
    const double* products = ridge_.gram().column(columns[j]);
    for (int i = 0; i <= j; ++i) workspace.upper(i, j) = products[columns[i]];
  }
}

void RidgeLikelihood::fit(const Evaluation& from, RidgeFit& fit, Evaluation& to,
                          Workspace& workspace, const Monitor& monitor) const {
  const int size = count_of(workspace.design);
  const int predictors = likelihood_->predictors();
  const double ratio = curvature_ratio(from);
  Matrix& upper = workspace.upper;
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i <= j; ++i) upper(i, j) *= ratio;
    upper(j, j) += workspace.precisions[j];
  }
  cholesky(upper, size, monitor);
  fit.log_determinant = 0;
  for (int j = count_of(ridge_.start().pivots); j < size; ++j) {
    fit.log_determinant +=
        predictors * std::log(upper(j, j) * upper(j, j) / workspace.precisions[j]);
  }
  fit.coefficients.resize(static_cast<std::size_t>(size) * predictors);
  fit.loss = workspace.fit.approach(*likelihood_, workspace.design, workspace.precisions,
                                    {upper, coupling_}, fit_tolerance * overstatement_.at(from),
                                    fit.coefficients, from, to, monitor);
}

}  // namespace beamstep::detail

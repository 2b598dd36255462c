// How much a fitted model's estimates really vary, whatever its likelihood says: the sandwich
// H^-1 (sum_g u_g u_g') H^-1 of Huber and White, for the information H and the score u_g of each
// independent unit. A unit is a cluster, or else a row, or one individual of a frequency table.
#pragma once

#include <memory>
#include <vector>

#include "families/likelihood.hpp"
#include "scorers/estimate.hpp"

namespace beamstep::detail {

/// A term's robust variance over its model-based variance, averaged over its coefficients.
struct TermEffect {
  double value = 0;  ///< 0 if the term adds no rank
  double units = 0;  ///< how many equal units would estimate it as well
};

/// The rows' scores and information at one fit. The sample and the monitor must outlive it.
class Sandwich {
 public:
  Sandwich(const Sample& sample, const Estimate& estimate, const Monitor& monitor);

  double units() const { return units_; }
  /// Pearson's dispersion, if the variance clearly exceeds what the mean implies. Otherwise 1.
  double overdispersion() const;
  /// Laid out as Estimate::covariance, with the factor G / (G - 1) for G units.
  Matrix covariance();
  /// Of each term, in the fitted model plus that term.
  std::vector<TermEffect> effects(Span<int> terms);

 private:
  /// Changes d of the linear predictors, each a column that stacks one block a predictor. They are
  /// orthonormal in the information, but for any that the earlier ones explain, which are 0.
  struct Directions {
    Matrix values;
    Matrix informed;  ///< H d
    Matrix scores;    ///< each row's derivative of the log-likelihood along d
    Matrix upper;     ///< R of the Gram-Schmidt process
    int rank = 0;
  };

  void pack(Span<int> columns, Matrix& out) const;
  void spread(const Matrix& columns, Matrix& out) const;
  void orthonormalise(Directions& own, const Directions* earlier) const;
  void span_model();
  void dual_direction(int coefficient, const Matrix& of, double* out) const;
  Matrix influence_on_intercepts(Columns on_slopes) const;
  /// A slot is a cluster, or else a row, whose individuals share its score equally.
  void sum_by_slot(const double* by_row, double* by_slot) const;
  double units_in(Index slot) const {
    return cluster_of_.empty() ? static_cast<double>(sample_.count(slot)) : 1;
  }
  double add_leverages(const Directions& directions, double* leverages, double* scratch) const;
  TermEffect effect_of(int term, Directions& own, Matrix& work) const;
  TermEffect effect_along(Directions& own, bool is_held, Matrix& work) const;

  const Sample& sample_;
  const Monitor& monitor_;
  std::unique_ptr<Likelihood> likelihood_;
  Index rows_;
  Index length_;
  int predictors_;
  std::vector<int> columns_;  // of the model, with the intercept if it has one
  Matrix packed_;
  Evaluation evaluation_;
  std::vector<int> cluster_of_;  // by row, numbered from 0; empty without clusters
  Index slots_;
  double units_;
  Directions model_;
  Matrix slot_curvatures_;  // one column a predictor
  Matrix leverages_;        // of the model, by slot
};

}  // namespace beamstep::detail

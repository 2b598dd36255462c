// One model, fitted to full accuracy, and its predictions.
#pragma once

#include <vector>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"
#include "beamstep/forest.hpp"

namespace beamstep {

struct Fit {
  Model model;  ///< with its coefficients; the score is AIC
  /// Of model.coefficients.values, row-major. Aliased columns and Cox's intercept have 0.
  std::vector<double> covariance;
  std::vector<int> aliased;    ///< columns of x that earlier ones explain
  std::vector<int> unbounded;  ///< positions in coefficients.values that have no finite optimum
  int rank = 0;                ///< columns that are not aliased, with the intercept
  double observations = 0;     ///< rows of positive weight, or the sum of their frequencies
  /// gaussian: RSS / (observations - rank). negative_binomial: theta, infinite at the Poisson
  /// limit. gamma, tweedie: Pearson's estimate. Otherwise 1.
  double dispersion = 1;
  /// 0, or the independent units of a sandwich covariance. Sampling weights, clusters and clearly
  /// overdispersed counts get one.
  double robust_units = 0;
  double overdispersion = 1;  ///< Pearson's statistic, if it is clearly above 1
};

/// Fits the forced terms and `terms`.
BEAMSTEP_API Fit fit(const Data& data, const std::vector<int>& terms, const Control& control = {});

/// The same for each set of terms, reading the data once.
BEAMSTEP_API std::vector<Fit> fit_each(const Data& data,
                                       const std::vector<std::vector<int>>& term_sets,
                                       const Control& control = {});

/// Row-major rows x predictors, for an x with the training data's columns.
BEAMSTEP_API std::vector<double> linear_predictor(const Coefficients& coefficients,
                                                  const MatrixView& x, VectorView offset = {});

/// Means from linear predictors. multinomial, ordinal: rows x classes probabilities. cox: relative
/// risks.
BEAMSTEP_API std::vector<double> inverse_link(Family family, VectorView linear, int predictors = 1);

/// Each row's deviance from its mean, which has the shape that inverse_link gives. Cox has none.
/// `shape` is the negative binomial's theta, or Tweedie's power. No other family reads it.
BEAMSTEP_API std::vector<double> unit_deviances(Family family, VectorView y, VectorView means,
                                                double shape = 1);

/// The weighted mean of the models' predicted means. With no weights, they count equally.
BEAMSTEP_API std::vector<double> predict(Family family, const std::vector<Coefficients>& models,
                                         const MatrixView& x, VectorView offset = {},
                                         const std::vector<double>& weights = {});

}  // namespace beamstep

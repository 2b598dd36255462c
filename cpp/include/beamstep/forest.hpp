// What every search returns: models, by size and then by score.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "beamstep/data.hpp"

namespace beamstep {

/// ebicc is EBIC with AICc's correction for few rows, and is the criterion of select.
enum class Criterion { aic, aicc, bic, ebic, ebicc };

/// What becomes of a model whose terms separate the classes completely.
enum class Separation { keep, exclude };

struct Scoring {
  Criterion criterion = Criterion::aic;
  double ebic_gamma = 1;
  Separation separation = Separation::keep;
};

/// The coefficients of a model, in the units of x.
struct Coefficients {
  std::vector<int> columns;  ///< ascending columns of x
  /// Linear predictors a row: classes - 1 for multinomial and ordinal, otherwise 1. Ordinal's k-th
  /// is the log odds of y > k. They share their slopes, and their intercepts are minus the
  /// thresholds.
  int predictors = 1;
  /// Row-major (1 + columns) x predictors, the intercept first. An aliased column has 0.
  /// Cox's "intercept" only centres the linear predictor at the mean row.
  std::vector<double> values;
  /// Where some value is unbounded, the fit under a weak ridge prior, in the same layout.
  /// Predictions use it. Otherwise empty.
  std::vector<double> shrunk = {};
};

struct Model {
  std::vector<int> terms;  ///< ascending, without the forced terms
  int parent = -1;         ///< position in Forest::models of the model it grew from, or -1
  int parameters = 0;      ///< the k of the criteria
  double log_likelihood = 0;
  /// RSS for gaussian, the usual deviance for poisson, otherwise -2 log_likelihood.
  double deviance = 0;
  double score = 0;  ///< the criterion's value
  double aic = 0;
  double bic = 0;
  bool perfect = false;       ///< an exact gaussian fit, or complete separation
  bool unbounded = false;     ///< some coefficient has no finite optimum, as under separation
  Coefficients coefficients;  ///< filled by beam_search and best_subset
};

/// One step of a frontier search.
struct Step {
  std::int64_t parents = 0;
  std::int64_t candidates = 0;  ///< (parent, term) pairs
  std::int64_t survivors = 0;   ///< distinct models kept
  bool cut = false;             ///< multi-path only: more than L models survived
};

enum class StopReason {
  size_reached,    ///< K or max_size steps were taken
  no_improvement,  ///< no child passed the rules
  no_terms_left,
  perfect_fit,  ///< every model of the last frontier fits perfectly
  exhausted,    ///< an exact search finished: its models are proven optimal
  time_limit,   ///< an exact search ran out of time: its models are the best found
  work_limit,   ///< select could not prove its list complete
  model_limit,  ///< select found more models than it may list
};

struct Forest {
  std::vector<Model> models;
  std::vector<Step> steps;
  StopReason stop_reason = StopReason::size_reached;
  /// Distinct candidates without a residual degree of freedom, a valid fit or a defined score.
  std::int64_t rejected = 0;
  int K = 0;                      ///< multi-path only: the steps that were allowed
  bool larger_is_better = false;  ///< one more step would have found a better model than any here
  /// No model scores lower. Only an exact search knows a bound: the best score, if it finished.
  double score_bound = -std::numeric_limits<double>::infinity();
  DesignEffects design_effects{};  ///< what the scores were corrected by
};

/// exp(-score / 2), scaled to sum to 1: Akaike weights from AIC, posterior weights from BIC.
BEAMSTEP_API std::vector<double> score_weights(const std::vector<double>& scores);

}  // namespace beamstep

#pragma once

#include <cmath>

#include "beamstep/forest.hpp"
#include "families/dimensions.hpp"

namespace beamstep::detail {

/// Scores this close to `score` tie with it: they differ by rounding alone.
inline double tie_at(double score) { return 1e-9 + 1e-13 * std::abs(score); }

/// score = -2 log-likelihood + penalty.
class Penalty {
 public:
  Penalty() = default;
  /// `terms` is the number of candidate terms.
  Penalty(const Scoring& scoring, const Dimensions& dimensions, int terms);

  /// The same penalty, for models of `size` added terms.
  Penalty for_size(int size) const;
  /// The same rows and terms, under another criterion.
  Penalty under(Criterion criterion) const { return {{criterion}, dimensions_, terms_}; }
  /// Infinite where the model has no residual degree of freedom, or AICc is undefined.
  double operator()(int rank) const;

  /// Fills in the model's parameters, log-likelihood, AIC and BIC.
  void describe(int rank, double minus_two_log_likelihood, Model& model) const;

  /// tie_at(), allowing for the rounding of a sum over the rows.
  double tie(double score) const { return tie_at(std::abs(score) + dimensions_.observations); }

 private:
  Scoring scoring_;
  Dimensions dimensions_;
  int terms_ = 0;
  double log_observations_ = 0;
  int size_ = 0;
  double size_penalty_ = 0;
};

void check_scoring(const Scoring& scoring);

}  // namespace beamstep::detail

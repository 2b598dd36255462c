#pragma once

#include <cmath>

#include "beamstep/forest.hpp"
#include "families/dimensions.hpp"
#include "problem/problem.hpp"

namespace beamstep::detail {

/// Scores this close to `score` tie with it: they differ by rounding alone.
inline double tie_at(double score) { return 1e-9 + 1e-13 * std::abs(score); }

/// Inside a search, score = -2 log-likelihood + penalty + the terms' surcharges. Design effects
/// multiply the last two, so that no scorer or bound need know of them. What the user reads, and
/// the distances that they give, are in units of unit().
class Penalty {
 public:
  Penalty() = default;
  /// `terms` is the number of candidate terms.
  Penalty(const Scoring& scoring, const Dimensions& dimensions, int terms);
  /// With the problem's design effects. It must outlive the penalty.
  Penalty(const Scoring& scoring, const Dimensions& dimensions, const Problem& problem);

  /// The same penalty, for models of `size` added terms.
  Penalty for_size(int size) const;
  /// The same rows and terms, under another criterion.
  Penalty under(Criterion criterion) const;
  /// Infinite where the model has no residual degree of freedom, or AICc is undefined.
  double operator()(int rank) const { return unit_ * plain(rank); }

  /// The common design effect.
  double unit() const { return unit_; }
  bool has_surcharges() const { return problem_ && !problem_->effects().by_term.empty(); }
  /// What these terms pay for design effects above the common one. It is never negative.
  double surcharge(Span<int> terms) const { return has_surcharges() ? sum_surcharges(terms) : 0; }

  /// Fills in the model's parameters, log-likelihood, AIC and BIC.
  void describe(int rank, double minus_two_log_likelihood, Model& model) const;

  /// tie_at(), allowing for the rounding of a sum over the rows.
  double tie(double score) const { return tie_at(std::abs(score) + dimensions_.observations); }

 private:
  double plain(int rank) const;
  double sum_surcharges(Span<int> terms) const;

  Scoring scoring_;
  Dimensions dimensions_;
  int terms_ = 0;
  double log_observations_ = 0;
  int size_ = 0;
  double size_penalty_ = 0;
  const Problem* problem_ = nullptr;
  double unit_ = 1;
  double term_price_ =
      0;  // what one more term, and each of its columns, adds to the pilot's penalty
  double column_price_ = 0;
};

void check_scoring(const Scoring& scoring);

}  // namespace beamstep::detail

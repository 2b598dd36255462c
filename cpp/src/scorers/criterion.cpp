#include "scorers/criterion.hpp"

#include <algorithm>

#include "support/checks.hpp"

namespace beamstep {
namespace detail {
namespace {

// Between the rows of all imputed copies and those of one. Whole counts stay exact.
Dimensions scaled(Dimensions dimensions, int times, int over) {
  dimensions.criterion_observations = dimensions.criterion_observations * times / over;
  dimensions.distinct_rows = dimensions.distinct_rows * times / over;
  return dimensions;
}

}  // namespace

Penalty::Penalty(const Scoring& scoring, const Dimensions& dimensions, int terms)
    : scoring_(scoring),
      dimensions_(dimensions),
      terms_(terms),
      log_observations_(std::log(dimensions.criterion_observations)) {}

Penalty::Penalty(const Scoring& scoring, const Dimensions& dimensions, const Problem& problem)
    : Penalty(scoring, scaled(dimensions, 1, problem.effects().copies),
              count_of(problem.terms().candidates())) {
  problem_ = &problem;
  unit_ = problem.effects().common;
  if (!has_surcharges()) return;
  // A draw may have too few rows for the whole pilot.
  const Span<int> pilot = problem.effects().pilot;
  for (int size = std::min(pilot.size(), terms_ - 1); size >= 0; --size) {
    const int rank = 1 + count_of(problem.terms().model_columns(pilot.part(0, size)));
    const double wider = for_size(size).plain(rank + 1);
    const double larger = for_size(size + 1).plain(rank + 1);
    if (larger == infinity) continue;
    column_price_ = std::max(0.0, wider - for_size(size).plain(rank));
    term_price_ = std::max(0.0, larger - wider);
    break;
  }
}

Penalty Penalty::under(Criterion criterion) const {
  if (!problem_) return {{criterion}, dimensions_, terms_};
  return {{criterion}, scaled(dimensions_, problem_->effects().copies, 1), *problem_};
}

double Penalty::sum_surcharges(Span<int> terms) const {
  double total = 0;
  for (const int term : terms) {
    const double price = term_price_ + column_price_ * problem_->terms().columns_of(term).size();
    total += (problem_->effects().by_term[term] - unit_) * price;
  }
  return total;
}

// EBIC adds 2 gamma log C(terms, size) to BIC (Chen and Chen 2008). That falls again past half of
// the terms, which rewards noise, so ebicc holds it at its peak.
Penalty Penalty::for_size(int size) const {
  Penalty result = *this;
  result.size_ = size;
  result.size_penalty_ = 0;
  if (scoring_.criterion < Criterion::ebic) return result;
  const int chosen =
      std::min(size, scoring_.criterion == Criterion::ebic ? terms_ - size : terms_ / 2);
  for (int taken = 0; taken < chosen; ++taken) {
    result.size_penalty_ += 2 * scoring_.ebic_gamma * std::log((terms_ - taken) / (taken + 1.0));
  }
  return result;
}

double Penalty::plain(int rank) const {
  if (rank >= dimensions_.distinct_rows) return infinity;
  const double k = dimensions_.parameters(rank);
  if (scoring_.criterion == Criterion::aic) return 2 * k;
  const double n = dimensions_.criterion_observations;
  const double spare = n - k - 1;
  if (scoring_.criterion == Criterion::aicc) {
    return spare > 0 ? 2 * k + 2 * k * (k + 1) / spare : infinity;
  }
  const double penalty = k * log_observations_ + size_penalty_;
  if (scoring_.criterion != Criterion::ebicc) return penalty;
  // Among C subsets of k noise columns, the best lowers n log RSS by up to about
  // (2 log C + k log n) n / (n - k), by a union bound on the beta law of R^2. So the whole penalty
  // takes AICc's factor, and no cap on size is needed. The starting model always has a score.
  if (spare < 1 && size_ == 0) return penalty * n;
  return spare >= 1 ? penalty * n / spare : infinity;
}

void Penalty::describe(int rank, double minus_two_log_likelihood, Model& model) const {
  if (problem_) {
    minus_two_log_likelihood /= problem_->effects().copies;
    model.deviance /= problem_->effects().copies;
  }
  model.parameters = dimensions_.parameters(rank);
  model.log_likelihood = -minus_two_log_likelihood / 2;
  model.aic = minus_two_log_likelihood + 2 * model.parameters;
  model.bic = minus_two_log_likelihood + log_observations_ * model.parameters;
}

void check_scoring(const Scoring& scoring) {
  require(scoring.criterion >= Criterion::aic && scoring.criterion <= Criterion::ebicc,
          "unknown criterion");
  require(scoring.ebic_gamma >= 0 && scoring.ebic_gamma <= 1e6,
          "ebic_gamma must be between 0 and 1e6, but is ", scoring.ebic_gamma);
}

}  // namespace detail

std::vector<double> score_weights(const std::vector<double>& scores) {
  double best = detail::infinity;
  for (const double score : scores) {
    detail::require(std::isfinite(score), "scores must be finite, but one is ", score);
    best = std::min(best, score);
  }
  std::vector<double> weights;
  weights.reserve(scores.size());
  double total = 0;
  for (const double score : scores) total += weights.emplace_back(std::exp((best - score) / 2));
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace beamstep

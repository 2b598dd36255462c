#include "beamstep/inference.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "beamstep/fit.hpp"
#include "inference/contest.hpp"
#include "inference/hybrid.hpp"
#include "methods/design_effects.hpp"
#include "methods/path_search.hpp"

namespace beamstep {
namespace {

using namespace detail;

// A shortfall is a difference of gains, and must be known to a small part of the variance.
constexpr double largest_gain_in_variances = 1e12;

Selective refused(const char* reason) { return {reason, {}}; }

// The lines through one model's estimates. Each holds fixed all that is independent of its own.
class Lines {
 public:
  Lines(const Fit& fit, Expansion& expansion, Contest& contest)
      : coefficients_(fit.model.coefficients),
        unbounded_(fit.unbounded),
        expansion_(expansion),
        contest_(contest),
        values_(Vector::Map(coefficients_.values.data(), count_of(coefficients_.values))),
        covariance_(contest.variance_ratio() *
                    Eigen::MatrixXd::Map(fit.covariance.data(), values_.size(), values_.size())) {}

  /// The positions of the coefficients that vary and are bounded, alone and then by term.
  std::vector<std::pair<int, std::vector<int>>> targets() const {
    std::vector<std::pair<int, std::vector<int>>> result;
    std::map<int, std::vector<int>> by_term;
    for (int at = 0; at < values_.size(); ++at) {
      if (!(covariance_(at, at) > 0) || is_repeat(at)) continue;
      if (!holds(unbounded_, at)) result.emplace_back(at, std::vector{at});
      if (at < coefficients_.predictors) continue;
      by_term[expansion_.problem().terms().term_of(column_at(at))].push_back(at);
    }
    std::copy_if(by_term.begin(), by_term.end(), std::back_inserter(result), [&](const auto& term) {
      const std::vector<int>& own = term.second;
      return own.size() > 1 && std::find_first_of(own.begin(), own.end(), unbounded_.begin(),
                                                  unbounded_.end()) == own.end();
    });
    return result;
  }

  Truncation of_coefficient(int at, double extent) const {
    const double error = std::sqrt(covariance_(at, at));
    return {at, 1, values_[at], error,
            contest_.pieces(direction(covariance_.col(at) / error), -extent, extent)};
  }

  // The term's coefficients shrink or grow in proportion (Loftus and Taylor 2015).
  Truncation of_term(int term, const std::vector<int>& own, double extent) const {
    const Eigen::LLT<Eigen::MatrixXd> factor(covariance_(own, own));
    const Vector estimates = values_(own);
    const Vector weights = factor.solve(estimates);
    const double radius = std::sqrt(weights.dot(estimates));
    if (factor.info() != Eigen::Success || !(radius > 0)) return {term, count_of(own), 0, 1, {}};
    Vector move = Vector::Zero(values_.size());
    for (int at = 0; at < count_of(own); ++at) move += covariance_.col(own[at]) * weights[at];
    return {term, count_of(own), radius, 1,
            contest_.pieces(direction(move / radius), -std::min(radius, extent), extent)};
  }

 private:
  // A slope that the linear predictors share counts once.
  bool is_repeat(int at) const {
    return at >= coefficients_.predictors &&
           at % coefficients_.predictors >= expansion_.dimensions().predictors;
  }
  int column_at(int at) const { return coefficients_.columns[at / coefficients_.predictors - 1]; }

  // G d, for a move d in the units of x. Every model has the intercept, so its part can be left
  // out.
  Vector direction(const Vector& move) const {
    const std::vector<double>& scales = expansion_.problem().scales();
    const double unit = scales[expansion_.problem().response_column()];
    Vector result = Vector::Zero(expansion_.size());
    for (int at = coefficients_.predictors; at < move.size(); ++at) {
      if (is_repeat(at)) continue;
      const int coefficient = expansion_.coefficient(column_at(at), at % coefficients_.predictors);
      result += move[at] * unit / scales[column_at(at)] * expansion_.products(coefficient);
    }
    return result;
  }

  const Coefficients& coefficients_;
  const std::vector<int>& unbounded_;
  Expansion& expansion_;
  Contest& contest_;
  Vector values_;
  Eigen::MatrixXd covariance_;
};

Selective condition(const Data& data, const Forest& forest, int position, SelectionRule rule,
                    const Control& control) {
  const Monitor monitor(control);
  const ScoredProblem problem(data, monitor);
  const Sample sample(problem);
  const std::vector<int>& terms = forest.models[position].terms;
  const std::vector<int>& candidates = problem.terms().candidates();
  for (const Model& model : forest.models) {
    require(std::is_sorted(model.terms.begin(), model.terms.end()) &&
                std::includes(candidates.begin(), candidates.end(), model.terms.begin(),
                              model.terms.end()),
            "the forest has a model whose terms are not candidates in these data");
  }
  const int steps = rule.exact ? count_of(candidates) : std::max(forest.K, count_of(terms));
  rule.search.K = path_rule(problem, rule.search, steps).steps;

  const std::vector<int> columns = problem.terms().model_columns(terms);
  WorkLimit limit(rule.most_work);
  limit.spend(4 * static_cast<double>(sample.size()) * std::pow(count_of(columns) + 8, 2));
  const Fit reported = fit(data, terms, control);
  if (reported.model.perfect) return refused("the model fits perfectly");
  const Estimate estimate = estimate_model(sample, columns, monitor.part(0));
  Expansion expansion(sample, estimate, limit, monitor.part(0));
  Selective result;
  result.freedom =
      problem.family().estimates_scale ? reported.observations - reported.rank : infinity;
  if (reported.robust_units > 0)
    result.freedom = std::max(1.0, reported.robust_units - reported.rank);
  const Submodel whole(expansion, expansion.model_columns(terms));
  if (whole.rank() != reported.rank && reported.unbounded.empty()) {
    return refused("the model's columns are nearly collinear");
  }
  if (expansion.squares() > 0 &&
      whole.whiten(expansion.target()).squaredNorm() >
          largest_gain_in_variances * expansion.squares() / result.freedom) {
    return refused("the model fits almost perfectly");
  }

  Contest contest(sample, expansion, estimate, forest, position, rule, monitor.part(0));
  result.multiplicity = contest.multiplicity();
  const Lines lines(reported, expansion, contest);
  const auto targets = lines.targets();
  for (const auto& [target, own] : targets) {
    const double extent = Hybrid(count_of(own), result.freedom, result.multiplicity).extent();
    result.truncations.push_back(own.size() == 1 ? lines.of_coefficient(target, extent)
                                                 : lines.of_term(target, own, extent));
    monitor.advance(1.0 / count_of(targets));
  }
  return result;
}

}  // namespace

Selective condition_on_selection(const Data& data, const Forest& forest, int position,
                                 const SelectionRule& rule, const Control& control) {
  require(position >= 0 && position < count_of(forest.models), "there is no model ", position);
  require(rule.Delta >= 0, "Delta must not be negative, but is ", rule.Delta);
  try {
    return condition(data, forest, position, rule, control);
  } catch (const WorkLimit::Exceeded&) {
    Selective result = refused("they need more work than was allowed");
    result.is_unfinished = true;
    return result;
  }
}

std::vector<Interval> selective_intervals(const Selective& selective, double level) {
  require(level > 0 && level < 1, "level must lie between 0 and 1, but is ", level);
  std::vector<Interval> intervals;
  for (const Truncation& truncation : selective.truncations) {
    require(selective.freedom > 0 && selective.multiplicity > 0 && truncation.dimensions > 0,
            "the degrees of freedom, the multiplicity and the dimensions must be positive");
    const Hybrid hybrid(truncation.dimensions, selective.freedom, selective.multiplicity);
    intervals.push_back(hybrid.interval(truncation, level));
  }
  return intervals;
}

}  // namespace beamstep

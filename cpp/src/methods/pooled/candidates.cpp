#include "methods/pooled/candidates.hpp"

#include <algorithm>
#include <set>

#include "methods/baselines/coefficient_sum.hpp"
#include "methods/beam_rule.hpp"
#include "scorers/ridge/full_ridge.hpp"
#include "scorers/ridge/laplace_scorer.hpp"

namespace beamstep::detail {
namespace {

struct Penalties {
  std::vector<double> beams;
  std::vector<double> ridge;
};

// A penalty shrinks a lone coefficient by 1 / (1 + penalty). Steps of 4 cover the range where that
// matters. For least squares, the last two are for nearly collinear columns and nearly noiseless
// responses. Other families pay for each member's fit, so they have fewer beams.
Penalties penalties_for(const FamilyRules& family) {
  if (family.is_least_squares()) {
    const std::vector<double> all{4, 1, 0x1p-2, 0x1p-4, 0x1p-6, 0x1p-8, 0x1p-10, 1e-5, 1e-8};
    return {all, all};
  }
  return {{4, 1, 0x1p-3, 0x1p-6, 0x1p-10},
          {16, 4, 1, 0x1p-2, 0x1p-4, 0x1p-6, 0x1p-8, 0x1p-10, 0x1p-13}};
}

// A member's weight is its marginal likelihood to this power. A normal prior expects many
// coefficients near 0, so at a power of 1 the members that hold noise keep too much weight.
constexpr double sharpness = 2;
// A heavy ridge ranks columns by little more than their own correlations with y, and shares an
// effect among neighbours. Both are steady, but it shrinks too far, so such beams are also relaxed.
constexpr double least_relaxed_penalty = 1;
// A relaxed fit keeps this share of its full size, since its terms were selected.
constexpr double relaxed_share = 0.85;
// The prior weights of ridge on all terms and of the relaxed beams, beside 1 for the beams.
constexpr double ridge_prior = 0.5;
constexpr double relaxed_prior = 0.5;
// Past this order, ridge on all terms would cost far more than the beams.
constexpr Index largest_ridge = 2000;

// A weighted mean of fits, and of which columns they hold.
class RidgeAverage {
 public:
  RidgeAverage(const Problem& problem, int predictors)
      : problem_(problem), coefficients_(predictors) {}

  void add(Span<int> terms, const RidgeSolution& solution, double weight) {
    coefficients_.add(solution.columns, solution.values.data(), weight);
    const std::vector<int> held = problem_.terms().model_columns(terms);
    ones_.resize(held.size() + 1, 1.0);
    inclusion_.add(held, ones_.data(), weight);
  }

  PooledCandidate candidate(int size, double penalty, double prior) const {
    const Coefficients mean = coefficients_.total();
    const Coefficients held = inclusion_.total();
    return {
        size,
        penalty,
        problem_.original_units(held.columns, mean.columns, mean.values.data(), mean.predictors),
        {held.values.begin() + 1, held.values.end()},
        prior};
  }

 private:
  const Problem& problem_;
  CoefficientSum coefficients_;
  CoefficientSum inclusion_;
  std::vector<double> ones_;
};

// Appends a candidate for each of `sizes` sizes.
void pool_sizes(const Problem& problem, const Tree& tree, const RidgeScorer& scorer, double penalty,
                bool relaxes, int sizes, const Monitor& monitor,
                std::vector<PooledCandidate>& candidates) {
  RidgeSolution start;
  scorer.solve(0, start);
  RidgeSolution member;
  for (int node = 0, size = 0; size < sizes; ++size) {
    std::vector<double> scores;
    for (int i = node; i < count_of(tree.nodes) && tree.nodes[i].size == size; ++i) {
      scores.push_back(sharpness * scorer.evidence(tree, i));
    }
    if (scores.empty()) {
      candidates.push_back(candidates.back());
      candidates.back().prior = 0;
      continue;
    }
    RidgeAverage average(problem, start.predictors());
    for (const double weight : score_weights(scores)) {
      monitor.check();
      scorer.solve(node, member);
      const double factor = relaxes ? relaxed_share * scorer.relaxation(node, member) : 1;
      for (int j = 0; factor > 1 && j < count_of(member.values); ++j) {
        const double from = j < count_of(start.values) ? start.values[j] : 0;
        member.values[j] = from + factor * (member.values[j] - from);
      }
      average.add(tree.terms_of(node++), member, weight);
    }
    candidates.push_back(average.candidate(size, penalty, 1.0 / (1 + size)));
  }
}

void search_beams(RidgeProblem& ridge, const RidgeLikelihood* family, KeepRule rule,
                  bool stops_early, Span<double> penalties, const Monitor& monitor,
                  PooledBeam& beam) {
  const Problem& problem = ridge.sample().problem();
  const int sizes = rule.steps + 1;
  rule.steps = static_cast<int>(std::clamp<double>(ridge.degrees_of_freedom() - 1, 0, rule.steps));
  const Monitor each = monitor.part(1.0 / penalties.size());
  std::unique_ptr<RidgeScorer> owned =
      family ? std::make_unique<LaplaceScorer>(ridge, *family, stops_early, each)
             : std::make_unique<RidgeScorer>(ridge, stops_early, each);
  RidgeScorer& scorer = *owned;
  FrontierSearch search(problem, rule, {}, each, std::move(owned));
  for (const double penalty : penalties) {
    scorer.set_penalty(penalty);
    const Tree& tree = search.run(ridge.sample());
    pool_sizes(problem, tree, scorer, penalty, false, sizes, monitor, beam.subsets);
    if (penalty < least_relaxed_penalty) continue;
    pool_sizes(problem, tree, scorer, penalty, true, sizes, monitor, beam.relaxed);
  }
}

std::vector<PooledCandidate> fit_all_terms(RidgeProblem& ridge, const RidgeLikelihood* family,
                                           std::vector<double> penalties, const Monitor& monitor) {
  const Problem& problem = ridge.sample().problem();
  const std::vector<int> terms = problem.constraints().reachable(problem.terms());
  // On wide data the correlation matrix's nonzero eigenvalues average about columns / rows.
  const double columns =
      count_of(problem.terms().model_columns(terms)) - count_of(problem.terms().forced_columns());
  for (double& penalty : penalties)
    penalty *= std::max(1.0, columns / ridge.sample().observations());

  const std::vector<RidgeSolution> path = full_ridge(ridge, family, terms, penalties, monitor);
  const int forced = count_of(ridge.start().pivots) - 1;
  std::set<int> distinct;
  for (const int column : Span<int>(path[0].columns).part(forced, problem.columns())) {
    distinct.insert(problem.terms().term_of(column));
  }
  const std::vector<int> entered(distinct.begin(), distinct.end());
  std::vector<PooledCandidate> candidates;
  for (const RidgeSolution& solution : path) {
    RidgeAverage average(problem, solution.predictors());
    average.add(entered, solution, 1);
    candidates.push_back(average.candidate(count_of(entered), penalties[candidates.size()], 1));
  }
  return candidates;
}

void scale_priors(std::vector<PooledCandidate>& candidates, double wanted) {
  double total = 0;
  for (const PooledCandidate& candidate : candidates) total += candidate.prior;
  for (PooledCandidate& candidate : candidates) candidate.prior *= wanted / total;
}

}  // namespace

PooledOptions settled(const Problem& problem, PooledOptions options) {
  require(!problem.family().shares_slopes, "the pooled beam does not take the ",
          problem.family().name, " family; use beam_search");
  require(!problem.constraints().has_limits() && !problem.constraints().has_signs(),
          "the pooled beam averages models of different terms with ridge on all of them, so it "
          "can't honour never_together, a budget or signs");
  const double order = std::min<double>(Sample(problem).observations(), problem.columns());
  options.with_ridge &= order <= largest_ridge;
  return options;
}

PooledBeam find_candidates(const Sample& sample, const PooledOptions& options,
                           const Monitor& monitor) {
  const Problem& problem = sample.problem();
  const KeepRule rule = beam_rule(problem, {options.width, options.max_size, {}});
  const Penalties penalties = penalties_for(problem.family());
  const int searches = count_of(penalties.beams);
  // All the searches read one set of cross-products.
  RidgeProblem ridge(sample, {searches * rule.steps, static_cast<double>(options.width)}, monitor);
  std::optional<RidgeLikelihood> likelihood;
  if (!problem.family().is_least_squares()) likelihood.emplace(ridge, monitor);
  const RidgeLikelihood* family = likelihood ? &*likelihood : nullptr;

  // The candidates are laid out over the columns in use, which a beam adds to at every step.
  const double sizes = rule.steps + 1.0;
  const double used = std::min<double>(problem.columns(), searches * sizes * options.width);
  const double copies = 4 + (family ? family->likelihood().predictors() : 1);
  monitor.require_memory(copies * sizeof(double) * searches * sizes * used,
                         "use a smaller max_size");

  PooledBeam beam;
  search_beams(ridge, family, rule, !options.max_size, penalties.beams, monitor, beam);
  if (options.with_ridge) beam.ridge = fit_all_terms(ridge, family, penalties.ridge, monitor);
  scale_priors(beam.subsets, 1);
  scale_priors(beam.relaxed, relaxed_prior);
  scale_priors(beam.ridge, ridge_prior);
  return beam;
}

std::vector<const PooledCandidate*> candidates_of(const PooledBeam& beam) {
  std::vector<const PooledCandidate*> all;
  for (const auto* part : {&beam.subsets, &beam.relaxed, &beam.ridge}) {
    for (const PooledCandidate& candidate : *part) all.push_back(&candidate);
  }
  return all;
}

}  // namespace beamstep::detail

#include "beamstep/pooled.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "methods/baselines/coefficient_sum.hpp"
#include "methods/beam_rule.hpp"
#include "scorers/ridge/full_ridge.hpp"
#include "scorers/ridge/ridge_scorer.hpp"

namespace beamstep {
namespace detail {
namespace {

// A penalty shrinks a lone coefficient by 1 / (1 + penalty). Steps of 4 cover the range where that
// matters; the last two are for nearly collinear columns and nearly noiseless responses.
constexpr std::array<double, 9> ridge_penalties{4,         1,          1.0 / 4, 1.0 / 16, 1.0 / 64,
                                                1.0 / 256, 1.0 / 1024, 1e-5,    1e-8};
// A member's weight is its marginal likelihood to this power. A normal prior expects many
// coefficients near 0, so at a power of 1 the members that hold noise keep too much weight.
constexpr double sharpness = 2;

// A weighted mean of fits, and of which columns they hold.
class RidgeAverage {
 public:
  explicit RidgeAverage(const Problem& problem) : problem_(problem) {}

  void add(Span<int> terms, const RidgeSolution& solution, double weight) {
    coefficients_.add(solution.columns, solution.values.data(), weight);
    const std::vector<int> held = problem_.terms().model_columns(terms);
    ones_.resize(held.size() + 1, 1.0);
    inclusion_.add(held, ones_.data(), weight);
  }

  PooledCandidate candidate(int size, double penalty) const {
    const Coefficients mean = coefficients_.total();
    const Coefficients held = inclusion_.total();
    return {size,
            penalty,
            problem_.original_units(held.columns, mean.columns, mean.values.data(), 1),
            {held.values.begin() + 1, held.values.end()}};
  }

 private:
  const Problem& problem_;
  CoefficientSum coefficients_;
  CoefficientSum inclusion_;
  std::vector<double> ones_;
};

// Appends a candidate for each size of the tree.
void pool_sizes(const Problem& problem, const Tree& tree, const RidgeScorer& scorer, double penalty,
                const Monitor& monitor, std::vector<PooledCandidate>& candidates) {
  RidgeSolution solution;
  std::vector<double> scores;
  for (int node = 0, size = 0; node < count_of(tree.nodes); ++size) {
    scores.clear();
    for (int i = node; i < count_of(tree.nodes) && tree.nodes[i].size == size; ++i) {
      scores.push_back(sharpness * tree.nodes[i].score);
    }
    RidgeAverage average(problem);
    for (const double weight : score_weights(scores)) {
      monitor.check();
      scorer.solve(node, solution);
      average.add(tree.terms_of(node++), solution, weight);
    }
    candidates.push_back(average.candidate(size, penalty));
  }
}

std::vector<PooledCandidate> search_ridge_beams(RidgeProblem& ridge, KeepRule rule,
                                                const Monitor& monitor) {
  const Problem& problem = ridge.sample().problem();
  const int sizes = rule.steps + 1;
  rule.steps = static_cast<int>(std::clamp<double>(ridge.degrees_of_freedom() - 1, 0, rule.steps));
  const Monitor each = monitor.part(1.0 / ridge_penalties.size());
  auto owned = std::make_unique<RidgeScorer>(ridge, each);
  RidgeScorer& scorer = *owned;
  FrontierSearch search(problem, rule, {}, each, std::move(owned));

  std::vector<PooledCandidate> candidates;
  for (const double penalty : ridge_penalties) {
    const std::size_t filled = candidates.size() + sizes;
    scorer.set_penalty(penalty);
    pool_sizes(problem, search.run(ridge.sample()), scorer, penalty, monitor, candidates);
    candidates.resize(filled, PooledCandidate(candidates.back()));
  }
  return candidates;
}

std::vector<PooledCandidate> fit_all_terms(RidgeProblem& ridge, const Monitor& monitor) {
  const Problem& problem = ridge.sample().problem();
  const std::vector<int>& terms = problem.terms().candidates();
  // On wide data the correlation matrix's nonzero eigenvalues average about columns / rows.
  const double columns =
      count_of(problem.terms().model_columns(terms)) - count_of(problem.terms().forced_columns());
  std::vector<double> scaled(ridge_penalties.begin(), ridge_penalties.end());
  for (double& penalty : scaled) penalty *= std::max(1.0, columns / ridge.sample().observations());

  const int forced = count_of(ridge.start().pivots) - 1;
  std::vector<PooledCandidate> candidates;
  for (const RidgeSolution& solution : full_ridge(ridge, scaled, monitor)) {
    RidgeAverage average(problem);
    std::set<int> entered;
    for (const int column : Span<int>(solution.columns).part(forced, problem.columns())) {
      entered.insert(problem.terms().term_of(column));
    }
    average.add(std::vector<int>(entered.begin(), entered.end()), solution, 1);
    candidates.push_back(average.candidate(count_of(entered), scaled[candidates.size()]));
  }
  return candidates;
}

}  // namespace
}  // namespace detail

PooledBeam pooled_beam(const Data& data, const PooledOptions& options, const Control& control) {
  using namespace detail;
  require(rules_of(data.family).is_least_squares(), "the pooled beam is for the gaussian family");
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  require(!problem.constraints().has_limits() && !problem.constraints().has_signs(),
          "the pooled beam averages models of different terms with ridge on all of them, so it "
          "can't honour never_together, a budget or signs");
  const KeepRule rule = beam_rule(problem, {options.width, options.max_size, {}});
  const int searches = count_of(ridge_penalties);
  // The candidates are laid out over the columns in use, which a beam adds to at every step.
  const double sizes = rule.steps + 1.0;
  const double used = std::min<double>(problem.columns(), searches * sizes * options.width);
  monitor.require_memory(5 * sizeof(double) * searches * sizes * used, "use a smaller max_size");

  const Sample sample(problem);
  // All the searches read one set of cross-products.
  RidgeProblem ridge(sample, {searches * rule.steps, static_cast<double>(options.width)}, monitor);
  PooledBeam result;
  result.subsets = search_ridge_beams(ridge, rule, monitor);
  if (options.with_ridge) result.ridge = fit_all_terms(ridge, monitor);
  return result;
}

}  // namespace beamstep

// Least squares has scorers of its own. IRLS serves every other family.
#include "scorers/estimate.hpp"
#include "scorers/gaussian/scorer.hpp"
#include "scorers/irls/scorer.hpp"

namespace beamstep::detail {

std::unique_ptr<Scorer> make_scorer(const Problem& problem, Separation separation,
                                    const Monitor& monitor) {
  if (problem.family().is_least_squares())
    return std::make_unique<LeastSquaresScorer>(problem, monitor);
  return std::make_unique<IrlsScorer>(problem, separation, monitor);
}

Estimate estimate_model(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  return sample.problem().family().is_least_squares()
             ? estimate_least_squares(sample, columns, monitor)
             : estimate_by_newton(sample, columns, monitor);
}

}  // namespace beamstep::detail

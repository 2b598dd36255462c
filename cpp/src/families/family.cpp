#include "families/family.hpp"

#include "gaussian/scorer.hpp"
#include "irls/scorer.hpp"

namespace beamstep::detail {
namespace {

std::vector<double> identity_means(VectorView linear, int /*predictors*/) {
  return {linear.values, linear.values + linear.size};
}

constexpr FamilyRules gaussian_rules{"gaussian", false, nullptr, nullptr, nullptr, identity_means};

}  // namespace

const FamilyRules& rules_of(Family family) {
  switch (family) {
    case Family::gaussian:
      return gaussian_rules;
    case Family::binomial:
      return binomial_rules;
    case Family::poisson:
      return poisson_rules;
    case Family::negative_binomial:
      return negative_binomial_rules;
    case Family::multinomial:
      return multinomial_rules;
    case Family::cox:
      return cox_rules;
  }
  refuse("unknown family");
}

std::unique_ptr<Scorer> make_scorer(const Problem& problem, Separation separation,
                                    const Monitor& monitor) {
  if (rules_of(problem.data().family).likelihood) {
    return std::make_unique<IrlsScorer>(problem, separation, monitor);
  }
  return std::make_unique<LeastSquaresScorer>(problem, monitor);
}

}  // namespace beamstep::detail

// Least squares. It has scorers of its own, and needs no Likelihood.
#include "families/family.hpp"

namespace beamstep::detail {
namespace {

std::vector<double> identity_means(VectorView linear, int /*predictors*/) {
  return {linear.values, linear.values + linear.size};
}

double squared_error(double y, const double* mean, double /*dispersion*/) {
  return (y - *mean) * (y - *mean);
}

}  // namespace

extern const FamilyRules gaussian_rules{"gaussian",
                                        nullptr,
                                        nullptr,
                                        identity_means,
                                        squared_error,
                                        /*has_classes=*/false,
                                        /*needs_event=*/false,
                                        /*estimates_scale=*/true};

}  // namespace beamstep::detail

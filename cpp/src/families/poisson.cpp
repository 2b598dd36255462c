// Counts whose variance is their mean.
#include "families/counts.hpp"
#include "families/divergence.hpp"
#include "families/dual_bound.hpp"

namespace beamstep::detail {
namespace {

// A mean moves by the share u that is its own linear predictor's change.
class Poisson final : public Counts, DualBound {
 public:
  explicit Poisson(const Rows& rows) : Counts(rows) { bound_ = this; }

  double fall_within(const Evaluation& /*at*/, double largest_change) const override {
    return largest_change;
  }
  double gain(const Evaluation& at, const Matrix& change, double /*decrement*/) const override {
    Packet gap = 0.0;
    Packet lowest = 0.0;
    for (Index i = 0, end = length(); i < end; i += lanes) {
      const Packet u = load(change.column() + i);
      lowest = min(lowest, u);
      gap = multiply_add(load(at.curvature.column() + i) * u * u, divergence_factor(u), gap);
    }
    return smallest(lowest) >= -1 ? sum(gap) : infinity;
  }
};

double poisson_deviance(double y, const double* mean, double /*dispersion*/) {
  return count_deviance(y, mean, infinity);
}

}  // namespace

extern const FamilyRules poisson_rules{"poisson",
                                       check_counts,
                                       make_likelihood<Poisson>,
                                       exponential_means,
                                       poisson_deviance,
                                       /*has_classes=*/false,
                                       /*needs_event=*/false,
                                       /*estimates_scale=*/false,
                                       /*may_be_overdispersed=*/true};

}  // namespace beamstep::detail

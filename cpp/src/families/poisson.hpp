#pragma once

#include <vector>

#include "irls/likelihood.hpp"

namespace beamstep::detail {

/// Counts with a log link. Tangent::extra holds the mean.
class Poisson : public Likelihood {
 public:
  explicit Poisson(const Sample& sample);

  std::vector<double> starting_intercepts() const override;
  void evaluate(const Matrix& linear, Tangent& tangent) const override;
  double fall_within(double reach) const override { return reach; }
  double gain_bound(const Tangent& tangent, const Matrix& change, double decrement) const override;

 protected:
  /// Each positive count that occurs, with the total weight of its rows.
  struct Tally {
    double count;
    double weight;
    double stirling;
  };
  std::vector<Tally> tallies_;

 private:
  Matrix log_response_;  // 0 for a count of 0
};

void check_counts(const Data& data, const std::vector<Index>& rows);
std::vector<double> exponential_means(VectorView linear, int predictors);

}  // namespace beamstep::detail

// What the families of counts share.
#pragma once

#include <vector>

#include "families/family.hpp"
#include "families/likelihood.hpp"

namespace beamstep::detail {

/// Poisson's likelihood, with a log link. Evaluation::extra holds the mean.
class Counts : public Likelihood {
 public:
  explicit Counts(const Rows& rows);

  std::vector<double> starting_intercepts() const override;
  void evaluate(const Matrix& linear, Evaluation& evaluation) const override;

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

void check_counts(CheckedResponse& response);
/// 2 (y log(y / mu) - (y + theta) log((y + theta) / (mu + theta))), and at infinity Poisson's.
double count_deviance(double y, const double* mean, double theta);

}  // namespace beamstep::detail

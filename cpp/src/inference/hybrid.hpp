// Hybrid inference (Andrews, Kitagawa and McCloskey 2024; McCloskey 2024). At the error rate a, a
// tenth, b, goes to Bonferroni's band over all candidates. Given the selection, and that it is
// within the band of its mean, the estimate has a truncated law, which is inverted at (a - b) / (1
// - b). So no interval reaches past the band, however close a rival comes.
//
// Next to a rival the inverted interval can leave out the estimate, or even have the other sign. It
// is then stretched to hold the estimate, and the p-value counts only the estimate's own tail.
#pragma once

#include "beamstep/inference.hpp"

namespace beamstep::detail {

class Hybrid {
 public:
  /// `dimensions` is as in Truncation, and the others as in Selective.
  Hybrid(int dimensions, double freedom, double multiplicity)
      : dimensions_(dimensions), freedom_(freedom), multiplicity_(multiplicity) {}

  /// How far from the estimate a truncation can change a 95% interval, in standard errors.
  double extent() const;
  Interval interval(const Truncation& truncation, double level) const;
  /// P(R > radius), where R^2 is chi-squared, or F times its dimensions. In one dimension R is |t|.
  double beyond(double radius) const;

 private:
  double mass(double from, double to) const;
  double band(double error_rate) const;
  double tail(const Truncation& truncation, double side, double distance, double half_width) const;
  double reach(const Truncation& truncation, double side, double half_width, double rate) const;
  double p_value(const Truncation& truncation) const;

  int dimensions_;
  double freedom_;
  double multiplicity_;
};

}  // namespace beamstep::detail

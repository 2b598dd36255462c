// -2 log-likelihood as a rising function of the deviance alone, once a dispersion is profiled out.
// So a search may fit, bound and compare deviances, as it does the RSS of least squares.
#pragma once

#include <atomic>
#include <mutex>

#include "families/chebyshev.hpp"

namespace beamstep::detail {

/// Threads may share it. Its values do not depend on the order of calls.
class DevianceCurve {
 public:
  /// `curve` takes the logarithm of the deviance, and may be slow and have state. A deviance below
  /// `least` is rounding, and counts as `least`. `usual` is near those that will be asked for.
  DevianceCurve(Curve curve, double least, double usual);

  double operator()(double deviance) const;
  /// A deviance above which the curve exceeds `value`. It is negative if the curve always does.
  double inverse(double value) const;
  /// The reciprocal of the slope at the usual deviance: the dispersion that this implies.
  double usual_dispersion() const { return usual_ / usual_slope_; }

 private:
  static constexpr int cells = 128;  // of width 1, from `least` up

  double at_logarithm(double z) const;

  Curve curve_;
  double least_;
  double lowest_;  // its logarithm
  double usual_;
  double usual_value_;
  double usual_slope_;  // by the logarithm
  mutable std::mutex mutex_;
  mutable std::map<int, Piece> pieces_;
  mutable std::array<std::atomic<const Piece*>, cells> ready_{};
};

}  // namespace beamstep::detail

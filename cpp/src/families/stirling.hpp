#pragma once

#include <cmath>

namespace beamstep::detail {

constexpr double log_two_pi = 1.837877066409345483560659;

/// The remainder of Stirling's formula, log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, and its
/// first two derivatives. Likelihoods written with it do not cancel at large counts.
struct Stirling {
  double value;
  double slope;
  double curvature;

  explicit Stirling(double x) {
    // Gamma(x) = Gamma(z) / (x (x + 1) ... (z - 1)), and the series has converged by z = 16.
    double z = x;
    double product = 1;
    double reciprocals = 0;
    double squares = 0;
    for (; z < 16; z += 1) {
      product *= z;
      reciprocals += 1 / z;
      squares += 1 / (z * z);
    }
    const double r = 1 / z;
    const double s = r * r;
    value = r * (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s / 1188))));
    slope = -s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * (1. / 240 - s / 132))));
    curvature = r * s * (1. / 6 - s * (1. / 30 - s * (1. / 42 - s * (1. / 30 - s * 5 / 66))));
    if (z == x) return;
    const double log_z = std::log(z);
    const double log_x = std::log(x);
    value += (z - 0.5) * log_z - (x - 0.5) * log_x - (z - x) - std::log(product);
    slope += log_z - log_x - 0.5 * r + 0.5 / x - reciprocals;
    curvature += r + 0.5 * s - 1 / x - 0.5 / (x * x) + squares;
  }
};

}  // namespace beamstep::detail

#include "families/chebyshev.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace beamstep::detail {
namespace {

using Series = std::array<double, Piece::points>;

// sums[k] += mass T_k(t)
void add_polynomials(double t, double mass, Series& sums) {
  double before = mass * t;
  for (double& total : sums) {
    total += mass;
    before = std::exchange(mass, 2 * t * mass - before);
  }
}

// sum_k series[k] T_k(t), with the first term halved, by Clenshaw's recurrence.
double clenshaw(const Series& series, double t) {
  double last = 0;
  double before = 0;
  for (int k = Piece::points - 1; k > 0; --k) {
    before = std::exchange(last, 2 * t * last + (series[k] - before));
  }
  return t * last + (series[0] / 2 - before);
}

double chebyshev_point(int j) {
  constexpr double pi = 3.141592653589793;
  return std::cos(pi * (j + 0.5) / Piece::points);
}

}  // namespace

Piece::Piece(const Curve& curve, double left, double width)
    : middle_(left + width / 2), scale_(2 / width) {
  // Differences from the middle keep a large constant's rounding out of the coefficients.
  const double level = curve(middle_);
  for (int j = 0; j < points; ++j) {
    const double t = chebyshev_point(j);
    add_polynomials(t, (curve(middle_ + t / scale_) - level) * 2 / points, coefficients_);
  }
  coefficients_[0] += 2 * level;
}

bool Piece::has_converged() const {
  const auto size_from = [&](int k) {
    return std::abs(coefficients_[k]) + std::abs(coefficients_[k + 1]);
  };
  return size_from(points - 2) <= 1e-12 * size_from(0);
}

double Piece::operator()(double x) const { return clenshaw(coefficients_, (x - middle_) * scale_); }

double Interpolant::operator()(double x) {
  const double cell = std::floor(x / width_);
  return pieces_.try_emplace(cell, curve_, cell * width_, width_).first->second(x);
}

// Interpolation is linear in the values at the points, so a sum over many places is too.
std::vector<PointMass> condense(const std::vector<PointMass>& masses, double width) {
  if (masses.size() <= Piece::points) return masses;
  double first = std::floor(masses[0].place / width);
  for (const PointMass& each : masses) first = std::min(first, std::floor(each.place / width));
  std::vector<Series> moments;
  for (const auto& [place, mass] : masses) {
    const double cell = std::floor(place / width);
    const auto position = static_cast<std::size_t>(cell - first);
    if (position >= moments.size()) moments.resize(position + 1);
    add_polynomials(2 * (place / width - cell) - 1, mass, moments[position]);
  }
  std::vector<PointMass> result;
  for (const Series& own : moments) {
    for (int j = 0; own[0] > 0 && j < Piece::points; ++j) {
      const double t = chebyshev_point(j);
      result.push_back({(first + (t + 1) / 2) * width, clenshaw(own, t) * 2 / Piece::points});
    }
    ++first;
  }
  return result;
}

}  // namespace beamstep::detail

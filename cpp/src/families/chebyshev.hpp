// Smooth functions of one variable, as polynomials through Chebyshev's points on cells of equal
// width (Trefethen 2013, Approximation Theory and Approximation Practice, chapters 3 and 8).
#pragma once

#include <array>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace beamstep::detail {

using Curve = std::function<double(double)>;

/// The polynomial on one cell.
class Piece {
 public:
  static constexpr int points = 16;

  Piece(const Curve& curve, double left, double width);
  /// Whether it matches the curve to rounding. It does not across a kink.
  bool has_converged() const;
  double operator()(double x) const;

 private:
  double middle_;
  double scale_;
  std::array<double, points> coefficients_{};
};

/// A curve whose pieces are made when they are first needed. Not for several threads.
class Interpolant {
 public:
  Interpolant(Curve curve, double width) : curve_(std::move(curve)), width_(width) {}
  double operator()(double x);

 private:
  Curve curve_;
  double width_;
  std::map<double, Piece> pieces_;
};

struct PointMass {
  double place;
  double mass;
};

/// A few masses a cell that give any such curve the same weighted sum as all of `masses` do.
std::vector<PointMass> condense(const std::vector<PointMass>& masses, double width);

}  // namespace beamstep::detail

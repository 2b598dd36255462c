#include "families/deviance_curve.hpp"

#include <algorithm>
#include <cmath>

#include "support/checks.hpp"

namespace beamstep::detail {

DevianceCurve::DevianceCurve(Curve curve, double least, double usual)
    : curve_(std::move(curve)), least_(least), usual_(usual) {
  // Most models lower the usual deviance a little, so one cell ends just above it.
  constexpr double step = 1e-3;
  const double z = std::log(usual);
  lowest_ = z + step - std::ceil(z + step - std::log(least));
  usual_value_ = at_logarithm(z);
  usual_slope_ = (usual_value_ - at_logarithm(z - step)) / step;
}

double DevianceCurve::at_logarithm(double z) const {
  const Piece* piece = nullptr;
  if (z - lowest_ < cells) {
    const auto cell = static_cast<int>(z - lowest_);
    piece = ready_[cell].load(std::memory_order_acquire);
    if (!piece) {
      const std::lock_guard lock(mutex_);
      piece = &pieces_.try_emplace(cell, curve_, lowest_ + cell, 1.0).first->second;
      ready_[cell].store(piece, std::memory_order_release);
    }
  }
  if (piece && piece->has_converged()) return (*piece)(z);
  const std::lock_guard lock(mutex_);
  return curve_(z);
}

double DevianceCurve::operator()(double deviance) const {
  return std::isfinite(deviance) ? at_logarithm(std::log(std::max(deviance, least_))) : deviance;
}

// By secants, since the curve is nearly straight in the logarithm.
double DevianceCurve::inverse(double value) const {
  if (!std::isfinite(value)) return value;
  constexpr double last_step = 1e-11;
  const double bottom = std::log(least_);
  double z = std::log(usual_);
  double excess = usual_value_ - value;
  double slope = usual_slope_;
  for (int iteration = 0; iteration < 50 && slope > 0; ++iteration) {
    const double next = std::max(z - excess / slope, bottom);
    if (next - lowest_ >= cells) break;
    if (std::abs(excess) < last_step * slope) return std::exp(next + 2 * last_step);
    if (next == z) return -usual_;
    const double next_excess = at_logarithm(next) - value;
    slope = (next_excess - excess) / (next - z);
    z = next;
    excess = next_excess;
  }
  return infinity;
}

}  // namespace beamstep::detail

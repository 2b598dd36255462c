#include "scorers/irls/quasi_newton.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

Eigen::Map<Eigen::VectorXd> vector_of(std::vector<double>& values) {
  return {values.data(), count_of(values)};
}

void solve_both_ways(const Matrix& upper, int size, double* values) {
  solve_transposed(upper, size, values);
  solve(upper, size, values);
}

}  // namespace

void QuasiNewton::guess_step(const HessianGuess& guess, Record& point) {
  const Index predictors = guess.coupling.upper.columns();
  const Index columns = count_of(point.gradient) / predictors;
  point.guessed_step.resize(point.gradient.size());
  scratch_.resize(columns);
  for (Index k = 0; k < predictors; ++k) {
    for (Index j = 0; j < columns; ++j) scratch_[j] = point.gradient[j * predictors + k];
    solve_both_ways(guess.upper, static_cast<int>(columns), scratch_.data());
    for (Index j = 0; j < columns; ++j) point.guessed_step[j * predictors + k] = scratch_[j];
  }
  if (predictors == 1) {
    vector_of(point.guessed_step) /= guess.coupling.matrix(0);
    return;
  }
  for (Index j = 0; j < columns; ++j) {
    solve_both_ways(guess.coupling.upper, static_cast<int>(predictors),
                    &point.guessed_step[j * predictors]);
  }
}

// The gradient is that of minus the loss, so a difference is taken as earlier less later for it,
// and the other way round for the coefficients.
void QuasiNewton::solve(const HessianGuess& guess, const std::vector<double>& coefficients,
                        Equations& equations) {
  const auto record = [&](int age) -> Record& { return records_[(points_ - age) % (memory + 1)]; };
  Record& point = record(0);
  point.coefficients = coefficients;
  point.gradient = equations.gradient;
  guess_step(guess, point);
  double scale = 1;
  if (points_ > 0) {
    Record& last = record(1);
    vector_of(last.coefficients) = vector_of(point.coefficients) - vector_of(last.coefficients);
    vector_of(last.gradient) -= vector_of(point.gradient);
    vector_of(last.guessed_step) -= vector_of(point.guessed_step);
    last.curvature = vector_of(last.gradient).dot(vector_of(last.coefficients));
    const double guessed = vector_of(last.gradient).dot(vector_of(last.guessed_step));
    if (last.curvature > 0 && guessed > 0) scale = last.curvature / guessed;
  }

  scratch_ = point.gradient;
  equations.step = point.guessed_step;
  auto remainder = vector_of(scratch_);
  auto step = vector_of(equations.step);
  std::array<double, memory + 1> shares{};
  const int oldest = std::min(points_, memory);
  for (int age = 1; age <= oldest; ++age) {
    Record& pair = record(age);
    if (!(pair.curvature > 0)) continue;
    shares[age] = vector_of(pair.coefficients).dot(remainder) / pair.curvature;
    remainder -= shares[age] * vector_of(pair.gradient);
    step -= shares[age] * vector_of(pair.guessed_step);
  }
  step *= scale;
  for (int age = oldest; age >= 1; --age) {
    Record& pair = record(age);
    if (!(pair.curvature > 0)) continue;
    const double undone = vector_of(pair.gradient).dot(step) / pair.curvature;
    step += (shares[age] - undone) * vector_of(pair.coefficients);
  }
  equations.decrement = step.dot(vector_of(equations.gradient));
  ++points_;
}

}  // namespace beamstep::detail

#include "irls/newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

constexpr int most_iterations = 500;
constexpr int most_backtracks = 30;
constexpr int most_pinning_rounds = 3;

}  // namespace

void Equations::solve(int first, double earlier_health) {
  const int size = count_of(gradient);
  health = std::min(earlier_health, cholesky(upper, first, size));
  step = gradient;
  solve_transposed(upper, size, step.data());
  decrement = 0;
  for (int j = 0; j < size; ++j) {
    decrement += step[j] * step[j];
    if (upper(j, j) == 0 && gradient[j] != 0) health = 0;
  }
  detail::solve(upper, size, step.data());
}

void Newton::use(const Likelihood& likelihood, const Monitor& monitor) {
  likelihood_ = &likelihood;
  monitor_ = &monitor;
}

void Newton::apply(Columns design, const std::vector<double>& coefficients, Matrix& out) const {
  const int predictors = likelihood_->predictors();
  out.reshape(likelihood_->rows(), predictors);
  for (int k = 0; k < predictors; ++k) {
    combine(design, design.empty() ? nullptr : &coefficients[k], predictors, likelihood_->length(),
            out.column(k), *monitor_);
  }
}

void Newton::locate(Columns design, const std::vector<double>& coefficients, Point& point) const {
  apply(design, coefficients, point.linear);
  likelihood_->evaluate(point.linear, point.tangent);
}

void Newton::add_information(const Tangent& tangent, Columns left, Columns right, bool symmetric,
                             double* out, Index stride) {
  const auto add_pair = [&](int pair, double* values, Index values_stride) {
    likelihood_->add_information(tangent, pair, right, left, {values, values_stride, symmetric},
                                 *monitor_);
  };
  const Index predictors = likelihood_->predictors();
  if (predictors == 1) return add_pair(0, out, stride);
  int pair = 0;
  for (Index first = 0; first < predictors; ++first) {
    if (predictors > 8) monitor_->check();
    for (Index second = 0; second <= first; ++second) {
      block_.assign_zero(left.size(), right.size());
      add_pair(pair++, block_.column(), block_.stride());
      for (Index j = 0; j < right.size(); ++j) {
        for (Index i = 0; i < (symmetric ? j + 1 : left.size()); ++i) {
          out[(j * predictors + first) * stride + i * predictors + second] = block_(i, j);
          out[(j * predictors + second) * stride + i * predictors + first] = block_(i, j);
        }
      }
    }
  }
}

void Newton::gradient_of(const Tangent& tangent, Columns columns, double* out) {
  const int predictors = likelihood_->predictors();
  std::fill_n(out, Index{columns.size()} * predictors, 0.0);
  for (int k = 0; k < predictors && !columns.empty(); ++k) {
    const double* residual = tangent.residual.column(k);
    add_products(columns, {&residual, 1}, likelihood_->length(), nullptr, {out + k, predictors},
                 *monitor_);
  }
}

void Newton::linearise(Columns design, const Tangent& tangent, Equations& equations,
                       double damping) {
  const int size = design.size() * likelihood_->predictors();
  equations.upper.assign_zero(size, size);
  equations.gradient.resize(size);
  add_information(tangent, design, design, true, equations.upper.column(),
                  equations.upper.stride());
  gradient_of(tangent, design, equations.gradient.data());
  for (int j = 0; j < size; ++j) equations.upper(j, j) += damping;
  equations.staleness = 0;
  constexpr int panel = 64;
  double health = 1;
  int done = 0;
  for (; done + panel < size; done += panel) {
    monitor_->check();
    health = std::min(health, cholesky(equations.upper, done, done + panel));
  }
  equations.solve(done, health);
}

void Newton::allow_for_cancellation(const Tangent& tangent, Columns last,
                                    Equations& equations) const {
  int position = count_of(equations.step) - last.size();
  for (const double* column : last) {
    const double gross = likelihood_->gross_information(tangent, column);
    const double pivot = equations.upper(position, position);
    if (pivot * pivot < equations.health * gross) equations.health = pivot * pivot / gross;
    ++position;
  }
}

// Returns the step's largest change in a linear predictor.
double Newton::change_by(Columns design, const Equations& equations) {
  apply(design, equations.step, change_);
  double reach = 0;
  for (Index k = 0; k < change_.columns(); ++k) {
    reach = std::max(reach, range_of(change_.column(k), likelihood_->length()).reach());
  }
  return reach;
}

// An exponential likelihood's curvature changes by a factor of about exp(reach) over the step, so
// the promised gain is right to that factor, and the last step needs no evaluation.
bool Newton::has_converged(const Point& at, const Equations& equations, double reach) const {
  // A point of a profile is only compared with its neighbours.
  if (at.tangent.dispersion.is_held)
    return equations.decrement <= 1e-5 * likelihood_->total_weight();
  const double doubt =
      likelihood_->is_exponential() ? std::min(1.0, reach + equations.staleness) : 1;
  const double rounding = rounding_of(*likelihood_, at.tangent.loss);
  return equations.decrement <= rounding ||
         equations.decrement * doubt <= std::max(rounding, std::min(1e-10, 100 * rounding));
}

double Newton::first_gain_bound(Columns design, const Point& at, const Equations& equations) {
  apply(design, equations.step, change_);
  return likelihood_->gain_bound(at.tangent, change_, equations.decrement);
}

double Newton::lower_bound(Columns design, const Point& at, const Equations& equations,
                           double ceiling) {
  const Tangent* tangent = &at.tangent;
  const Matrix* change = &change_;
  const Equations* solved = &equations;
  for (int round = 0;; ++round) {
    // Where a fit is far from quadratic it gains more than the step promises, half the decrement.
    // So a proof is tried only with room to spare.
    if (!solved->is_sound() || tangent->loss - 0.6 * solved->decrement <= ceiling) break;
    const double gain = likelihood_->gain_bound(*tangent, *change, solved->decrement);
    if (gain < infinity) return safe_bound(*likelihood_, tangent->loss, gain);
    if (round == most_pinning_rounds || !likelihood_->pin(*tangent, *change, pinned_)) break;
    if (pinned_.loss <= ceiling) break;
    linearise(design, pinned_, pinned_equations_);
    apply(design, pinned_equations_.step, pinned_change_);
    tangent = &pinned_;
    change = &pinned_change_;
    solved = &pinned_equations_;
  }
  return -infinity;
}

// Backtracks until the loss falls by a fair share of the promise. Returns null if it never does.
Point* Newton::search_line(const Point& at, const Equations& equations, double reach,
                           std::vector<double>& coefficients) {
  Point& next = &at == points_ ? points_[1] : points_[0];
  next.linear.reshape(at.linear.rows(), at.linear.columns());
  double length = 1;
  const int attempts = equations.is_sound() ? most_backtracks : 4;
  for (int attempt = 0; attempt < attempts && std::isfinite(reach); ++attempt) {
    for (Index k = 0; k < change_.columns(); ++k) {
      const double* change = change_.column(k);
      combine(at.linear.column(k), {&change, 1}, &length, likelihood_->length(),
              next.linear.column(k));
    }
    next.tangent.dispersion = at.tangent.dispersion;
    likelihood_->evaluate(next.linear, next.tangent);
    // So short a step cannot overshoot, whatever rounding says of the loss.
    const bool safe = reach * length < 0.1 && equations.is_sound();
    const double enough = 1e-4 * length * std::min(equations.decrement, at.tangent.loss);
    if (safe || next.tangent.loss <= at.tangent.loss - enough) {
      for (std::size_t j = 0; j < coefficients.size(); ++j) {
        coefficients[j] += length * equations.step[j];
      }
      moved_ = reach * length;
      return &next;
    }
    // Halving would take too long from a wild step, so its reach is cut to its square root.
    length *= std::min(0.5, std::sqrt(4 / (reach * length)));
  }
  return nullptr;
}

// Takes one step, and solves the equations at the new point. Returns null if no step lowers the
// loss; the equations then say how much was promised.
Point* Newton::advance(Columns design, const Point& at, Equations& equations, double reach,
                       std::vector<double>& coefficients) {
  Point* next = search_line(at, equations, reach, coefficients);
  if (!next) {
    // Rounding has spoilt the step along directions with next to no curvature. Levenberg's damping
    // holds the step's length to |gradient| / damping, and spares the other directions.
    const auto norm = [](const std::vector<double>& values) {
      return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    };
    double damping = norm(equations.gradient) / (1 + norm(coefficients));
    for (int round = 0; !next && round < 8; ++round, damping *= 30) {
      if (equations.decrement <= rounding_of(*likelihood_, at.tangent.loss)) break;
      linearise(design, at.tangent, equations, damping);
      next = search_line(at, equations, change_by(design, equations), coefficients);
    }
    if (!next) return nullptr;
    equations.staleness = infinity;
  }
  // While H is nearly right, a new gradient is enough. The more H costs, the longer it is kept.
  equations.staleness += moved_;
  const double tolerated = count_of(coefficients) > 32 ? 1 : 0.03;
  if (equations.staleness < tolerated && equations.is_sound() && likelihood_->is_exponential()) {
    gradient_of(next->tangent, design, equations.gradient.data());
    equations.solve(count_of(coefficients), equations.health);
  } else {
    linearise(design, next->tangent, equations);
  }
  return next;
}

Solution Newton::minimise(Columns design, const Point& from, Equations& equations,
                          std::vector<double>& coefficients, double ceiling) {
  const bool is_large = likelihood_->length() * count_of(coefficients) > 100'000;
  const Point* at = &from;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Tangent& tangent = at->tangent;
    if (likelihood_->separates(at->linear))
      return {Outcome::separated, 0, tangent.dispersion.value};
    const double reach = change_by(design, equations);
    if (has_converged(*at, equations, reach)) {
      // Along a direction without a maximum the step may be long and is of no use.
      for (int j = 0; reach < 0.1 && j < count_of(coefficients); ++j) {
        coefficients[j] += equations.step[j];
      }
      return {Outcome::converged, std::max(0.0, tangent.loss - equations.decrement / 2),
              tangent.dispersion.value};
    }
    if (ceiling < infinity && likelihood_->is_exponential() && equations.staleness == 0) {
      const double bound = lower_bound(design, *at, equations, ceiling);
      if (bound > ceiling) return {Outcome::exceeds, bound};
    }
    const Point* next = advance(design, *at, equations, reach, coefficients);
    if (!next) {
      const bool stalled = equations.decrement <= 1e4 * rounding_of(*likelihood_, tangent.loss);
      return {stalled ? Outcome::converged : Outcome::failed, tangent.loss,
              tangent.dispersion.value};
    }
    at = next;
    if (is_large) monitor_->check();
  }
  return {Outcome::failed, infinity};
}

Solution Newton::minimise_from(Columns design, std::vector<double>& coefficients,
                               Dispersion dispersion) {
  Point& start = points_[0];
  start.tangent.dispersion = dispersion;
  locate(design, coefficients, start);
  Equations equations;
  linearise(design, start.tangent, equations);
  return minimise(design, start, equations, coefficients, infinity);
}

std::optional<Newton::Polished> Newton::polish(Columns design, std::vector<double>& coefficients,
                                               double dispersion, double least_health) {
  Polished result{{Outcome::failed, infinity}, {}, {}};
  Equations& equations = result.information;
  Point* at = points_;
  at->tangent.dispersion = {dispersion};
  locate(design, coefficients, *at);
  linearise(design, at->tangent, equations);
  // Near a maximum a few more steps shrink to nothing. Without one, they keep their length.
  int spare_steps = 5;
  double reach = 0;
  for (int iteration = 0;; ++iteration) {
    monitor_->check();
    if (equations.health < least_health) return std::nullopt;
    reach = change_by(design, equations);
    const double rounding = rounding_of(*likelihood_, at->tangent.loss);
    const bool separated = likelihood_->separates(at->linear);
    const bool flat = equations.decrement <= rounding;
    // The covariance comes from H, which must then be that of this point.
    if (flat && equations.staleness > 1e-6) {
      linearise(design, at->tangent, equations);
      continue;
    }
    if (!separated && flat && (reach < 1e-6 || spare_steps-- == 0)) break;
    const bool done =
        iteration >= most_iterations || (separated && at->tangent.loss < 1e4 * rounding);
    Point* next = done ? nullptr : advance(design, *at, equations, reach, coefficients);
    if (next) {
      at = next;
      continue;
    }
    if (separated) result.solution = {Outcome::separated, 0, at->tangent.dispersion.value};
    if (separated || equations.decrement > 1e4 * rounding) return result;
    break;
  }
  Tangent& tangent = at->tangent;
  result.solution = {Outcome::converged, std::max(0.0, tangent.loss - equations.decrement / 2),
                     tangent.dispersion.value};
  if (reach > 1e-4) {
    result.drift = equations.step;
  } else {
    for (std::size_t j = 0; j < coefficients.size(); ++j) coefficients[j] += equations.step[j];
  }
  if (!likelihood_->is_exponential()) {
    likelihood_->use_expected_curvature(tangent);
    linearise(design, tangent, equations);
  }
  return result;
}

}  // namespace beamstep::detail

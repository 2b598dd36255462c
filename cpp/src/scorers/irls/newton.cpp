#include "scorers/irls/newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

constexpr int most_iterations = 500;
constexpr int most_backtracks = 30;
constexpr int most_clipping_rounds = 3;
constexpr int most_damping_rounds = 8;
// A step that changes no linear predictor by this much is nearly quadratic, and cannot overshoot.
constexpr double short_step = 0.1;
// Armijo's rule: a step must gain this share of its promise (Nocedal and Wright 2006, chapter 3).
constexpr double sufficient_decrease = 1e-4;
// The error in a loss at which a fit may stop: a tenth of a tie between scores.
constexpr double loss_tolerance = 1e-10;
// A point of a profile is only compared with its neighbours, so this much error a row will do.
constexpr double profile_tolerance = 1e-5;
// A fit that cannot move has converged if it promises fewer roundings than this.
constexpr double stalled_roundings = 1e4;
// A last step that changes a linear predictor by more does not shrink: there is no maximum.
constexpr double least_drift = 1e-4;
// After a step this short, the next would change nothing but the last digits.
constexpr double negligible_step = 1e-6;

}  // namespace

double cost_of_evaluating(const Likelihood& likelihood, int columns) {
  constexpr double calls = 1000;
  return calls + static_cast<double>(likelihood.rows()) * likelihood.predictors() *
                     (columns + likelihood.row_cost());
}

// Products run at several multiply-adds in the time that other work takes for one.
double cost_of_newton_step(const Likelihood& likelihood, int columns) {
  const double unknowns = columns * likelihood.predictors();
  return 2 * cost_of_evaluating(likelihood, columns) +
         unknowns * unknowns * (static_cast<double>(likelihood.rows()) / 8 + 20 + unknowns / 6);
}

void Equations::solve(int first, double earlier_pivot_ratio) {
  const int size = count_of(gradient);
  pivot_ratio = std::min(earlier_pivot_ratio, cholesky(upper, first, size));
  step = gradient;
  solve_transposed(upper, size, step.data());
  decrement = 0;
  for (int j = 0; j < size; ++j) {
    decrement += step[j] * step[j];
    if (upper(j, j) == 0 && gradient[j] != 0) pivot_ratio = 0;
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
  likelihood_->evaluate(point.linear, point.evaluation);
}

void Newton::add_information(const Evaluation& evaluation, Columns left, Columns right,
                             bool symmetric, double* out, Index stride) {
  const auto add_pair = [&](int pair, double* values, Index values_stride) {
    likelihood_->add_information(evaluation, pair, right, left, {values, values_stride, symmetric},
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

void Newton::gradient_of(const Evaluation& evaluation, Columns columns, double* out) {
  const int predictors = likelihood_->predictors();
  std::fill_n(out, Index{columns.size()} * predictors, 0.0);
  for (int k = 0; k < predictors && !columns.empty(); ++k) {
    const double* residual = evaluation.residual.column(k);
    add_products(columns, {&residual, 1}, likelihood_->length(), nullptr, {out + k, predictors},
                 *monitor_);
  }
}

void Newton::form(Columns design, const Evaluation& evaluation, Equations& equations) {
  const int size = design.size() * likelihood_->predictors();
  work_ += cost_of_newton_step(*likelihood_, design.size()) -
           cost_of_evaluating(*likelihood_, design.size());
  equations.upper.assign_zero(size, size);
  equations.gradient.resize(size);
  add_information(evaluation, design, design, true, equations.upper.column(),
                  equations.upper.stride());
  gradient_of(evaluation, design, equations.gradient.data());
  equations.staleness = 0;
}

void Newton::linearise(Columns design, const Evaluation& evaluation, Equations& equations,
                       double damping) {
  form(design, evaluation, equations);
  const int size = count_of(equations.gradient);
  for (int j = 0; j < size; ++j) equations.upper(j, j) += damping;
  constexpr int panel = 64;
  double pivot_ratio = 1;
  int done = 0;
  for (; done + panel < size; done += panel) {
    monitor_->check();
    pivot_ratio = std::min(pivot_ratio, cholesky(equations.upper, done, done + panel));
  }
  equations.solve(done, pivot_ratio);
}

void Newton::allow_for_cancellation(const Evaluation& evaluation, Columns last,
                                    Equations& equations) const {
  int position = count_of(equations.step) - last.size();
  for (const double* column : last) {
    const double gross = likelihood_->gross_information(evaluation, column);
    const double pivot = equations.upper(position, position);
    if (pivot * pivot < equations.pivot_ratio * gross)
      equations.pivot_ratio = pivot * pivot / gross;
    ++position;
  }
}

// Returns the step's largest change in a linear predictor.
double Newton::change_by(Columns design, const Equations& equations) {
  apply(design, equations.step, change_);
  double largest_change = 0;
  for (Index k = 0; k < change_.columns(); ++k) {
    largest_change =
        std::max(largest_change, range_of(change_.column(k), likelihood_->length()).max_norm());
  }
  return largest_change;
}

// Where a DualBound holds, the curvature changes by a factor of about exp(largest_change) over the
// step, so the promised gain is right to that factor, and the last step needs no evaluation.
bool Newton::has_converged(const Point& at, const Equations& equations,
                           double largest_change) const {
  if (at.evaluation.dispersion.is_held)
    return equations.decrement <= profile_tolerance * likelihood_->total_weight();
  const double doubt =
      likelihood_->bound() ? std::min(1.0, largest_change + equations.staleness) : 1;
  const double rounding = rounding_of(*likelihood_, at.evaluation.loss);
  const double worth = likelihood_->dispersion_at(at.evaluation.loss - equations.decrement / 2);
  return equations.decrement <= rounding ||
         equations.decrement * doubt <=
             worth * std::max(rounding, std::min(loss_tolerance, 100 * rounding));
}

double Newton::first_gain_bound(Columns design, const Point& at, const Equations& equations) {
  apply(design, equations.step, change_);
  return likelihood_->bound()->gain(at.evaluation, change_, equations.decrement);
}

double Newton::lower_bound(Columns design, const Point& at, const Equations& equations,
                           double ceiling) {
  const Evaluation* evaluation = &at.evaluation;
  const Matrix* change = &change_;
  const Equations* solved = &equations;
  for (int round = 0;; ++round) {
    // Where a fit is far from quadratic it gains more than the step promises, half the decrement.
    // So a proof is tried only with room to spare.
    if (!solved->is_sound() || evaluation->loss - 0.6 * solved->decrement <= ceiling) break;
    const double gain = likelihood_->bound()->gain(*evaluation, *change, solved->decrement);
    if (gain < infinity) return safe_bound(*likelihood_, evaluation->loss, gain);
    if (round == most_clipping_rounds ||
        !likelihood_->bound()->clip(*evaluation, *change, clipped_))
      break;
    if (clipped_.loss <= ceiling) break;
    linearise(design, clipped_, clipped_equations_);
    apply(design, clipped_equations_.step, clipped_change_);
    evaluation = &clipped_;
    change = &clipped_change_;
    solved = &clipped_equations_;
  }
  return -infinity;
}

// Backtracks until the loss falls by a fair share of the promise. Returns null if it never does.
Point* Newton::search_line(const Point& at, const Equations& equations, double largest_change,
                           std::vector<double>& coefficients) {
  Point& next = &at == points_ ? points_[1] : points_[0];
  next.linear.reshape(at.linear.rows(), at.linear.columns());
  double length = 1;
  const int attempts = equations.is_sound() ? most_backtracks : 4;
  for (int attempt = 0; attempt < attempts && std::isfinite(largest_change); ++attempt) {
    for (Index k = 0; k < change_.columns(); ++k) {
      const double* change = change_.column(k);
      combine(at.linear.column(k), {&change, 1}, &length, likelihood_->length(),
              next.linear.column(k));
    }
    next.evaluation.dispersion = at.evaluation.dispersion;
    likelihood_->evaluate(next.linear, next.evaluation);
    work_ += cost_of_evaluating(*likelihood_, count_of(coefficients) / likelihood_->predictors());
    // A short step is taken whatever rounding says of the loss.
    const bool safe = largest_change * length < short_step && equations.is_sound();
    const double enough =
        sufficient_decrease * length * std::min(equations.decrement, at.evaluation.loss);
    if (safe || next.evaluation.loss <= at.evaluation.loss - enough) {
      for (std::size_t j = 0; j < coefficients.size(); ++j) {
        coefficients[j] += length * equations.step[j];
      }
      moved_ = largest_change * length;
      return &next;
    }
    // Halving would take too long from a wild step, so its largest_change is cut to its square
    // root.
    length *= std::min(0.5, std::sqrt(4 / (largest_change * length)));
  }
  return nullptr;
}

// Takes one step, and solves the equations at the new point. Returns null if no step lowers the
// loss; the equations then say how much was promised.
Point* Newton::advance(Columns design, const Point& at, Equations& equations, double largest_change,
                       std::vector<double>& coefficients) {
  Point* next = search_line(at, equations, largest_change, coefficients);
  if (!next) {
    // Rounding has spoilt the step along directions with next to no curvature. Levenberg's damping
    // holds the step's length to |gradient| / damping, and spares the other directions.
    const auto norm = [](const std::vector<double>& values) {
      return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    };
    double damping = norm(equations.gradient) / (1 + norm(coefficients));
    for (int round = 0; !next && round < most_damping_rounds; ++round, damping *= 30) {
      if (equations.decrement <= rounding_of(*likelihood_, at.evaluation.loss)) break;
      linearise(design, at.evaluation, equations, damping);
      next = search_line(at, equations, change_by(design, equations), coefficients);
    }
    if (!next) return nullptr;
    equations.staleness = infinity;
  }
  // While H is nearly right, a new gradient is enough. The more H costs, the longer it is kept.
  equations.staleness += moved_;
  constexpr int costly_order = 32;
  constexpr double slight_staleness = 0.03;  // each step then still gains a digit and a half
  const double tolerated = count_of(coefficients) > costly_order ? 1 : slight_staleness;
  if (equations.staleness < tolerated && equations.is_sound() && likelihood_->bound()) {
    gradient_of(next->evaluation, design, equations.gradient.data());
    equations.solve(count_of(coefficients), equations.pivot_ratio);
  } else {
    linearise(design, next->evaluation, equations);
  }
  return next;
}

Solution Newton::minimise(Columns design, const Point& from, Equations& equations,
                          std::vector<double>& coefficients, double ceiling) {
  const bool is_large = likelihood_->length() * count_of(coefficients) > work_between_checks;
  const Point* at = &from;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Evaluation& evaluation = at->evaluation;
    if (likelihood_->separates(at->linear))
      return {Outcome::separated, 0, evaluation.dispersion.value};
    const double largest_change = change_by(design, equations);
    if (has_converged(*at, equations, largest_change)) {
      // Along a direction without a maximum the step may be long and is of no use.
      for (int j = 0; largest_change < short_step && j < count_of(coefficients); ++j) {
        coefficients[j] += equations.step[j];
      }
      return {Outcome::converged, std::max(0.0, evaluation.loss - equations.decrement / 2),
              evaluation.dispersion.value, largest_change >= short_step};
    }
    if (ceiling < infinity && likelihood_->bound() && equations.staleness == 0) {
      const double bound = lower_bound(design, *at, equations, ceiling);
      if (bound > ceiling) return {Outcome::exceeds, bound};
    }
    const Point* next = advance(design, *at, equations, largest_change, coefficients);
    if (!next) {
      const bool stalled =
          equations.decrement <= stalled_roundings * rounding_of(*likelihood_, evaluation.loss);
      return {stalled ? Outcome::converged : Outcome::failed, evaluation.loss,
              evaluation.dispersion.value};
    }
    at = next;
    if (is_large) monitor_->check();
  }
  return {Outcome::failed, infinity};
}

Solution Newton::minimise_from(Columns design, std::vector<double>& coefficients,
                               Dispersion dispersion) {
  Point& start = points_[0];
  start.evaluation.dispersion = dispersion;
  locate(design, coefficients, start);
  Equations equations;
  linearise(design, start.evaluation, equations);
  return minimise(design, start, equations, coefficients, infinity);
}

std::optional<Newton::Polished> Newton::polish(Columns design, std::vector<double>& coefficients,
                                               double dispersion, double least_pivot_ratio) {
  Polished result{{Outcome::failed, infinity}, {}, {}};
  Equations& equations = result.information;
  Point* at = points_;
  at->evaluation.dispersion = {dispersion};
  locate(design, coefficients, *at);
  linearise(design, at->evaluation, equations);
  // Near a maximum a few more steps shrink to nothing. Without one, they keep their length.
  int spare_steps = 5;
  double largest_change = 0;
  for (int iteration = 0;; ++iteration) {
    monitor_->check();
    if (equations.pivot_ratio < least_pivot_ratio) return std::nullopt;
    largest_change = change_by(design, equations);
    const double rounding = rounding_of(*likelihood_, at->evaluation.loss);
    const bool separated = likelihood_->separates(at->linear);
    const bool flat = equations.decrement <= rounding;
    // The covariance comes from H, which must then be that of this point.
    if (flat && equations.staleness > negligible_step) {
      linearise(design, at->evaluation, equations);
      continue;
    }
    if (!separated && flat && (largest_change < negligible_step || spare_steps-- == 0)) break;
    const bool done = iteration >= most_iterations ||
                      (separated && at->evaluation.loss < stalled_roundings * rounding);
    Point* next = done ? nullptr : advance(design, *at, equations, largest_change, coefficients);
    if (next) {
      at = next;
      continue;
    }
    if (separated) result.solution = {Outcome::separated, 0, at->evaluation.dispersion.value};
    if (separated || equations.decrement > stalled_roundings * rounding) return result;
    break;
  }
  Evaluation& evaluation = at->evaluation;
  result.solution = {Outcome::converged, std::max(0.0, evaluation.loss - equations.decrement / 2),
                     evaluation.dispersion.value};
  if (largest_change > least_drift) {
    result.drift = equations.step;
  } else {
    for (std::size_t j = 0; j < coefficients.size(); ++j) coefficients[j] += equations.step[j];
  }
  if (likelihood_->use_expected_curvature(evaluation, count_of(coefficients))) {
    result.solution.dispersion = evaluation.dispersion.value;
    linearise(design, evaluation, equations);
  }
  return result;
}

}  // namespace beamstep::detail

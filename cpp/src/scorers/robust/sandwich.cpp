#include "scorers/robust/sandwich.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

// Least squares at unit variance, in the standardised response's units.
class SquaredError final : public Likelihood {
 public:
  explicit SquaredError(const Sample& sample) : Likelihood(sample, sample.size()) {
    const int response = sample.problem().response_column();
    sample.pack({&response, 1}, 0, rows_, Sample::Form::standardised, response_.column(), 0);
  }

  std::vector<double> starting_intercepts() const override { return {0.0}; }
  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 0);
    evaluation.loss = 0;
    for (Index i = 0; i < length(); ++i) {
      const double error = response_(i) - linear(i);
      evaluation.residual(i) = weights_(i) * error;
      evaluation.curvature(i) = weights_(i);
      evaluation.loss += weights_(i) * error * error / 2;
    }
  }
};

}  // namespace

Sandwich::Sandwich(const Sample& sample, const Estimate& estimate, const Monitor& monitor)
    : sample_(sample),
      monitor_(monitor),
      likelihood_(sample.problem().family().is_least_squares()
                      ? std::make_unique<SquaredError>(sample)
                      : sample.problem().family().likelihood(sample)),
      rows_(likelihood_->rows()),
      length_(likelihood_->length()),
      predictors_(likelihood_->predictors()),
      columns_(estimate.columns),
      slots_(rows_),
      units_(sample.observations()) {
  const bool has_intercept = likelihood_->has_intercept();
  if (has_intercept) columns_.insert(columns_.begin(), sample.problem().intercept_column());
  pack(columns_, packed_);
  const int width = likelihood_->reported_predictors();
  const double* values = estimate.values.data() + (has_intercept ? 0 : width);
  Matrix linear(rows_, predictors_);
  for (int k = 0; k < predictors_ && !columns_.empty(); ++k) {
    combine(packed_.pointers(), values + k, width, length_, linear.column(k), monitor);
  }
  evaluation_.dispersion = {estimate.dispersion, true};
  likelihood_->evaluate(linear, evaluation_);
  if (likelihood_->use_expected_curvature(evaluation_, count_of(columns_)) &&
      sample.problem().family().estimates_scale) {
    // Effects are measured against the dispersion that scores imply, and not Pearson's.
    constexpr double step = 1e-4;
    const double deviance = 2 * std::max(evaluation_.loss, rounding_of(*likelihood_, 0));
    const double slope = (likelihood_->minus_two_log_likelihood(deviance * (1 + step)) -
                          likelihood_->minus_two_log_likelihood(deviance)) /
                         (deviance * step);
    const double factor = slope * evaluation_.dispersion.value / likelihood_->deviance_unit();
    for (Index i = 0; i < rows_; ++i) {
      evaluation_.residual(i) *= factor;
      evaluation_.curvature(i) *= factor;
    }
  }

  const Span<int> labels = sample.problem().clusters();
  if (labels.empty()) return;
  std::unordered_map<int, int> numbers;
  for (Index i = 0; i < sample.size(); ++i) {
    cluster_of_.push_back(
        numbers.try_emplace(labels[sample.row(i)], count_of(numbers)).first->second);
  }
  units_ = static_cast<double>(slots_ = count_of(numbers));
  require(slots_ >= 2, "clusters gives every row the same label, but needs at least two");
}

void Sandwich::pack(Span<int> columns, Matrix& out) const {
  out.reshape(rows_, columns.size());
  sample_.pack(columns, 0, rows_, Sample::Form::standardised, out.column(), out.stride());
  for (int j = 0; likelihood_->needs_centring() && j < columns.size(); ++j) {
    likelihood_->centre(out.column(j));
  }
}

// An individual with residual r and curvature h has E r^2 = h, and var r^2 = kurtosis h + 2 h^2.
// Two sums are tested: Pearson's, and the plain one of Dean and Lawless (1989), which tiny
// means do not swamp.
double Sandwich::overdispersion() const {
  constexpr double clear_deviate = 3.5;  // about one data set in 500 passes this by chance
  constexpr double least_ratio = 1.1;    // so many rows can prove an excess that does not matter
  const double spare = sample_.observations() - count_of(columns_);
  if (spare < 1) return 1;
  struct Sum {
    double observed = 0;
    double expected = 0;
    double variance = 0;
  };
  Sum pearson;
  Sum plain;
  for (Index i = 0; i < rows_; ++i) {
    const auto count = static_cast<double>(sample_.count(i));
    const double total = evaluation_.curvature(i);
    if (!(total > 0)) continue;
    const double square = evaluation_.residual(i) * evaluation_.residual(i) / total;
    const double h = total / count;
    pearson = {pearson.observed + square, pearson.expected + count,
               pearson.variance + count * (2 + likelihood_->kurtosis() / h)};
    plain = {plain.observed + square * h, plain.expected + total,
             plain.variance + total * (likelihood_->kurtosis() + 2 * h)};
  }
  const auto is_clear = [&](const Sum& sum) {
    const double observed = sum.observed * sample_.observations() / spare;
    return observed > least_ratio * sum.expected &&
           observed - sum.expected > clear_deviate * std::sqrt(sum.variance);
  };
  return is_clear(pearson) || is_clear(plain) ? std::max(1.0, pearson.observed / spare) : 1;
}

// One direction for each coefficient of the columns.
void Sandwich::spread(const Matrix& columns, Matrix& out) const {
  const Index count = columns.columns() * predictors_;
  const auto size = static_cast<double>(count);
  monitor_.require_memory(
      sizeof(double) * static_cast<double>(length_) * size * (2 * predictors_ + 3),
      "robust errors need that much; use fewer rows, columns or classes");
  out.assign_zero(length_ * predictors_, count);
  for (Index j = 0; j < count; ++j) {
    std::copy_n(columns.column(j / predictors_), length_,
                out.column(j) + j % predictors_ * length_);
  }
}

// Classical Gram-Schmidt, repeated where the first pass cancels much (Daniel et al. 1976).
void Sandwich::orthonormalise(Directions& own, const Directions* earlier) const {
  constexpr double much_cancelled = 1e-4;
  const Index size = own.values.rows();
  const int count = static_cast<int>(own.values.columns());
  own.informed.assign_zero(size, count);
  own.scores.assign_zero(rows_, count);
  own.upper.assign_zero(count, count);
  own.rank = 0;
  std::vector<const double*> values;
  std::vector<const double*> informed;
  if (earlier) {
    values = earlier->values.pointers();
    informed = earlier->informed.pointers();
  }
  const int first = count_of(values);
  std::vector<double> shares;
  for (int j = 0; j < count; ++j) {
    if (!earlier || j > 0) monitor_.check();
    double* direction = own.values.column(j);
    double removed = 0;
    double left = 0;
    for (int pass = 0; pass < 2 && !(left > much_cancelled * removed); ++pass) {
      shares.resize(values.size());
      for (int a = 0; a < count_of(shares); ++a) {
        const double share = dot(informed[a], direction, size);
        if (a >= first) own.upper(a - first, j) += share;
        removed += share * share;
        shares[a] = -share;
      }
      if (!shares.empty()) combine(direction, values, shares.data(), size, direction);
      likelihood_->differentiate(evaluation_, direction, own.scores.column(j),
                                 own.informed.column(j));
      left = dot(direction, own.informed.column(j), size);
    }
    const bool adds_rank = left > aliasing_tolerance * aliasing_tolerance * removed;
    own.rank += adds_rank ? 1 : 0;
    own.upper(j, j) = adds_rank ? std::sqrt(left) : 0;
    const double scale = adds_rank ? 1 / own.upper(j, j) : 0;
    for (Matrix* part : {&own.values, &own.informed, &own.scores}) {
      std::for_each_n(part->column(j), part->rows(), [&](double& value) { value *= scale; });
    }
    values.push_back(direction);
    informed.push_back(own.informed.column(j));
  }
}

void Sandwich::span_model() {
  spread(packed_, model_.values);
  orthonormalise(model_, nullptr);
}

// The coefficient is the inner product with X H^-1 e = Q R^-T e. `of` is Q, or something linear in
// it.
void Sandwich::dual_direction(int coefficient, const Matrix& of, double* out) const {
  std::vector<double> factors(of.columns());
  factors[coefficient] = 1;
  solve_transposed(model_.upper, count_of(factors), factors.data());
  combine(nullptr, of.pointers(), factors.data(), padded(of.rows()), out);
}

void Sandwich::sum_by_slot(const double* by_row, double* by_slot) const {
  std::fill_n(by_slot, padded(slots_), 0.0);
  for (Index i = 0; i < rows_; ++i) by_slot[cluster_of_.empty() ? i : cluster_of_[i]] += by_row[i];
}

// A unit moves the thresholds by its own scores, and they follow its pull on the slopes.
Matrix Sandwich::influence_on_intercepts(Columns on_slopes) const {
  const Thresholds& thresholds = *likelihood_->thresholds();
  const Matrix covariance = thresholds.covariance(evaluation_);
  Matrix by_row(rows_, 1);
  Matrix result(slots_, thresholds.count());
  for (int k = 0; k < thresholds.count(); ++k) {
    thresholds.write_scores(evaluation_, covariance.column(k), by_row.column());
    sum_by_slot(by_row.column(), result.column(k));
    for (Index g = 0; g < slots_; ++g) result(g, k) /= -std::sqrt(units_in(g));
  }
  for (int j = 0; j < on_slopes.size(); ++j) {
    const std::vector<double> shifts = thresholds.shifts(evaluation_, packed_.column(j));
    for (int k = 0; k < thresholds.count(); ++k) {
      for (Index g = 0; g < slots_; ++g) result(g, k) -= shifts[k] * on_slopes[j][g];
    }
  }
  return result;
}

Matrix Sandwich::covariance() {
  span_model();
  const int count = count_of(columns_) * predictors_;
  Matrix by_row(rows_, 1);
  Matrix influence(slots_, count);
  for (int j = 0; j < count; ++j) {
    monitor_.check();
    dual_direction(j, model_.scores, by_row.column());
    sum_by_slot(by_row.column(), influence.column(j));
    for (Index g = 0; g < slots_; ++g) influence(g, j) /= std::sqrt(units_in(g));
  }
  std::vector<const double*> pointers = influence.pointers();
  Matrix of_intercepts;
  if (likelihood_->thresholds()) {
    of_intercepts = influence_on_intercepts(pointers);
    const std::vector<const double*> slopes = std::exchange(pointers, of_intercepts.pointers());
    for (const double* slope : slopes)
      pointers.insert(pointers.end(), of_intercepts.columns(), slope);
  }
  const int absent = likelihood_->has_intercept() || likelihood_->thresholds() ? 0 : predictors_;
  Matrix result(absent + count_of(pointers), absent + count_of(pointers));
  if (pointers.empty()) return result;
  add_products(pointers, pointers, padded(slots_), nullptr,
               {&result(absent, absent), result.stride(), true}, monitor_);
  for (Index j = 0; j < result.columns(); ++j) {
    for (Index i = 0; i <= j; ++i) result(i, j) *= units_ / (units_ - 1);
  }
  mirror_upper(result);
  return result;
}

// Adds each slot's leverage on its own mean residual, and returns their sum. To that a direction
// gives 1 / predictors if it is constant in each slot, and 0 if it only varies within them.
double Sandwich::add_leverages(const Directions& directions, double* leverages,
                               double* scratch) const {
  double total = 0;
  for (int k = 0; k < predictors_; ++k) {
    for (Index j = 0; j < directions.informed.columns(); ++j) {
      sum_by_slot(directions.informed.column(j) + k * length_, scratch);
      for (Index g = 0; g < slots_; ++g) {
        const double curvature = slot_curvatures_(g, k) * predictors_;
        const double leverage = curvature > 0 ? scratch[g] * scratch[g] / curvature : 0;
        leverages[g] += leverage;
        total += leverage;
      }
    }
  }
  return total;
}

std::vector<TermEffect> Sandwich::effects(Span<int> terms) {
  span_model();
  slot_curvatures_.reshape(slots_, predictors_);
  for (int k = 0; k < predictors_; ++k) {
    sum_by_slot(evaluation_.curvature.column(k * (k + 3) / 2), slot_curvatures_.column(k));
  }
  leverages_.assign_zero(slots_, 2);
  add_leverages(model_, leverages_.column(), leverages_.column(1));
  const double work = static_cast<double>(length_) * predictors_ * (2 * model_.rank + 20);
  const int workers = monitor_.workers_for(terms.size(), work * terms.size());
  std::vector<Directions> directions(workers);
  std::vector<Matrix> scratch(workers);
  std::vector<TermEffect> result(terms.size());
  monitor_.parallel_for(terms.size(), workers, [&](Index item, int worker) {
    if (work > work_between_checks || item % 64 == 0) monitor_.check();
    result[item] = effect_of(terms[item], directions[worker], scratch[worker]);
  });
  return result;
}

TermEffect Sandwich::effect_of(int term, Directions& own, Matrix& work) const {
  const Terms& terms = sample_.problem().terms();
  std::vector<int> held;
  for (int j = 0; j < count_of(columns_) * predictors_; ++j) {
    const int column = columns_[j / predictors_];
    if (column < terms.column_count() && terms.term_of(column) == term) held.push_back(j);
  }
  if (held.empty()) {
    pack(terms.columns_of(term), work);
    spread(work, own.values);
  } else {
    own.values.reshape(length_ * predictors_, count_of(held));
    for (int j = 0; j < count_of(held); ++j)
      dual_direction(held[j], model_.values, own.values.column(j));
  }
  orthonormalise(own, held.empty() ? &model_ : nullptr);
  return own.rank == 0 ? TermEffect{} : effect_along(own, !held.empty(), work);
}

// With the term's directions orthonormal, and orthogonal to the other terms', its model-based
// variance is the identity. One Newton step along them gives the scores of the larger model.
TermEffect Sandwich::effect_along(Directions& own, bool is_held, Matrix& work) const {
  const Index count = own.values.columns();
  std::vector<double> step(count);
  double gain = 0;
  for (Index j = 0; j < count; ++j) {
    step[j] = std::accumulate(own.scores.column(j), own.scores.column(j) + rows_, 0.0);
    gain += step[j] * step[j];
  }
  work.assign_zero(std::max(length_ * predictors_, slots_), 5);
  double* moved = work.column(0);        // H times the step
  double* information = work.column(1);  // by row
  double* squares = work.column(2);      // by slot, as are the rest
  double* leverages = work.column(3);
  double* sums = work.column(4);
  combine(nullptr, own.informed.pointers(), step.data(), length_ * predictors_, moved);
  for (Index j = 0; j < count; ++j) {
    double* scores = own.scores.column(j);
    for (int k = 0; k < predictors_; ++k) {
      const double* direction = own.values.column(j) + k * length_;
      const double* informed = own.informed.column(j) + k * length_;
      for (Index i = 0; i < rows_; ++i) {
        scores[i] -= direction[i] * moved[k * length_ + i];
        information[i] += direction[i] * informed[i];
      }
    }
    sum_by_slot(scores, sums);
    for (Index g = 0; g < slots_; ++g) squares[g] += sums[g] * sums[g];
  }

  // Fitting shrinks a unit's squared score by 1 - leverage, which among G equal units is
  // (G - rank) / G. One of outlying leverage gets the square of that, as in the jackknife, since
  // its variance may be outlying too (after Cribari-Neto 2004). A term that varies within clusters
  // loses only its own share of each, and the rank's share of the rows.
  constexpr double least_left = 0.1;
  const double rank = model_.rank + (is_held ? 0 : own.rank);
  const double between =
      std::min(1.0, add_leverages(own, leverages, sums) * predictors_ / own.rank);
  const double of_rows = rank / predictors_ / sample_.observations();
  sum_by_slot(information, sums);
  double mean = 0;
  for (Index g = 0; g < slots_; ++g) {
    leverages[g] = between * (leverages_(g) + (is_held ? 0 : leverages[g])) +
                   (1 - between) * (sums[g] / own.rank + of_rows * units_in(g));
    mean += leverages[g] / units_;
  }
  TermEffect effect;
  for (Index g = 0; g < slots_; ++g) {
    const double leverage = leverages[g] / units_in(g);
    const double left = std::max(1 - leverage, least_left);
    const double outlying = std::clamp(leverage / mean - 1, 0.0, 1.0);
    effect.value += squares[g] / (units_in(g) * left * (1 - outlying * (1 - left)) * own.rank);
  }
  if (sample_.problem().family().is_least_squares()) {
    const double variance = (2 * evaluation_.loss - gain) / (sample_.observations() - rank);
    // Where the term leaves nothing but rounding, there is nothing to compare.
    effect.value = variance > 1e-12 * evaluation_.loss / units_ ? effect.value / variance : 1;
  }

  // Satterthwaite's count, from each unit's share of the variance if the rows were independent.
  if (sample_.response().weight_type == WeightType::sampling) {
    for (Index i = 0; i < rows_; ++i) information[i] *= sample_.weight(i);
    sum_by_slot(information, sums);
  }
  double total = 0;
  double concentration = 0;
  for (Index g = 0; g < slots_; ++g) {
    total += sums[g];
    concentration += sums[g] * sums[g] / units_in(g);
  }
  effect.units = std::max(1.0, total * total / concentration);
  return std::isfinite(effect.value) ? effect : TermEffect{};
}

}  // namespace beamstep::detail

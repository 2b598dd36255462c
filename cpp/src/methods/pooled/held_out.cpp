#include "methods/pooled/held_out.hpp"

#include <algorithm>
#include <cmath>

#include "methods/pooled/candidates.hpp"

namespace beamstep::detail {
namespace {

// Half the residual sum of squares.
class Squares final : public Likelihood {
 public:
  explicit Squares(const Rows& rows) : Likelihood(rows, rows.size()) {}

  std::vector<double> starting_intercepts() const override { return {0}; }
  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 1);
    double* errors = evaluation.extra.column();
    double* residuals = evaluation.residual.column();
    for (Index i = 0; i < length(); ++i) errors[i] = response_(i) - offset_(i) - linear(i);
    for (Index i = 0; i < length(); ++i) residuals[i] = weights_(i) * errors[i];
    std::copy_n(weights(), length(), evaluation.curvature.column());
    evaluation.loss = dot(residuals, errors, length()) / 2;
  }
};

}  // namespace

HeldOut::HeldOut(const Data& data, const std::vector<PooledFold>& folds, const Monitor& monitor)
    : data_(data), classes_{0, 1}, parts_(folds.size()) {
  require(!data.summary, "pooling needs the held-out rows, and not their summary");
  require(data.y.size == data.x.rows, "y has ", data.y.size, " values, but x has ", data.x.rows,
          " rows");
  for (std::size_t f = 0; f < folds.size(); ++f) {
    parts_[f].candidates = candidates_of(folds[f].beam);
    for (const Index row : folds[f].held_out) {
      require(row >= 0 && row < data.x.rows, "fold ", f, " holds out row ", row, ", but x has ",
              data.x.rows, " rows");
    }
  }
  predictors_ = parts_[0].candidates[0]->mean.predictors;
  if (rules_of(data.family).has_classes) renumber_classes(folds);
  require(rules_of(data.family).has_classes || predictors_ == 1,
          "the candidates are of another family");
  // Only the response is of use, so no rule about terms applies.
  static_cast<Rules&>(data_) = {};
  data_.design_effects.reset();
  data_.x.columns = 0;
  const Problem& problem = problem_.emplace(data_, monitor);
  const Sample sample = number_rows(folds);
  repetition_ = sample.observations() / distinct_rows_;
  try {
    likelihood_ = problem.family().is_least_squares() ? make_likelihood<Squares>(sample)
                                                      : problem.family().likelihood(sample);
  } catch (const StartFailure& failure) {
    refuse("the held-out rows can't weight the candidates: ", failure.what());
  }
  overstatement_.emplace(*likelihood_, sample);
  data_.x = data.x;
  for (std::size_t f = 0; f < folds.size(); ++f) gather(folds[f], parts_[f], monitor);
}

// Where a class is never held out, the loss is that of the others, given that one of them occurs.
void HeldOut::renumber_classes(const std::vector<PooledFold>& folds) {
  labels_.assign(data_.y.size, -1);
  std::vector<int> numbers(predictors_ + 1);
  for (const PooledFold& fold : folds) {
    for (const Index row : fold.held_out) {
      if (!data_.weights.empty() && row < data_.weights.size && data_.weights[row] == 0) continue;
      const double label = std::round(data_.y[row]);
      require(label >= 0 && label <= predictors_, "row ", row, " has class ", data_.y[row],
              ", which the training rows lack");
      labels_[row] = label;
      numbers[static_cast<int>(label)] = 1;
    }
  }
  classes_.clear();
  for (int k = 0; k <= predictors_; ++k) {
    if (numbers[k] == 1) classes_.push_back(k);
    numbers[k] = count_of(classes_) - 1;
  }
  for (double& label : labels_) label = label < 0 ? 0 : numbers[static_cast<int>(label)];
  data_.y = labels_;
}

// The held-out rows in the order that the family wants, each as often as it is held out.
Sample HeldOut::number_rows(const std::vector<PooledFold>& folds) {
  std::vector<Index> times(data_.x.rows);
  for (const PooledFold& fold : folds) {
    for (const Index row : fold.held_out) ++times[row];
  }
  const Sample all(*problem_);
  std::vector<Index> rows;
  std::vector<Index> counts;
  std::vector<Index> next(data_.x.rows, -1);  // a row of weight 0 has no position
  for (Index i = 0; i < all.size(); ++i) {
    next[all.row(i)] = static_cast<Index>(rows.size());
    rows.insert(rows.end(), times[all.row(i)], all.row(i));
    counts.resize(rows.size(), all.count(i));
    if (times[all.row(i)] > 0) distinct_rows_ += static_cast<double>(all.count(i));
  }
  require(!rows.empty(), "no row of positive weight is held out");
  for (std::size_t f = 0; f < folds.size(); ++f) {
    for (const Index row : folds[f].held_out) {
      parts_[f].positions.push_back(next[row] < 0 ? static_cast<Index>(rows.size()) : next[row]++);
    }
  }
  return {*problem_, std::move(rows), std::move(counts)};
}

void HeldOut::gather(const PooledFold& fold, Part& part, const Monitor& monitor) const {
  const MatrixView x = fold.x.value_or(data_.x);
  const auto rows = static_cast<Index>(fold.held_out.size());
  require(!fold.x || x.rows == rows, "a fold's x must have a row for each that it holds out");
  require(x.columns >= 0 && (x.values != nullptr || x.columns == 0), "x has no values");
  std::vector<int> used;
  part.places.assign(x.columns, 0);
  for (const PooledCandidate* candidate : part.candidates) {
    const Coefficients& mean = candidate->mean;
    require(mean.predictors == predictors_ &&
                mean.values.size() == (mean.columns.size() + 1) * predictors_,
            "the candidates differ in their classes: every fold must train on them all");
    for (const int column : mean.columns) {
      require(column >= 0 && column < x.columns, "a candidate uses column ", column, ", but x has ",
              x.columns, " columns");
      if (part.places[column] > 0) continue;
      used.push_back(column);
      part.places[column] = count_of(used);
    }
  }
  monitor.require_memory(sizeof(double) * static_cast<double>(likelihood_->rows()) * count_of(used),
                         "hold out fewer rows");
  part.values.assign_zero(rows, 1 + count_of(used));
  std::fill_n(part.values.column(), rows, 1.0);
  // In tiles, which stay in the cache whichever way x is laid out.
  constexpr Index tile = 32;
  for (Index first = 0; first < rows; first += tile) {
    monitor.check();
    for (const int column : used) {
      for (Index i = first; i < std::min(rows, first + tile); ++i) {
        const Index row = fold.x ? i : fold.held_out[i];
        const double value = part.values(i, part.places[column]) = x(row, column);
        if (!std::isfinite(value)) throw NonFiniteValue(fold.held_out[i], column);
      }
    }
  }
}

double HeldOut::unit_of_evidence(const Evaluation& evaluation) const {
  const double unit = problem_->family().is_least_squares()
                          ? 2 * evaluation.loss / distinct_rows_
                          : overstatement_->at(evaluation) * repetition_;
  return std::max(unit, std::numeric_limits<double>::min());
}

void HeldOut::predict(int candidate, Matrix& out, Index first) {
  const Index rows = likelihood_->rows();
  for (const Part& part : parts_) {
    const Coefficients& mean = part.candidates[candidate]->mean;
    columns_.assign(1, part.values.column());
    for (const int column : mean.columns)
      columns_.push_back(part.values.column(part.places[column]));
    factors_.resize(columns_.size());
    scratch_.reshape(part.values.rows());
    for (int k = 1; k < count_of(classes_); ++k) {
      for (std::size_t a = 0; a < factors_.size(); ++a) {
        const double* values = &mean.values[a * predictors_];
        factors_[a] = values[classes_[k] - 1] - (classes_[0] > 0 ? values[classes_[0] - 1] : 0);
      }
      combine(nullptr, columns_, factors_.data(), padded(part.values.rows()), scratch_.column());
      double* linear = out.column(first + k - 1);
      for (Index i = 0; i < part.values.rows(); ++i) {
        if (part.positions[i] < rows) linear[part.positions[i]] = scratch_(i);
      }
    }
  }
}

}  // namespace beamstep::detail

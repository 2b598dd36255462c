#include "families/cox.hpp"

#include <algorithm>
#include <cmath>

#include "families/efron.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// Rows censored before the first event are in no risk set. With strata or starts such rows may be
// anywhere, and all are kept.
Index rows_at_risk(const Rows& rows) {
  const Response& response = rows.response();
  Index count = rows.size();
  while (count > 0 && response.event[rows.row(count - 1)] == 0) --count;
  if (count == 0) throw StartFailure("y has no events");
  return response.strata.empty() && response.start.empty() ? count : rows.size();
}

std::unique_ptr<Likelihood> cox_likelihood(const Rows& rows) { return partial_likelihood(rows); }

}  // namespace

PartialLikelihood::PartialLikelihood(const Rows& rows)
    : Likelihood(rows, rows_at_risk(rows)), event_weights_(rows_, 1) {
  const VectorView event = rows.response().event;
  std::vector<double> weights;
  dimensions_.criterion_observations = 0;
  for (Index first = 0, last = 0; first < rows_; first = last) {
    Index tied = 0;
    double weight = 0;
    Index first_event = first;
    for (; last < rows_ && response_(last) == response_(first) && share_stratum(rows, first, last);
         ++last) {
      if (event[rows.row(last)] == 0) {
        first_event = last + 1;
        continue;
      }
      event_weights_(last) = weights_(last);
      tied += rows.count(last);
      weight += weights_(last);
    }
    if (tied == 0) continue;
    dimensions_.criterion_observations += static_cast<double>(tied);
    const int earlier = event_count();
    // Only a frequency table has many times more events than rows.
    for_each_tied_event(tied, 256 + 8 * (last - first_event), [&](double gone, double events) {
      gone_.push_back(gone);
      const double mean_weight = weight / static_cast<double>(tied);
      // The limit of the event's term, where it is alone and its risk outgrows all others.
      least_loss_ += weights.emplace_back(events * mean_weight) * std::log(mean_weight);
    });
    times_.push_back({first_event, last, earlier, event_count()});
  }
  mean_weights_.assign_zero(count_of(weights));
  std::copy(weights.begin(), weights.end(), mean_weights_.column());
  constant_ = 2 * least_loss_;
  has_intercept_ = false;
  row_cost_ = 60;
  bound_ = this;
  dimensions_.extra_parameters = -1;
}

double PartialLikelihood::invert_sums(Evaluation& evaluation) const {
  double* sums = evaluation.extra.column();
  std::fill(sums + event_count(), sums + padded(event_count()), 1.0);
  Packet logs = 0.0;
  for (Index e = 0; e < event_count(); e += lanes) {
    logs = multiply_add(load(mean_weights_.column() + e), log(load(sums + e)), logs);
    store(sums + e, Packet(1.0) / load(sums + e));
  }
  return sum(logs);
}

std::vector<double> PartialLikelihood::log_hazards(const Matrix& linear) const {
  Evaluation evaluation;
  evaluate(linear, evaluation);
  std::vector<double> result = shifts(linear, evaluation);
  for (std::size_t t = 0; t < times_.size(); ++t) {
    double hazard = 0;
    for (int e = times_[t].first_event; e < times_[t].last_event; ++e) {
      hazard += mean_weights_(e) * evaluation.extra(e);
    }
    result[t] = std::log(hazard) - result[t];
  }
  return result;
}

// Each event adds the covariance of the columns over its risk set.
void PartialLikelihood::add_information(const Evaluation& evaluation, int pair, Columns left,
                                        Columns right, Products out, const Monitor& monitor) const {
  Likelihood::add_information(evaluation, pair, left, right, out, monitor);
  const Matrix left_means = risk_set_means(evaluation, left);
  Matrix negated(event_count(), 1);
  for (int e = 0; e < event_count(); ++e) negated(e) = -mean_weights_(e);
  const std::vector<const double*> pointers = left_means.pointers();
  const Matrix right_means = out.symmetric ? Matrix() : risk_set_means(evaluation, right);
  add_products(pointers, out.symmetric ? pointers : right_means.pointers(), padded(event_count()),
               negated.column(), out, monitor);
}

// Where one row outweighs the rest of each risk set, the means cancel nearly all of this.
double PartialLikelihood::gross_information(const Evaluation& evaluation,
                                            const double* column) const {
  return weighted_square(evaluation, column);
}

// The score residuals of Lin and Wei (1989): an event's distance from its risk set's mean, less the
// row's distance from the mean of each risk set that it is in, times its hazard there.
void PartialLikelihood::differentiate(const Evaluation& evaluation, const double* direction,
                                      double* scores, double* informed) const {
  Matrix means = risk_set_means(evaluation, {&direction, 1});
  for (int e = 0; e < event_count(); ++e) means(e) *= mean_weights_(e);
  sum_hazards(evaluation, means.column(), informed);
  for (Index i = 0; i < length(); ++i) {
    informed[i] = evaluation.curvature(i) * direction[i] - informed[i];
    scores[i] = -informed[i];
  }
  for (const EventTime& time : times_) {
    double total = 0;
    double weight = 0;
    for (int e = time.first_event; e < time.last_event; ++e) {
      total += means(e);
      weight += mean_weights_(e);
    }
    for (Index i = time.first_row; i < time.last_row; ++i) {
      scores[i] += event_weights_(i) * (direction[i] - total / weight);
    }
  }
}

Matrix PartialLikelihood::risk_set_means(const Evaluation& evaluation, Columns columns) const {
  Matrix means;
  means.reshape(event_count(), columns.size());
  write_means(evaluation, columns, means);
  for (int j = 0; j < columns.size(); ++j) {
    std::fill(means.column(j) + event_count(), means.column(j) + padded(event_count()), 0.0);
  }
  return means;
}

void PartialLikelihood::centre_within(std::vector<Block> blocks, Matrix weights) {
  for (const Block& block : blocks) {
    Eigen::Map<Eigen::ArrayXd> own(weights.column() + block.first, block.last - block.first);
    own /= own.sum();
  }
  blocks_ = std::move(blocks);
  block_weights_ = std::move(weights);
  needs_centring_ = true;
}

// A block's baseline absorbs a constant. The mean is measured from a row that is at risk, as a
// block's last is, so that a column that is constant there becomes exactly 0.
void PartialLikelihood::centre(double* column) const {
  const double* shares = block_weights_.column();
  for (const auto [first, last] : blocks_) {
    const double origin = column[last - 1];
    double mean = 0;
    for (Index i = first; i < last; ++i) mean += shares[i] * (column[i] - origin);
    for (Index i = first; i < last; ++i) column[i] = column[i] - origin - mean;
  }
  for (Index i = 0; i < rows_; ++i) column[i] = shares[i] > 0 ? column[i] : 0;
}

std::unique_ptr<PartialLikelihood> partial_likelihood(const Rows& rows) {
  return rows.response().start.empty() ? right_censored_likelihood(rows)
                                       : start_stop_likelihood(rows);
}

extern const FamilyRules cox_rules{
    "cox",   check_times,           cox_likelihood,      exponential_means,
    nullptr, /*has_classes=*/false, /*needs_event=*/true};

}  // namespace beamstep::detail

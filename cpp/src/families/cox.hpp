// Cox's (1972) partial likelihood, with Efron's (1977) ties. For d events tied at one time, the
// loss is
//
//     sum_{l < d} log(sum_{at risk} exp(eta) - (l / d) sum_{tied} exp(eta)) - sum_{tied} eta.
//
// Each stratum has its own risk sets. Rows come stratum by stratum and latest first, and at one
// time the censored before the events.
#pragma once

#include <memory>
#include <vector>

#include "families/dual_bound.hpp"
#include "families/family.hpp"

namespace beamstep::detail {

/// All that does not depend on how a risk set is summed.
class PartialLikelihood : public Likelihood, protected DualBound {
 public:
  /// The events that tie at one time of one stratum.
  struct EventTime {
    Index first_row;
    Index last_row;  ///< one past the last, as is last_event
    int first_event;
    int last_event;
  };

  const std::vector<EventTime>& times() const { return times_; }
  /// By event time, the logarithm of the baseline hazard's jump: Efron's form of Breslow's.
  std::vector<double> log_hazards(const Matrix& linear) const;

  std::vector<double> starting_intercepts() const final { return {}; }
  void add_information(const Evaluation& evaluation, int pair, Columns left, Columns right,
                       Products out, const Monitor& monitor) const final;
  double gross_information(const Evaluation& evaluation, const double* column) const final;
  void centre(double* column) const final;
  void differentiate(const Evaluation& evaluation, const double* direction, double* scores,
                     double* informed) const final;

 protected:
  /// Rows, up to `last`, whose risk sets overlap each other's and no others.
  struct Block {
    Index first;
    Index last;
  };
  /// exp(eta) needs no shift while eta is within this, and a shift may lag the largest eta by it.
  static constexpr double leeway = 30;

  explicit PartialLikelihood(const Rows& rows);
  int event_count() const { return count_of(gone_); }
  /// Makes centre() work on these blocks. `weights` is 0 on the rows that are in no risk set.
  void centre_within(std::vector<Block> blocks, Matrix weights);
  /// Replaces each event's sum over its risk set, which leads Evaluation::extra, by its reciprocal.
  /// Returns the weighted sum of their logarithms.
  double invert_sums(Evaluation& evaluation) const;

  /// Writes each column's mean over each event's risk set.
  virtual void write_means(const Evaluation& evaluation, Columns columns, Matrix& means) const = 0;
  /// The sums over risk sets, transposed: each row's shares of the risk sets that it is in, times
  /// their events' `values`. With the events' weights, that is its cumulative hazard.
  virtual void sum_hazards(const Evaluation& evaluation, const double* values,
                           double* out) const = 0;
  /// By event time, what evaluate() subtracted from eta before it summed exp(eta).
  virtual std::vector<double> shifts(const Matrix& linear, const Evaluation& evaluation) const = 0;

  double least_loss_ = 0;
  std::vector<EventTime> times_;
  std::vector<double> gone_;  // by event, l / d. A row drawn twice is two tied events
  Matrix event_weights_;      // by row
  Matrix mean_weights_;       // by event: the mean weight of those tied with it, times their run

 private:
  Matrix risk_set_means(const Evaluation& evaluation, Columns columns) const;

  std::vector<Block> blocks_;
  Matrix block_weights_;
};

/// In a risk set, u is a row's change less the set's mean change. For u >= -fall,
/// h(u) <= u^2 / 2 - u^3 / 6 + (1/12 + fall / 20 + fall^2 / 5) u^4, so four moments bound the gap.
class MomentGap {
 public:
  static Eigen::Array4d powers(double change) {
    const double square = change * change;
    return {change, square, square * change, square * square};
  }
  /// `raw` is the mean of powers() over one risk set, in which no change is below `lowest`.
  void add(const Eigen::Array4d& raw, double weight, double lowest) {
    const double mean = raw[0];
    const double square = mean * mean;
    fall_ = std::max(fall_, mean - lowest);
    cubic_ +=
        weight * ((raw[1] - square) / 2 - (raw[2] - mean * (3 * raw[1] - 2 * square)) * (1.0 / 6));
    quartic_ += weight * (raw[3] - 4 * mean * raw[2] + square * (6 * raw[1] - 3 * square));
  }
  double bound() const {
    return fall_ <= 1 ? cubic_ + (1.0 / 12 + fall_ / 20 + fall_ * fall_ / 5) * quartic_ : infinity;
  }

 private:
  double fall_ = 0;
  double cubic_ = 0;
  double quartic_ = 0;
};

/// Calls work(width, first) on runs of 4, 2 and 1 columns, `width` being a constant. Several
/// running sums at once hide each other's latency.
template <class Work>
void for_runs_of_columns(int count, const Work& work) {
  int j = 0;
  for (; j + 4 <= count; j += 4) work(std::integral_constant<int, 4>(), j);
  for (; j + 2 <= count; j += 2) work(std::integral_constant<int, 2>(), j);
  for (; j < count; ++j) work(std::integral_constant<int, 1>(), j);
}

inline bool share_stratum(const Rows& rows, Index a, Index b) {
  const VectorView strata = rows.response().strata;
  return strata.empty() || strata[rows.row(a)] == strata[rows.row(b)];
}

/// For rows that are at risk from the beginning, and for rows that have a start.
std::unique_ptr<PartialLikelihood> right_censored_likelihood(const Rows& rows);
std::unique_ptr<PartialLikelihood> start_stop_likelihood(const Rows& rows);
/// Whichever of the two the rows need.
std::unique_ptr<PartialLikelihood> partial_likelihood(const Rows& rows);

/// FamilyRules::check. It ties the times that differ by rounding, and orders the rows.
void check_times(CheckedResponse& response);

}  // namespace beamstep::detail

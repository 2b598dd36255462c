// Where no row enters late, every risk set is a prefix of its stratum, and its sums are running
// sums.
#include <algorithm>
#include <cmath>

#include "families/cox.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class RightCensored final : public PartialLikelihood {
 public:
  explicit RightCensored(const Rows& rows) : PartialLikelihood(rows) {
    events_.reserve(gone_.size());
    for (const EventTime& time : times_) {
      for (int e = time.first_event; e < time.last_event; ++e) {
        events_.push_back({time.first_row, time.last_row, gone_[e]});
      }
      if (strata_.empty() || !share_stratum(rows, strata_.back().first, time.first_row)) {
        Index first = time.first_row;
        while (first > 0 && share_stratum(rows, first - 1, time.first_row)) --first;
        strata_.push_back({first, first});
      }
      strata_.back().last = time.last_row;
    }
    if (rows.response().strata.empty()) return;
    Matrix at_risk(rows_, 1);
    for (const auto [first, last] : strata_) {
      std::copy(weights() + first, weights() + last, at_risk.column() + first);
    }
    centre_within(strata_, std::move(at_risk));
  }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 0);
    evaluation.extra.reshape(std::max<Index>(length(), event_count()) + 1, extra_columns);
    double* risk = evaluation.extra.column(risk_column);
    double* decay = evaluation.extra.column(decay_column);
    double* sums = evaluation.extra.column(sums_column);
    double* reciprocal = evaluation.extra.column(reciprocal_column);

    shift_predictors(linear, risk, decay, nullptr);
    const double loss = -dot(risk, event_weights_.column(), length());
    for (Index i = 0; i < length(); i += lanes) {
      store(risk + i, load(weights() + i) * clamped_exp(load(risk + i)));
    }
    double running = sums[0] = 0;
    for (Index i = 0; i < rows_; ++i) sums[i + 1] = running = running * decay[i] + risk[i];
    for (int e = 0; e < event_count(); ++e) reciprocal[e] = events_[e].blend(sums, decay);
    evaluation.loss = loss + invert_sums(evaluation) - least_loss_;

    double* expected = evaluation.curvature.column();
    sum_hazards(evaluation, mean_weights_.column(), sums, expected);
    for (Index i = 0; i < length(); ++i) evaluation.residual(i) = event_weights_(i) - expected[i];
  }

  double gain(const Evaluation& at, const Matrix& change, double decrement) const override {
    const Range range = range_of(change.column(), length());
    if (range.highest - range.lowest < slight_fall) return DualBound::gain(at, change, decrement);
    const double* risk = at.extra.column(risk_column);
    const double* decay = at.extra.column(decay_column);
    const double* reciprocal = at.extra.column(reciprocal_column);
    const double* changes = change.column();
    Eigen::Array4d running = Eigen::Array4d::Zero();
    Eigen::Array4d before_ties = running;
    double lowest = infinity;
    MomentGap gap;
    Index row = 0;
    const auto advance_to = [&](Index end) {
      for (; row < end; ++row) {
        const double d = changes[row];
        lowest = decay[row] == 0 ? d : std::min(lowest, d);
        running = running * decay[row] + MomentGap::powers(d) * risk[row];
      }
    };
    for (int e = 0; e < count_of(events_); ++e) {
      const Event& event = events_[e];
      if (row < event.after) {
        advance_to(event.before);
        before_ties = running * decay[event.before];
        advance_to(event.after);
      }
      const Eigen::Array4d raw =
          (before_ties * event.gone + running * (1 - event.gone)) * reciprocal[e];
      gap.add(raw, mean_weights_(e), lowest);
    }
    return gap.bound();
  }

  bool separates(const Matrix& linear) const override {
    auto event = events_.begin();
    for (const Block& stratum : strata_) {
      double top = -infinity;
      for (Index row = stratum.first; event != events_.end() && event->after <= stratum.last;
           ++event) {
        for (; row < event->before; ++row) top = std::max(top, linear(row));
        if (event->gone > 0 || !(linear(row) > top + least_margin)) return false;
      }
    }
    return true;
  }

 private:
  enum Extra : std::uint8_t {
    reciprocal_column,
    risk_column,
    decay_column,
    sums_column,
    extra_columns
  };

  /// Rows before `before` are at risk. Of the tied events, up to `after`, the share `gone` is not.
  struct Event {
    Index before;
    Index after;
    double gone;

    double blend(const double* sums, const double* decay) const {
      return gone * decay[before] * sums[before] + (1 - gone) * sums[after];
    }
  };

  // Writes eta - shift, where the shift follows the largest eta so far closely enough that no risk
  // set's sum overflows or vanishes. decay[i] rescales a running sum where the shift moves, and is
  // 0 where a stratum begins. `by_time` is null, or holds zeros and gets the shifts.
  void shift_predictors(const Matrix& linear, double* shifted, double* decay,
                        double* by_time) const {
    for (Index i = 0; i < length(); ++i) shifted[i] = linear(i) + offset_(i);
    std::fill_n(decay, rows_ + 1, 1.0);
    const bool is_wide = !(range_of(shifted, length()).max_norm() < leeway);
    std::size_t t = 0;
    for (const Block& stratum : strata_) {
      double shift = -infinity;
      for (Index first = stratum.first; is_wide && first < stratum.last; ++t) {
        const Index last = times_[t].last_row;
        const double top = *std::max_element(shifted + first, shifted + last);
        if (top > shift + leeway) {
          decay[first] = std::exp(std::max(shift - top, -exp_limit));
          shift = top;
        }
        if (by_time) by_time[t] = shift;
        for (; first < last; ++first) shifted[first] -= shift;
      }
      decay[stratum.first] = 0;
    }
  }

  void sum_hazards(const Evaluation& evaluation, const double* values, double* out) const override {
    std::vector<double> sums(rows_ + 1);
    sum_hazards(evaluation, values, sums.data(), out);
  }

  void sum_hazards(const Evaluation& evaluation, const double* values, double* sums,
                   double* out) const {
    const double* risk = evaluation.extra.column(risk_column);
    const double* decay = evaluation.extra.column(decay_column);
    const double* reciprocal = evaluation.extra.column(reciprocal_column);
    std::fill_n(sums, rows_ + 1, 0.0);
    for (int e = 0; e < event_count(); ++e) {
      const Event& event = events_[e];
      const double hazard = values[e] * reciprocal[e];
      sums[event.after] += hazard * (1 - event.gone);
      sums[event.before] += hazard * event.gone * decay[event.before];
    }
    std::fill(out + rows_, out + length(), 0.0);
    double running = 0;
    for (Index i = rows_ - 1; i >= 0; --i) {
      running = running * decay[i + 1] + sums[i + 1];
      out[i] = risk[i] * running;
    }
  }

  std::vector<double> shifts(const Matrix& linear, const Evaluation& /*at*/) const override {
    std::vector<double> result(times_.size());
    Matrix scratch(length() + 1, 2);
    shift_predictors(linear, scratch.column(0), scratch.column(1), result.data());
    return result;
  }

  void write_means(const Evaluation& evaluation, Columns columns, Matrix& means) const override {
    Matrix sums;
    sums.reshape(rows_ + 1, 4);
    for_runs_of_columns(columns.size(), [&](auto width, int first) {
      write_run<width()>(evaluation, &columns[first], sums, means, first);
    });
  }

  template <int Width>
  void write_run(const Evaluation& evaluation, const double* const* columns, Matrix& sums,
                 Matrix& means, int first) const {
    using Row = Eigen::Array<double, Width, 1>;
    const double* risk = evaluation.extra.column(risk_column);
    const double* decay = evaluation.extra.column(decay_column);
    const double* reciprocal = evaluation.extra.column(reciprocal_column);
    const auto sum_at = [&](Index row) { return Eigen::Map<Row>(sums.column() + row * Width); };
    Row running = sum_at(0) = Row::Zero();
    for (Index i = 0; i < rows_; ++i) {
      Row values;
      for (int k = 0; k < Width; ++k) values[k] = columns[k][i];
      sum_at(i + 1) = running = running * decay[i] + values * risk[i];
    }
    for (int e = 0; e < count_of(events_); ++e) {
      const Event& event = events_[e];
      const Row mean = (sum_at(event.before) * (event.gone * decay[event.before]) +
                        sum_at(event.after) * (1 - event.gone)) *
                       reciprocal[e];
      for (int k = 0; k < Width; ++k) means(e, first + k) = mean[k];
    }
  }

  std::vector<Event> events_;
  std::vector<Block> strata_;  // of each that has an event, the rows up to its earliest
};

}  // namespace

std::unique_ptr<PartialLikelihood> right_censored_likelihood(const Rows& rows) {
  return std::make_unique<RightCensored>(rows);
}

}  // namespace beamstep::detail

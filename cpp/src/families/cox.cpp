// Cox's (1972) partial likelihood, with Efron's (1977) ties. For d events tied at one time, the
// loss is
//
//     sum_{l < d} log(sum_{at risk} exp(eta) - (l / d) sum_{tied} exp(eta)) - sum_{tied} eta.
//
// Rows come latest first, and at one time the censored before the events, so that every risk set is
// a prefix and its sums are running sums.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "families/dual_bound.hpp"
#include "families/efron.hpp"
#include "families/family.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// Rows censored before the first event are in no risk set.
Index rows_at_risk(const Rows& rows) {
  Index count = rows.size();
  while (count > 0 && rows.response().event[rows.row(count - 1)] == 0) --count;
  if (count == 0) throw StartFailure("y has no events");
  return count;
}

class Cox final : public Likelihood, DualBound {
 public:
  explicit Cox(const Rows& rows) : Likelihood(rows, rows_at_risk(rows)), event_weights_(rows_, 1) {
    const VectorView event = rows.response().event;
    std::vector<double> weights;
    dimensions_.criterion_observations = 0;
    for (Index first = 0, last = 0; first < rows_; first = last) {
      Index tied = 0;
      double weight = 0;
      Index before = first;
      for (; last < rows_ && response_(last) == response_(first); ++last) {
        if (event[rows.row(last)] == 0) {
          before = last + 1;
          continue;
        }
        event_weights_(last) = weights_(last);
        tied += rows.count(last);
        weight += weights_(last);
      }
      if (tied > 0) group_ends_.push_back(last);
      dimensions_.criterion_observations += static_cast<double>(tied);
      // Only a frequency table has many times more events than rows.
      for_each_tied_event(tied, 256 + 8 * (last - before), [&](double gone, double events) {
        events_.push_back({before, last, gone});
        const double mean_weight = weight / static_cast<double>(tied);
        // The limit of the event's term, where it is alone and its risk outgrows all others.
        least_loss_ += weights.emplace_back(events * mean_weight) * std::log(mean_weight);
      });
    }
    mean_weights_.assign_zero(count_of(weights));
    std::copy(weights.begin(), weights.end(), mean_weights_.column());
    constant_ = 2 * least_loss_;
    has_intercept_ = false;
    row_cost_ = 60;
    bound_ = this;
    dimensions_.extra_parameters = -1;
  }

  std::vector<double> starting_intercepts() const override { return {}; }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 0);
    evaluation.extra.reshape(std::max<Index>(length(), count_of(events_)) + 1, extra_columns);
    double* risk = evaluation.extra.column(risk_column);
    double* decay = evaluation.extra.column(decay_column);
    double* sums = evaluation.extra.column(sums_column);
    double* reciprocal = evaluation.extra.column(reciprocal_column);

    shift_predictors(linear, risk, decay);
    double loss = -dot(risk, event_weights_.column(), length());
    for (Index i = 0; i < length(); i += lanes) {
      store(risk + i, load(weights() + i) * clamped_exp(load(risk + i)));
    }
    double running = sums[0] = 0;
    for (Index i = 0; i < rows_; ++i) sums[i + 1] = running = running * decay[i] + risk[i];
    std::fill(reciprocal + count_of(events_), reciprocal + padded(count_of(events_)), 1.0);
    for (int e = 0; e < count_of(events_); ++e) reciprocal[e] = events_[e].blend(sums, decay);
    Packet logs = 0.0;
    for (Index e = 0; e < count_of(events_); e += lanes) {
      logs = multiply_add(load(mean_weights_.column() + e), log(load(reciprocal + e)), logs);
      store(reciprocal + e, Packet(1.0) / load(reciprocal + e));
    }
    evaluation.loss = loss + sum(logs) - least_loss_;

    double* expected = evaluation.curvature.column();
    sum_hazards(evaluation, mean_weights_.column(), sums, expected);
    for (Index i = 0; i < length(); ++i) evaluation.residual(i) = event_weights_(i) - expected[i];
  }

  // Each event adds the covariance of the columns over its risk set.
  void add_information(const Evaluation& evaluation, int pair, Columns left, Columns right,
                       Products out, const Monitor& monitor) const override {
    Likelihood::add_information(evaluation, pair, left, right, out, monitor);
    const Matrix left_means = risk_set_means(evaluation, left);
    Matrix negated(count_of(events_), 1);
    for (int e = 0; e < count_of(events_); ++e) negated(e) = -mean_weights_(e);
    const std::vector<const double*> pointers = left_means.pointers();
    const Matrix right_means = out.symmetric ? Matrix() : risk_set_means(evaluation, right);
    add_products(pointers, out.symmetric ? pointers : right_means.pointers(),
                 padded(count_of(events_)), negated.column(), out, monitor);
  }

  // Where one row outweighs the rest of each risk set, the means cancel nearly all of this.
  double gross_information(const Evaluation& evaluation, const double* column) const override {
    double square = 0;
    add_products({&column, 1}, {&column, 1}, length(), evaluation.curvature.column(), {&square, 1});
    return square;
  }

  // The score residuals of Lin and Wei (1989): an event's distance from its risk set's mean, less
  // the row's distance from the mean of each risk set that it is in, times its hazard there.
  void differentiate(const Evaluation& evaluation, const double* direction, double* scores,
                     double* informed) const override {
    Matrix means = risk_set_means(evaluation, {&direction, 1});
    for (int e = 0; e < count_of(events_); ++e) means(e) *= mean_weights_(e);
    std::vector<double> sums(rows_ + 1);
    sum_hazards(evaluation, means.column(), sums.data(), informed);
    for (Index i = 0; i < length(); ++i) {
      informed[i] = evaluation.curvature(i) * direction[i] - informed[i];
      scores[i] = -informed[i];
    }
    for (int e = 0; e < count_of(events_);) {
      const Event& first = events_[e];
      double total = 0;
      double weight = 0;
      for (; e < count_of(events_) && events_[e].after == first.after; ++e) {
        total += means(e);
        weight += mean_weights_(e);
      }
      for (Index i = first.before; i < first.after; ++i) {
        scores[i] += event_weights_(i) * (direction[i] - total / weight);
      }
    }
  }

  // In a risk set, u is a row's change less the set's mean change. For u >= -fall,
  // h(u) <= u^2 / 2 - u^3 / 6 + (1/12 + fall / 20 + fall^2 / 5) u^4, so four moments bound the gap.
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
    double fall = 0;
    double cubic = 0;
    double quartic = 0;
    Index row = 0;
    const auto advance_to = [&](Index end) {
      for (; row < end; ++row) {
        const double d = changes[row];
        const double square = d * d;
        lowest = std::min(lowest, d);
        running = running * decay[row] +
                  Eigen::Array4d(d, square, square * d, square * square) * risk[row];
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
      const double mean = raw[0];
      const double square = mean * mean;
      fall = std::max(fall, mean - lowest);
      cubic += mean_weights_(e) *
               ((raw[1] - square) / 2 - (raw[2] - mean * (3 * raw[1] - 2 * square)) * (1.0 / 6));
      quartic +=
          mean_weights_(e) * (raw[3] - 4 * mean * raw[2] + square * (6 * raw[1] - 3 * square));
    }
    return fall <= 1 ? cubic + (1.0 / 12 + fall / 20 + fall * fall / 5) * quartic : infinity;
  }

  bool separates(const Matrix& linear) const override {
    double top = -infinity;
    Index row = 0;
    for (const Event& event : events_) {
      for (; row < event.before; ++row) top = std::max(top, linear(row));
      if (event.gone > 0 || !(linear(row) > top + least_margin)) return false;
    }
    return true;
  }

 private:
  enum Extra : std::uint8_t {
    risk_column,
    decay_column,
    sums_column,
    reciprocal_column,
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
  // set's sum overflows or vanishes. decay[i] rescales a running sum where the shift moves.
  void shift_predictors(const Matrix& linear, double* shifted, double* decay) const {
    for (Index i = 0; i < length(); ++i) shifted[i] = linear(i) + offset_(i);
    std::fill_n(decay, rows_ + 1, 1.0);
    constexpr double leeway = 30;
    if (range_of(shifted, length()).max_norm() < leeway) return;
    double shift = -infinity;
    Index first = 0;
    for (const Index last : group_ends_) {
      const double top = *std::max_element(shifted + first, shifted + last);
      if (top > shift + leeway) {
        decay[first] = std::exp(std::max(shift - top, -300.0));
        shift = top;
      }
      for (; first < last; ++first) shifted[first] -= shift;
    }
  }

  // The running sum of evaluate(), transposed: each row's shares of the risk sets that it is in,
  // times their events' `values`. With the events' weights, that is its cumulative hazard.
  void sum_hazards(const Evaluation& evaluation, const double* values, double* sums,
                   double* out) const {
    const double* risk = evaluation.extra.column(risk_column);
    const double* decay = evaluation.extra.column(decay_column);
    const double* reciprocal = evaluation.extra.column(reciprocal_column);
    std::fill_n(sums, rows_ + 1, 0.0);
    for (int e = 0; e < count_of(events_); ++e) {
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

  Matrix risk_set_means(const Evaluation& evaluation, Columns columns) const {
    Matrix means;
    means.reshape(count_of(events_), columns.size());
    Matrix sums;
    sums.reshape(rows_ + 1, 4);
    int j = 0;
    for (; j + 4 <= columns.size(); j += 4) write_means<4>(evaluation, &columns[j], sums, means, j);
    for (; j + 2 <= columns.size(); j += 2) write_means<2>(evaluation, &columns[j], sums, means, j);
    for (; j < columns.size(); ++j) write_means<1>(evaluation, &columns[j], sums, means, j);
    return means;
  }

  // Several running sums at once hide each other's latency.
  template <int Width>
  void write_means(const Evaluation& evaluation, const double* const* columns, Matrix& sums,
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
    for (int k = 0; k < Width; ++k) {
      double* column = means.column(first + k);
      std::fill(column + count_of(events_), column + padded(count_of(events_)), 0.0);
    }
  }

  double least_loss_ = 0;
  std::vector<Event> events_;      // a row drawn twice is two tied events
  std::vector<Index> group_ends_;  // the row after the last one at each event time
  Matrix event_weights_;           // by row
  Matrix mean_weights_;            // by event: the mean weight of those tied with it
};

// Times tie when they differ by rounding, by the rule of R's survival: a gap of up to
// sqrt(epsilon), or that share of the mean distinct time. In tiny units the first would merge real
// times, so there only the second counts.
void tie_times(CheckedResponse& response, const std::vector<std::pair<double, Index>>& ascending) {
  constexpr double rounding = 1.4901161193847656e-8;
  constexpr double tiny_unit = 0.01;
  double total = 0;
  double distinct = 0;
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    if (i > 0 && ascending[i].first == ascending[i - 1].first) continue;
    total += std::abs(ascending[i].first);
    ++distinct;
  }
  const double mean = total / distinct;
  const double tolerance = rounding * (mean < tiny_unit ? mean : std::max(mean, 1.0));
  double* tied = nullptr;
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    const double gap = ascending[i].first - ascending[i - 1].first;
    if (gap > tolerance || (gap == 0 && !tied)) continue;
    if (!tied) tied = response.edit(response.y);
    tied[response.rows[ascending[i].second]] = tied[response.rows[ascending[i - 1].second]];
  }
}

void check_times(CheckedResponse& response) {
  response.make_whole(response.event, 1, "the event must be 1, or 0 for a censored time");
  std::vector<std::pair<double, Index>> ascending;
  ascending.reserve(response.rows.size());
  for (const Index row : response.rows) ascending.emplace_back(response.y[row], ascending.size());
  std::sort(ascending.begin(), ascending.end());
  tie_times(response, ascending);
  std::vector<Index>& order = response.order;
  for (auto each = ascending.rbegin(); each != ascending.rend(); ++each)
    order.push_back(each->second);
  const auto key = [&](Index position) {
    const Index row = response.rows[position];
    return std::tuple(response.y[row], response.event[row], position);
  };
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    while (last != order.end() && std::get<0>(key(*last)) == std::get<0>(key(*first))) ++last;
    std::sort(first, last, [&](Index a, Index b) { return key(a) < key(b); });
  }
}

}  // namespace

extern const FamilyRules cox_rules{
    "cox",   check_times,           make_likelihood<Cox>, exponential_means,
    nullptr, /*has_classes=*/false, /*needs_event=*/true};

}  // namespace beamstep::detail

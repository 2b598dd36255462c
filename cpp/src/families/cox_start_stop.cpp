// Rows that are at risk on (start, stop], as in Andersen and Gill (1982).
//
// One running sum would have to subtract each row as it leaves, and a row of large risk would take
// the others' digits with it. Here nothing is subtracted. Number the event times, and cut each
// row's range of them at its roundest binary number, as an interval tree does. The pieces that end
// at one cut, from one side, are nested, so they form a chain with a running sum that only grows. A
// risk set is the sum of its time's taps: one prefix of each of the O(log times) chains that pass.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "families/cox.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class StartStop final : public PartialLikelihood {
 public:
  explicit StartStop(const Rows& rows) : PartialLikelihood(rows) {
    row_cost_ *= 3;
    link(cut_ranges(rows));
  }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, 0);
    const Layout at = layout();
    evaluation.extra.reshape(at.end);
    double* extra = evaluation.extra.column();
    double* eta = evaluation.residual.column();
    double* expected = evaluation.curvature.column();
    for (Index i = 0; i < length(); ++i) eta[i] = linear(i) + offset_(i);
    if (range_of(eta, length()).max_norm() < leeway) {
      weigh_unshifted(eta, expected, extra);
    } else {
      weigh_shifted(eta, extra);
    }
    const double loss = -dot(eta, event_weights_.column(), length());
    double* sums = extra + at.sums;
    sum_risk_sets<double>(
        extra, sums, [](int) { return 1.0; }, [&](int e, double total) { extra[e] = total; });
    evaluation.loss = loss + invert_sums(evaluation) - least_loss_;

    sum_hazards(evaluation, mean_weights_.column(), sums, expected);
    for (Index i = 0; i < length(); ++i) evaluation.residual(i) = event_weights_(i) - expected[i];
  }

  double gain(const Evaluation& at, const Matrix& change, double decrement) const override {
    const Range range = range_of(change.column(), length());
    if (range.highest - range.lowest < slight_fall) return DualBound::gain(at, change, decrement);
    const std::unique_ptr<Eigen::Array4d[]> sums(new Eigen::Array4d[links_.size()]);
    MomentGap gap;
    sum_risk_sets(
        at.extra.column(), sums.get(), [&](int row) { return MomentGap::powers(change(row)); },
        [&](int e, const Eigen::Array4d& total) {
          gap.add(total * at.extra(e), mean_weights_(e), range.lowest);
        });
    return gap.bound();
  }

  bool separates(const Matrix& linear) const override {
    const auto each_event_tops = [&](const auto& value_at) {
      for (std::size_t t = 0; t < times_.size(); ++t) {
        const double own = linear(times_[t].first_row);
        for (Index tap = first_taps_[t] + 1; tap < first_taps_[t + 1]; ++tap) {
          if (!(own > value_at(taps_[tap]) + least_margin)) return false;
        }
      }
      return true;
    };
    // One rival from each chain nearly always settles it, with no pass over the rows.
    if (gone_.size() > times_.size() ||
        !each_event_tops([&](Index k) { return linear(links_[k]); }))
      return false;
    std::vector<double> tops(links_.size());
    write_tops(linear.column(), tops.data());
    return each_event_tops([&](Index k) { return tops[k]; });
  }

 private:
  /// A row is at risk from time `entry` to time `end`. In a piece that runs backwards both are
  /// complemented, so that entry <= end in either case.
  struct Piece {
    int end;
    int entry;
    int row;
  };

  /// Where each vector begins in Evaluation::extra, after the events' reciprocals.
  struct Layout {
    Index risk;    ///< by link, as are the next two
    Index decay;   ///< rescales the running sum before the link joins it
    Index sums;    ///< scratch
    Index factor;  ///< by tap: from its chain's scale to its time's
    Index shift;   ///< by time
    Index end;
  };

  Index link_count() const { return static_cast<Index>(links_.size()); }
  Layout layout() const {
    const Index risk = padded(event_count());
    const Index factor = risk + 3 * link_count();
    const Index shift = factor + first_taps_.back();
    return {risk,  risk + link_count(),     risk + 2 * link_count(), factor,
            shift, shift + count_of(times_)};
  }

  // Also finds the blocks. An event's own time is left out of its range, for Efron's rule.
  std::vector<Piece> cut_ranges(const Rows& rows) {
    std::vector<double> values;
    values.reserve(times_.size());
    for (const EventTime& time : times_) values.push_back(response_(time.first_row));
    std::vector<Piece> ranges;
    std::vector<Block> blocks;
    std::vector<int> block_ends;  // the last time of each
    Matrix at_risk(rows_, 1);
    const int count = count_of(times_);
    for (int row = 0, next = 0, beyond = 0; row < rows_; ++row) {
      while (next < count && times_[next].last_row <= row) ++next;
      while (beyond < count && share_stratum(rows, row, times_[beyond].first_row)) ++beyond;
      const double start = rows.response().start[rows.row(row)];
      const auto too_early = std::partition_point(values.begin() + next, values.begin() + beyond,
                                                  [&](double time) { return time > start; });
      const int last = static_cast<int>(too_early - values.begin()) - 1;
      if (last < next) continue;
      if (blocks.empty() || next > block_ends.back()) {
        blocks.push_back({row, row});
        block_ends.push_back(last);
      }
      blocks.back().last = row + 1;
      block_ends.back() = std::max(block_ends.back(), last);
      at_risk(row) = weights_(row);
      const int first = row < times_[next].first_row ? next : next + 1;
      if (first <= last) ranges.push_back({last, first, row});
    }
    centre_within(std::move(blocks), std::move(at_risk));

    std::vector<Piece> pieces;
    pieces.reserve(2 * ranges.size());
    auto block_end = block_ends.begin();
    for (const Piece& range : ranges) {
      while (*block_end < range.end) ++block_end;
      if (range.end == *block_end || range.end == range.entry) {
        pieces.push_back(range);
        continue;
      }
      const int bit = std::ilogb(range.entry ^ range.end);
      const int cut = range.end >> bit << bit;
      pieces.push_back({cut - 1, range.entry, range.row});
      pieces.push_back({~cut, ~range.end, range.row});
    }
    return pieces;
  }

  // The events of each time are a chain too, whose whole sum is that time's first tap.
  void link(std::vector<Piece> pieces) {
    std::sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) {
      return std::tie(a.end, a.entry, a.row) < std::tie(b.end, b.entry, b.row);
    });
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      links_.push_back(pieces[k].row);
      continues_.push_back(k > 0 && pieces[k].end == pieces[k - 1].end ? 1 : 0);
    }
    const auto for_each_tap = [&](const auto& visit) {
      for (std::size_t k = 0; k < pieces.size(); ++k) {
        const bool is_last = k + 1 == pieces.size() || continues_[k + 1] == 0;
        const int until = is_last ? pieces[k].end + 1 : pieces[k + 1].entry;
        for (int t = pieces[k].entry; t < until; ++t) visit(t < 0 ? ~t : t, k);
      }
    };
    std::vector<Index> next(times_.size(), 1);
    for_each_tap([&](int t, std::size_t) { ++next[t]; });
    first_taps_.assign(times_.size() + 1, 0);
    std::partial_sum(next.begin(), next.end(), first_taps_.begin() + 1);
    taps_.resize(first_taps_.back());
    for (std::size_t t = 0; t < times_.size(); ++t) {
      for (Index row = times_[t].first_row; row < times_[t].last_row; ++row) {
        links_.push_back(static_cast<int>(row));
        continues_.push_back(row > times_[t].first_row ? 1 : 0);
      }
      taps_[first_taps_[t]] = static_cast<std::uint32_t>(links_.size() - 1);
      next[t] = first_taps_[t] + 1;
    }
    for_each_tap([&](int t, std::size_t k) { taps_[next[t]++] = static_cast<std::uint32_t>(k); });
  }

  // By link, the largest value so far in its chain.
  void write_tops(const double* values, double* tops) const {
    for (Index k = 0; k < link_count(); ++k) {
      tops[k] = continues_[k] == 0 ? values[links_[k]] : std::max(values[links_[k]], tops[k - 1]);
    }
  }

  void weigh_unshifted(const double* eta, double* scratch, double* extra) const {
    const Layout at = layout();
    for (Index i = 0; i < length(); i += lanes) {
      store(scratch + i, load(weights() + i) * clamped_exp(load(eta + i)));
    }
    for (Index k = 0; k < link_count(); ++k) extra[at.risk + k] = scratch[links_[k]];
    std::copy(continues_.begin(), continues_.end(), extra + at.decay);
    std::fill(extra + at.factor, extra + at.shift, 1.0);
    std::fill(extra + at.shift, extra + at.end, 0.0);
  }

  // Each sum is relative to its largest exp(eta). The events' eta lose their time's shift.
  void weigh_shifted(double* eta, double* extra) const {
    const Layout at = layout();
    double* tops = extra + at.sums;
    write_tops(eta, tops);
    const auto relative = [](double value, double top) {
      return value == top ? 1 : std::exp(std::max(value - top, -exp_limit));
    };
    for (Index k = 0; k < link_count(); ++k) {
      extra[at.risk + k] = weights_(links_[k]) * relative(eta[links_[k]], tops[k]);
      extra[at.decay + k] = continues_[k] == 0 ? 0 : relative(tops[k - 1], tops[k]);
    }
    for (int t = 0; t < count_of(times_); ++t) {
      double shift = -infinity;
      for (Index tap = first_taps_[t]; tap < first_taps_[t + 1]; ++tap) {
        shift = std::max(shift, tops[taps_[tap]]);
      }
      for (Index tap = first_taps_[t]; tap < first_taps_[t + 1]; ++tap) {
        extra[at.factor + tap] = relative(tops[taps_[tap]], shift);
      }
      for (Index row = times_[t].first_row; row < times_[t].last_row; ++row) eta[row] -= shift;
      extra[at.shift + t] = shift;
    }
  }

  void sum_hazards(const Evaluation& evaluation, const double* values, double* out) const override {
    std::vector<double> sums(links_.size());
    sum_hazards(evaluation, values, sums.data(), out);
  }

  void sum_hazards(const Evaluation& evaluation, const double* values, double* sums,
                   double* out) const {
    const Layout at = layout();
    const double* extra = evaluation.extra.column();
    const double* factor = extra + at.factor;
    std::fill_n(sums, links_.size(), 0.0);
    for (std::size_t t = 0; t < times_.size(); ++t) {
      double hazard = 0;
      double tied_hazard = 0;
      for (int e = times_[t].first_event; e < times_[t].last_event; ++e) {
        hazard += values[e] * extra[e];
        tied_hazard += values[e] * extra[e] * (1 - gone_[e]);
      }
      Index tap = first_taps_[t];
      sums[taps_[tap]] = tied_hazard * factor[tap];
      for (++tap; tap < first_taps_[t + 1]; ++tap) sums[taps_[tap]] += hazard * factor[tap];
    }
    std::fill_n(out, length(), 0.0);
    double running = 0;
    for (Index k = link_count() - 1; k >= 0; --k) {
      running += sums[k];
      out[links_[k]] += extra[at.risk + k] * running;
      running *= extra[at.decay + k];
    }
  }

  std::vector<double> shifts(const Matrix& /*linear*/, const Evaluation& at) const override {
    return {at.extra.column() + layout().shift, at.extra.column() + layout().end};
  }

  // Calls take(event, the sum over its risk set of risk times value(row)). `sums` has one a link.
  template <class Sum, class Value, class Take>
  void sum_risk_sets(const double* extra, Sum* sums, const Value& value, const Take& take) const {
    const Layout at = layout();
    const double* risk = extra + at.risk;
    const double* decay = extra + at.decay;
    const double* factor = extra + at.factor;
    Sum running = value(links_[0]) * 0.0;
    for (Index k = 0, count = link_count(); k < count; ++k) {
      sums[k] = running = running * decay[k] + value(links_[k]) * risk[k];
    }
    for (std::size_t t = 0; t < times_.size(); ++t) {
      Index tap = first_taps_[t];
      const Index last_tap = first_taps_[t + 1];
      const Sum tied = sums[taps_[tap]] * factor[tap];
      Sum others = tied * 0.0;
      for (++tap; tap < last_tap; ++tap) others += sums[taps_[tap]] * factor[tap];
      for (int e = times_[t].first_event; e < times_[t].last_event; ++e) {
        take(e, others + tied * (1 - gone_[e]));
      }
    }
  }

  void write_means(const Evaluation& evaluation, Columns columns, Matrix& means) const override {
    const double* extra = evaluation.extra.column();
    for_runs_of_columns(columns.size(), [&](auto width, int first) {
      constexpr int count = decltype(width)::value;
      using Row = Eigen::Array<double, count, 1>;
      const std::unique_ptr<Row[]> sums(new Row[links_.size()]);
      const double* const* own = &columns[first];
      const auto values = [own](int row) {
        Row result;
        for (int k = 0; k < count; ++k) result[k] = own[k][row];
        return result;
      };
      sum_risk_sets(extra, sums.get(), values, [&](int e, const Row& total) {
        for (int k = 0; k < count; ++k) means(e, first + k) = total[k] * extra[e];
      });
    });
  }

  std::vector<int> links_;               // the chains, end to end: each link's row
  std::vector<std::uint8_t> continues_;  // by link: 0 where a chain begins, and otherwise 1
  std::vector<std::uint32_t> taps_;      // time by time: the last link of a prefix
  std::vector<Index> first_taps_;        // by time, and then their count
};

}  // namespace

std::unique_ptr<PartialLikelihood> start_stop_likelihood(const Rows& rows) {
  return std::make_unique<StartStop>(rows);
}

}  // namespace beamstep::detail

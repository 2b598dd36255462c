// Proportional odds (McCullagh 1980): P(y <= k) = sigma(theta_k - eta). A row of class c has the
// loss
//
//     log(1 + e^(eta - theta_c)) + log(1 + e^(theta_(c-1) - eta)) - log(1 - e^(-Delta_c)),
//
// with Delta_c = theta_c - theta_(c-1): two logistic losses, and a barrier that keeps the
// thresholds in order. It is jointly convex (Pratt 1981). Each evaluation minimises over the
// thresholds, so Newton's method sees a convex loss in eta alone, with the Hessian
//
//     diag(h) - C T^-1 C',
//
// where T is the thresholds' own, tridiagonal, and C ties each row to its two thresholds.
// Rows come sorted by class. A draw that lacks a class is fitted without it, which is the limit.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "families/dual_bound.hpp"
#include "families/family.hpp"
#include "families/logistic.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

class Ordinal final : public Likelihood, DualBound, Thresholds {
 public:
  explicit Ordinal(const Rows& rows) : Likelihood(rows, rows.size()) {
    for (Index i = 0; i < rows_; ++i) {
      if (i == 0 || rows.response().y[rows.row(i)] != rows.response().y[rows.row(i - 1)]) {
        starts_.push_back(i);
        totals_.push_back(0);
      }
      response_(i) = count();
      totals_.back() += weights_(i);
    }
    if (count() < 1) throw StartFailure("y has only one class");
    std::fill(response_.column() + rows_, response_.column() + length(), count());
    starts_.push_back(length());
    for (auto cut = totals_.begin() + 1; cut != totals_.end(); ++cut) {
      logits_.push_back(std::log(std::accumulate(totals_.begin(), cut, 0.0) /
                                 std::accumulate(cut, totals_.end(), 0.0)));
    }
    has_intercept_ = false;
    dimensions_.extra_parameters = count() - 1;
    row_cost_ = 60;
    bound_ = this;
    thresholds_ = this;
  }

  std::vector<double> starting_intercepts() const override { return {}; }

  void evaluate(const Matrix& linear, Evaluation& evaluation) const override {
    shape(evaluation, extra_columns);
    Matrix& extra = evaluation.extra;
    double* eta = evaluation.residual.column();
    for (Index i = 0; i < length(); i += lanes) {
      store(eta + i, load(linear.column() + i) + load(offset_.column() + i));
    }
    double* theta = extra.column(threshold_column);
    guess_thresholds(eta, theta);
    std::vector<double> anchors;
    std::vector<double> step(count());
    double excess = 0;
    for (int steps_left = 200;; --steps_left) {
      const auto is_near = [](double a, double b) { return std::abs(a - b) < farthest_shift; };
      if (anchors.empty() || !std::equal(anchors.begin(), anchors.end(), theta, is_near)) {
        anchors.assign(theta, theta + count());
        excess = write_odds(eta, extra);
      }
      if (steps_left == 0) break;
      sweep<false>(anchors, evaluation, step);
      solve(extra, step.data());
      if (take_step(extra, step)) steps_left = 1;
    }
    evaluation.loss = excess + sweep<true>(anchors, evaluation, step);
  }

  void add_information(const Evaluation& evaluation, int pair, Columns left, Columns right,
                       Products out, const Monitor& monitor) const override {
    Likelihood::add_information(evaluation, pair, left, right, out, monitor);
    const std::vector<double> own = couplings(evaluation.extra, left);
    std::vector<double> moves = out.symmetric ? own : couplings(evaluation.extra, right);
    for (Index j = 0; j < right.size(); ++j) {
      double* move = &moves[j * count()];
      solve(evaluation.extra, move);
      for (Index i = out.symmetric ? j : 0; i < left.size(); ++i) {
        out.values[i * out.stride + j] -=
            std::inner_product(move, move + count(), &own[i * count()], 0.0);
      }
    }
  }

  double gross_information(const Evaluation& evaluation, const double* column) const override {
    return weighted_square(evaluation, column);
  }

  // The thresholds follow the change, as in gain().
  void differentiate(const Evaluation& at, const double* direction, double* scores,
                     double* informed) const override {
    const std::vector<double> moves = shifts(at, direction);
    write_scores(at, moves.data(), scores);
    std::fill_n(informed, length(), 0.0);
    for (Index i = 0; i < rows_; ++i) {
      const auto [lower, upper] = around(static_cast<int>(response_(i)), moves.data());
      scores[i] += at.residual(i) * direction[i];
      informed[i] = at.extra(i, upper_curvature_column) * (direction[i] - upper) +
                    at.extra(i, lower_curvature_column) * (direction[i] - lower);
    }
  }

  bool separates(const Matrix& linear) const override {
    double below = -infinity;
    for (int c = 0; c <= count(); ++c) {
      double top = -infinity;
      for (Index i = starts_[c]; i < std::min(starts_[c + 1], rows_); ++i) {
        if (!(linear(i) > below + least_margin)) return false;
        top = std::max(top, linear(i));
      }
      below = top;
    }
    return true;
  }

  // A threshold moves by a weighted mean of the rows' changes, so no difference moves by more than
  // twice the largest. The barrier's curvature q (1 + q) falls by at most the share 2 (1 + q) of
  // that.
  double fall_within(const Evaluation& at, double largest_change) const override {
    const double* q = at.extra.column(barrier_column);
    return 4 * (1 + *std::max_element(q, q + count())) * largest_change;
  }

  // The gap of the problem in eta and theta together, whose step moves theta by T^-1 C' change.
  double gain(const Evaluation& at, const Matrix& change, double /*decrement*/) const override {
    const Matrix& extra = at.extra;
    const double* d = change.column();
    const std::vector<double> moves = shifts(at, d);
    LogisticGap rows;
    double barriers = 0;
    for (int c = 0; c <= count(); ++c) {
      const Neighbours move = around(c, moves.data());
      for_class(c, [&](Index i, Mask own) {
        rows.add(select(own, load(extra.column(upper_curvature_column) + i), 0.0),
                 load(extra.column(above_column) + i), load(d + i) - move.upper);
        rows.add(select(own, load(extra.column(lower_curvature_column) + i), 0.0),
                 load(extra.column(below_column) + i), Packet(move.lower) - load(d + i));
      });
      // The barrier's slope q is the mean of a geometric law, and moves by the share u.
      const double q = extra(c, barrier_column);
      if (q == 0) continue;
      const double u = (1 + q) * (move.lower - move.upper);
      if (!(u > -1)) return infinity;
      const auto h = [](double share) { return (1 + share) * std::log1p(share) - share; };
      barriers += totals_[c] * (q * h(u) - (1 + q) * h(q * (move.lower - move.upper)));
    }
    return rows.total() + barriers;
  }

  int count() const override { return count_of(totals_) - 1; }
  std::vector<double> values(const Evaluation& at) const override {
    return {at.extra.column(threshold_column), at.extra.column(threshold_column) + count()};
  }
  std::vector<double> shifts(const Evaluation& at, const double* change) const override {
    std::vector<double> moves = couplings(at.extra, {&change, 1});
    solve(at.extra, moves.data());
    return moves;
  }
  void write_scores(const Evaluation& at, const double* moves, double* scores) const override {
    std::fill_n(scores, length(), 0.0);
    for (Index i = 0; i < rows_; ++i) {
      const auto c = static_cast<int>(response_(i));
      const auto [lower, upper] = around(c, moves);
      const double q = at.extra(c, barrier_column);
      scores[i] = weights_(i) * ((at.extra(i, above_column) + q) * upper -
                                 (at.extra(i, below_column) + q) * lower);
    }
  }
  Matrix covariance(const Evaluation& at) const override {
    Matrix inverse(count(), count());
    for (int k = 0; k < count(); ++k) {
      inverse(k, k) = 1;
      solve(at.extra, inverse.column(k));
    }
    return inverse;
  }

 private:
  enum Extra : std::uint8_t {
    above_column,  // by row: the odds of a higher class, and in the end its probability
    below_column,  // the same of a lower class
    upper_curvature_column,
    lower_curvature_column,
    threshold_column,
    barrier_column,   // by class: q = 1 / (e^Delta - 1), and 0 at both ends
    coupling_column,  // by class: the barrier's curvature, which is minus T's off-diagonal
    pivot_column,     // by threshold: the reciprocal of D, in T = L D L'
    extra_columns
  };

  // Odds are taken once, at the anchors, and rescaled as the thresholds move. Beyond the largest
  // log odds the loss is linear, even after the farthest shift.
  static constexpr double largest_log_odds = 150;
  static constexpr double farthest_shift = 30;

  /// What a value for each threshold has on either side of a class.
  struct Neighbours {
    double lower;
    double upper;
  };
  Neighbours around(int c, const double* values) const {
    return {c > 0 ? values[c - 1] : 0, c < count() ? values[c] : 0};
  }

  /// Visits the packets that hold rows of one class. The padding is in the last.
  template <class Visit>
  BEAMSTEP_INLINE void for_class(int c, const Visit& visit) const {
    const double* classes = response_.column();
    for (Index i = starts_[c] / lanes * lanes, end = starts_[c + 1]; i < end; i += lanes) {
      visit(i, abs(load(classes + i) - c) < 0.5);
    }
  }
  static BEAMSTEP_INLINE void store_where(Mask own, double* to, Packet values) {
    store(to, select(own, values, load(to)));
  }

  // Quantiles of eta plus logistic noise: from two moments, or where eta swamps the noise, its own.
  void guess_thresholds(const double* eta, double* theta) const {
    const double mean = dot(eta, weights(), length()) / total_weight_;
    Packet squares = 0.0;
    for (Index i = 0; i < length(); i += lanes) {
      const Packet centred = load(eta + i) - mean;
      squares = multiply_add(load(weights() + i) * centred, centred, squares);
    }
    const double variance = sum(squares) / total_weight_;
    constexpr double attenuation = 0.346;  // Zeger, Liang and Albert (1988)
    constexpr double swamping_variance = 50;
    if (variance < swamping_variance || !std::isfinite(variance)) {
      const double stretch = std::sqrt(1 + attenuation * variance);
      for (int k = 0; k < count(); ++k) theta[k] = mean + stretch * logits_[k];
      return;
    }
    std::vector<std::pair<double, double>> ascending(rows_);
    for (Index i = 0; i < rows_; ++i) ascending[i] = {eta[i], weights_(i)};
    std::sort(ascending.begin(), ascending.end());
    Index next = 1;
    double owed = -ascending[0].second;
    for (int k = 0; k < count(); ++k) {
      owed += totals_[k];
      while (next + 1 < rows_ && owed > ascending[next].second / 2)
        owed -= ascending[next++].second;
      theta[k] = (ascending[next - 1].first + ascending[next].first) / 2 + logits_[k];
    }
  }

  // Returns the loss that lies beyond the largest odds.
  double write_odds(const double* eta, Matrix& extra) const {
    const double* theta = extra.column(threshold_column);
    Packet excess = 0.0;
    const auto write = [&](int c, double* odds, double threshold, double sign) {
      for_class(c, [&](Index i, Mask own) {
        const Packet log_odds = (load(eta + i) - threshold) * sign;
        const Packet held = min(log_odds, largest_log_odds);
        excess = excess + select(own, load(weights() + i) * (log_odds - held), 0.0);
        store_where(own, odds + i, bounded_exp(max(held, -largest_log_odds)));
      });
    };
    const auto clear = [&](int c, double* odds) {
      std::fill(odds + starts_[c], odds + starts_[c + 1], 0.0);
    };
    for (int k = 0; k < count(); ++k) {
      write(k, extra.column(above_column), theta[k], 1);
      write(k + 1, extra.column(below_column), theta[k], -1);
    }
    clear(0, extra.column(below_column));
    clear(count(), extra.column(above_column));
    return sum(excess);
  }

  // Factors T, and writes minus the gradient by the thresholds. The last sweep also fills in the
  // rows' derivatives, and returns the loss.
  template <bool IsLast>
  double sweep(const std::vector<double>& anchors, Evaluation& evaluation,
               std::vector<double>& gradient) const {
    Matrix& extra = evaluation.extra;
    const double* theta = extra.column(threshold_column);
    double* above = extra.column(above_column);
    double* below = extra.column(below_column);
    Packet losses = 0.0;
    double barriers = 0;
    double lower_scale = 0;
    double push = 0;   // upwards, on the threshold below this class
    double inner = 0;  // its pivot, so far
    for (int c = 0; c <= count(); ++c) {
      const double upper_scale = c < count() ? std::exp(anchors[c] - theta[c]) : 0;
      Packet ups = 0.0, downs = 0.0, upper_curvatures = 0.0, lower_curvatures = 0.0;
      for_class(c, [&](Index i, Mask own) {
        const Packet w = select(own, load(weights() + i), 0.0);
        const Packet a = load(above + i) * upper_scale;
        const Packet b = load(below + i) * lower_scale;
        const Packet product = (a + 1.0) * (b + 1.0);
        const Packet reciprocal = Packet(1.0) / product;
        const Packet not_above = (b + 1.0) * reciprocal;
        const Packet not_below = (a + 1.0) * reciprocal;
        const Packet up = w * a * not_above;
        const Packet down = w * b * not_below;
        ups = ups + up;
        downs = downs + down;
        upper_curvatures = multiply_add(up, not_above, upper_curvatures);
        lower_curvatures = multiply_add(down, not_below, lower_curvatures);
        if constexpr (IsLast) {
          losses = multiply_add(w, log_ratio(product, multiply_add(a, b, a + b)), losses);
          store_where(own, above + i, a * not_above);
          store_where(own, below + i, b * not_below);
          store_where(own, extra.column(upper_curvature_column) + i, up * not_above);
          store_where(own, extra.column(lower_curvature_column) + i, down * not_below);
          store_where(own, evaluation.residual.column() + i, down - up);
          store_where(own, evaluation.curvature.column() + i, up * not_above + down * not_below);
        }
      });
      const bool is_middle = c > 0 && c < count();
      const double q = is_middle ? 1 / std::expm1(std::min(theta[c] - theta[c - 1], exp_limit)) : 0;
      const double coupling = totals_[c] * q * (1 + q);
      extra(c, barrier_column) = q;
      extra(c, coupling_column) = coupling;
      if (IsLast) barriers += totals_[c] * std::log1p(q);
      const Eigen::Array4d sums = sums_of(ups, downs, upper_curvatures, lower_curvatures);
      if (c > 0) {
        // Where the loss is flat, a gradient that is mere rounding would ask for a huge step.
        const double pull = sums[1] + totals_[c] * q;
        gradient[c - 1] = std::abs(push - pull) > 1e-14 * push ? push - pull : 0;
        inner += sums[3];
        extra(c - 1, pivot_column) = 1 / (inner + coupling);
        inner *= coupling * extra(c - 1, pivot_column);
      }
      inner += sums[2];
      push = sums[0] + totals_[c] * q;
      lower_scale = 1 / upper_scale;
    }
    return sum(losses) + barriers;
  }

  // A step of log(1 + m) / m lowers a logistic loss whose arguments would change by up to m (Bach
  // 2010), and one of 1 / (1 + s) a barrier that would lose the share s of its width. Returns
  // whether the step was so short that the next would be rounding.
  bool take_step(Matrix& extra, const std::vector<double>& step) const {
    constexpr double full_step = 0.3;
    constexpr double last_step = 3e-7;
    double* theta = extra.column(threshold_column);
    double longest = std::abs(step[0]);
    double narrowing = 0;
    double relative = 0;
    for (int k = 1; k < count(); ++k) {
      const double change = step[k - 1] - step[k];
      longest = std::max({longest, std::abs(step[k]), std::abs(change)});
      narrowing = std::max(narrowing, change / (theta[k] - theta[k - 1]));
      relative = std::max(relative, std::abs(change) * extra(k, barrier_column));
    }
    double length = longest < full_step ? 1 : std::log1p(longest) / longest;
    if (narrowing > full_step) length = std::min(length, 1 / (1 + narrowing));
    for (int k = 0; k < count(); ++k) theta[k] += length * step[k];
    return !(longest + relative > last_step);
  }

  // values <- T^-1 values
  void solve(const Matrix& extra, double* values) const {
    const double* coupling = extra.column(coupling_column);
    const double* pivots = extra.column(pivot_column);
    for (int k = 1; k < count(); ++k) values[k] += coupling[k] * pivots[k - 1] * values[k - 1];
    double next = 0;
    for (int k = count() - 1; k >= 0; --k) {
      next = values[k] = (values[k] + coupling[k + 1] * next) * pivots[k];
    }
  }

  // C' columns, one column after another.
  std::vector<double> couplings(const Matrix& extra, Columns columns) const {
    std::vector<double> result(static_cast<std::size_t>(columns.size()) * count());
    const double* upper = extra.column(upper_curvature_column);
    const double* lower = extra.column(lower_curvature_column);
    double* out = result.data();
    for (const double* column : columns) {
      Packet carried = 0.0;
      for (int c = 0; c <= count(); ++c) {
        Packet ups = 0.0;
        for_class(c, [&](Index i, Mask own) {
          const Packet x = select(own, load(column + i), 0.0);
          ups = multiply_add(x, load(upper + i), ups);
          carried = multiply_add(x, load(lower + i), carried);
        });
        if (c > 0) *out++ = sum(carried);
        carried = ups;
      }
    }
    return result;
  }

  std::vector<Index> starts_;   // each class's first row, and then the padded length
  std::vector<double> totals_;  // each class's weight
  std::vector<double> logits_;  // the thresholds of a constant eta
};

void check_grades(CheckedResponse& response) {
  std::vector<Index> next = response.make_classes();
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  response.order.resize(response.rows.size());
  Index position = 0;
  for (const Index row : response.rows) {
    response.order[next[static_cast<int>(response.y[row])]++] = position++;
  }
}

// Linear predictor k is the log odds of y > k. No probability is taken as a difference.
std::vector<double> grade_means(VectorView linear, int predictors) {
  std::vector<double> result;
  result.reserve(linear.size / predictors * (predictors + 1));
  for (Index first = 0; first < linear.size; first += predictors) {
    double reached = 1;
    for (const double* eta = linear.values + first; eta < linear.values + first + predictors;
         ++eta) {
      const double width = eta == linear.values + first ? 1 : -std::expm1(eta[0] - eta[-1]);
      result.push_back(reached * std::max(width, 0.0) / (1 + std::exp(*eta)));
      reached = 1 / (1 + std::exp(-*eta));
    }
    result.push_back(reached);
  }
  return result;
}

}  // namespace

extern const FamilyRules ordinal_rules{"ordinal",
                                       check_grades,
                                       make_likelihood<Ordinal>,
                                       grade_means,
                                       label_deviance,
                                       /*has_classes=*/true,
                                       /*needs_event=*/false,
                                       /*estimates_scale=*/false,
                                       /*may_be_overdispersed=*/false,
                                       /*shares_slopes=*/true};

}  // namespace beamstep::detail

#include "scorers/irls/screen.hpp"

#include "linear/simd.hpp"

namespace beamstep::detail {

void Metric::choose(const Likelihood& likelihood, Newton& newton, const Evaluation& at,
                    const Equations& own) {
  evaluation = &at;
  equations = &own;
  if (!likelihood.bound() || !likelihood.bound()->reweight(at, shares)) return;
  reweighted.residual.assign(at.residual);
  reweighted.curvature.reshape(likelihood.rows());
  for (Index i = 0; i < likelihood.length(); ++i)
    reweighted.curvature(i) = at.curvature(i) * shares(i);
  newton.linearise(design, reweighted, reweighted_equations);
  equations = &reweighted_equations;
}

// With b the child's column regressed on the parent's and s what remains of its square, the new
// coefficient moves by t = (g - c'h) / s and the others by h - b t, h being the parent's own step.
void Screen::solve(const Likelihood& likelihood, const Metric& metric, Columns columns,
                   Span<double> max_norms, const Monitor& monitor) {
  const Equations& parent = *metric.equations;
  const Evaluation& evaluation = metric.weighting();
  const int known = metric.design.size();
  const int count = columns.size();
  const Index length = padded(count);
  steps_.assign_zero(count, known + 1);
  pivot_ratio_.assign_zero(count);
  gross_.assign_zero(count);
  largest_change_.assign_zero(count);
  decrement_.reshape(count);
  double* own = steps_.column(known);
  const double* residual = evaluation.residual.column();
  likelihood.add_information(evaluation, 0, metric.design, columns,
                             {steps_.column(), steps_.stride()}, monitor);
  add_products(columns, {&residual, 1}, likelihood.length(), nullptr, {own, 1});
  for (int child = 0; child < count; ++child) {
    const Columns column = columns.part(child, 1);
    likelihood.add_information(evaluation, 0, column, column, {&pivot_ratio_(child), 1, true},
                               monitor);
    gross_(child) = likelihood.gross_information(evaluation, columns[child]);
    largest_change_(child) = max_norms[child];
  }

  factors_.resize(known);
  for (int a = 0; a < known; ++a)
    factors_[a] = parent.upper(a, a) == 0 ? 0 : 1 / parent.upper(a, a);
  for (Index child = 0; child < length; child += lanes) {
    const auto at = [&](int a) { return steps_.column(a) + child; };
    const Packet square = load(pivot_ratio_.column() + child);
    Packet remainder = square;
    Packet gradient = load(own + child);
    for (int a = 0; a < known; ++a) {
      Packet value = load(at(a));
      gradient = gradient - value * parent.step[a];
      for (int b = 0; b < a; ++b) value = value - load(at(b)) * parent.upper(b, a);
      value = value * factors_[a];
      store(at(a), value);
      remainder = remainder - value * value;
    }
    const Mask positive = (remainder > 0.0) & (square > 0.0);
    const Packet step = select(positive, gradient / remainder, 0.0);
    store(own + child, step);
    const Packet pivot_ratio = remainder / max(square, load(gross_.column() + child));
    store(pivot_ratio_.column() + child,
          select(positive, min(pivot_ratio, parent.pivot_ratio), 0.0));
    store(decrement_.column() + child, multiply_add(step, gradient, parent.decrement));
    for (int a = known - 1; a >= 0; --a) {
      Packet value = load(at(a));
      for (int b = known - 1; b > a; --b) value = value - load(at(b)) * parent.upper(a, b);
      store(at(a), value * factors_[a]);
    }
    Packet largest_change = abs(step) * load(largest_change_.column() + child);
    for (int a = 0; a < known; ++a) {
      const Packet moved = Packet(parent.step[a]) - load(at(a)) * step;
      store(at(a), moved);
      largest_change = multiply_add(abs(moved), metric.max_norms[a], largest_change);
    }
    store(largest_change_.column() + child, largest_change);
  }
}

double Screen::rough_gain(const Likelihood& likelihood, const Metric& metric, int child) const {
  return duality_gap(decrement_(child),
                     likelihood.bound()->fall_within(*metric.evaluation, largest_change_(child)));
}

double Screen::close_gain(const Likelihood& likelihood, const Metric& metric, int child,
                          const double* column) {
  pointers_.assign(metric.design.begin(), metric.design.end());
  pointers_.push_back(column);
  change_.reshape(likelihood.rows());
  double* change = change_.column();
  const Index length = likelihood.length();
  combine(nullptr, pointers_, &steps_(child), length, change, steps_.stride());
  const double* shares = metric.shares.column();
  for (Index i = 0; metric.is_reweighted() && i < length; i += lanes) {
    store(change + i, load(change + i) * load(shares + i));
  }
  return likelihood.bound()->gain(*metric.evaluation, change_, decrement_(child));
}

}  // namespace beamstep::detail

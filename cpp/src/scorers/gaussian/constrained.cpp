// The parts of the least-squares scorer that only constraints call for: leaps, and slopes.
#include <algorithm>
#include <cmath>

#include "scorers/gaussian/scorer.hpp"

namespace beamstep::detail {
namespace {

// Where no pivot has lost more than this factor, slopes are right to `slope_accuracy` of the
// largest.
constexpr double slope_growth = 1e5;
constexpr double slope_accuracy = 1e-8;

// An upper bound on the fall in RSS from adding two columns, or infinity if rounding may hide it.
double pair_gain(const Gram& gram, const CholeskyRows& chain, Residuals at, int response, int first,
                 int second) {
  if (at.is_explained(first) || at.is_explained(second)) return infinity;
  if (!(at.variance[first] * slope_growth > at.magnitude[first])) return infinity;
  double product = gram(first, second);
  for (const double* row : chain.rows) product -= row[first] * row[second];
  const double share = product / at.variance[first];
  const double variance = at.variance[second] - share * product;
  const double magnitude = at.magnitude[second] + share * share * at.magnitude[first];
  if (!(variance * slope_growth > magnitude)) return infinity;
  const double covariance = at.covariance[second] - share * at.covariance[first];
  const double gain = at.covariance[first] * at.covariance[first] / at.variance[first] +
                      covariance * covariance / variance;
  return gain + (gain * slope_growth + at.magnitude[response]) * 10 * rounding_margin;
}

}  // namespace

Child LeastSquaresScorer::leap(int worker, const Request& request, Span<int> columns) {
  Workspace& workspace = workspaces_[worker];
  const Residuals at = workspace.residuals;
  if (columns.size() == 2) {
    const double gain = pair_gain(gram_, workspace.chain, at, response_, columns[0], columns[1]);
    if (gain < at.variance[response_]) {
      Child child;
      child.rank = count_of(workspace.chain.rows) + 2;
      child.verdict = Verdict::bounded;
      child.score = likelihood_.minus_two_log_likelihood(at.variance[response_] - gain) +
                    request.penalty(child.rank);
      if (child.score > request.ceiling) return child;
    }
  }
  // A column that the others explain is not thereby explained by the parent, so none is marked.
  if (factor_block(columns, workspace)) {
    const Child child = score_factored(request.penalty, workspace);
    if (child.verdict != Verdict::bounded || child.score > request.ceiling) return child;
  }
  const Regression exact = regress(workspace.chain, columns);
  return score(exact.squares(), 0, exact.rank(), request.penalty(exact.rank()));
}

// Back-substitutes through the child's own rows of the Cholesky factor, and then its parent's.
bool LeastSquaresScorer::slopes(int worker, const Child& child, Span<int> columns, Slopes& out) {
  Workspace& workspace = workspaces_[worker];
  const Residuals at = workspace.residuals;
  const CholeskyRows& chain = workspace.chain;
  const int held = count_of(chain.rows) - 1;
  if (child.perfect || !(at.magnitude[response_] < infinity)) return false;
  out.columns.assign(chain.pivots.begin() + 1, chain.pivots.end());
  append(out.columns, columns);
  out.values.resize(out.columns.size());
  double* values = out.values.data();
  if (columns.size() == 1) {
    const int j = columns[0];
    if (at.is_explained(j) || !(at.variance[j] * slope_growth > at.magnitude[j])) return false;
    values[held] = at.covariance[j] / at.variance[j];
  } else {
    const int width = columns.size();
    if (!factor_block(columns, workspace) || count_of(workspace.entering) < width) return false;
    if (*std::max_element(workspace.errors.begin(), workspace.errors.end() - 1) > slope_growth) {
      return false;
    }
    std::copy_n(workspace.block.column(width), width, values + held);
    solve(workspace.block, width, values + held);
  }
  for (int a = held - 1; a >= 0; --a) {
    const double* row = chain.rows[a + 1];
    const double pivot = row[out.columns[a]];
    if (!(pivot * pivot * slope_growth > gram_.diagonal()[out.columns[a]])) return false;
    double rest = row[response_];
    for (int b = a + 1; b < count_of(out.columns); ++b) rest -= row[out.columns[b]] * values[b];
    values[a] = rest / pivot;
  }
  out.accuracy = slope_accuracy;
  for (const double value : out.values) {
    out.accuracy = std::max(out.accuracy, slope_accuracy * std::abs(value));
  }
  return true;
}

}  // namespace beamstep::detail

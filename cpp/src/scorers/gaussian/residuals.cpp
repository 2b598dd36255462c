#include "scorers/gaussian/residuals.hpp"

#include <cmath>

#include "linear/products.hpp"
#include "linear/simd.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {

void start_residuals(const Gram& gram, int response, const Residuals& out) {
  for (Index j = 0; j < gram.length(); ++j) {
    out.variance[j] = gram.diagonal()[j];
    out.covariance[j] = gram.column(response)[j];
    out.magnitude[j] = out.variance[j] > 0 ? out.variance[j] : -infinity;
  }
}

void eliminate(const Gram& gram, int pivot, int response, const Residuals& before,
               const Residuals& after, double* row, CholeskyRows& chain) {
  const Index length = gram.length();
  const double variance = before.variance[pivot];
  const bool lost = !(variance > suspect_variance * std::abs(before.magnitude[pivot]));
  const double reciprocal = lost ? 0 : 1 / variance;
  const Packet scale = std::sqrt(reciprocal);
  const Packet response_entry = Packet(before.covariance[pivot]) * scale;
  const Packet growth = lost ? 0 : before.magnitude[pivot] * reciprocal;

  chain.factors.resize(chain.rows.size());
  for (std::size_t a = 0; a < chain.rows.size(); ++a) chain.factors[a] = -chain.rows[a][pivot];
  combine(gram.column(pivot), chain.rows, chain.factors.data(), length, row);
  row[response] = before.covariance[pivot];  // which renew_response() may have made more accurate
  const Residuals from = before;
  const Residuals to = after;
  for (Index j = 0; j < length; j += lanes) {
    const Packet entry = load(row + j) * scale;
    const Packet square = entry * entry;
    store(row + j, entry);
    store(to.variance + j, load(from.variance + j) - square);
    store(to.covariance + j, load(from.covariance + j) - entry * response_entry);
    store(to.magnitude + j, multiply_add(square, growth, load(from.magnitude + j)));
  }
  after.mark_explained(pivot);
  // Without this pivot the arrays say nothing of the model, nor of its descendants. An unbounded
  // error sends all of their children to the orthogonal factorisation.
  if (lost) after.magnitude[response] = infinity;
  chain.rows.push_back(row);
  chain.pivots.push_back(pivot);
}

void renew_response(const Sample& rows, const Regression& regression, const Residuals& residuals,
                    const Monitor& monitor) {
  const Problem& problem = rows.problem();
  const int response = problem.response_column();
  const int rank = regression.rank();
  const Index length = padded(rows.size());
  Matrix model;
  rows.pack(regression_columns(problem, regression.columns()), 0, rows.size(), model);
  const std::vector<const double*> pointers = model.pointers();
  const Columns design = Columns(pointers).part(0, rank);
  const Columns residual = Columns(pointers).part(rank, 1);
  // The second projection removes the rounding error of the first, which the residual may not
  // outweigh.
  std::vector<double> step = regression.solution();
  for (int round = 0; round < 2; ++round) {
    for (double& value : step) value = -value;
    combine(residual[0], design, step.data(), length, model.column(rank));
    std::fill(step.begin(), step.end(), 0.0);
    add_products(design, residual, length, nullptr, {step.data(), 1});
    solve_transposed(regression.factor(), rank, step.data());
    solve(regression.factor(), rank, step.data());
  }
  constexpr int panel = 48;
  Matrix block;
  std::fill_n(residuals.covariance, response, 0.0);
  for (int first = 0; first < response; first += panel) {
    if (length * panel > work_between_checks) monitor.check();
    rows.pack(sequence(first, std::min(response, first + panel)), 0, rows.size(), block);
    add_products(block.pointers(), residual, length, nullptr, {residuals.covariance + first, 1});
  }
  // The residual errs by a few roundings of y's norm, so its square by that times its own norm.
  const double squares = residuals.variance[response] = regression.squares();
  double norm = 0;
  const std::vector<double> solution = regression.solution();
  for (int j = 0; j < rank; ++j) {
    norm += solution[j] * solution[j] * dot(design[j], design[j], length);
  }
  residuals.magnitude[response] = 30 * squares + 0.03 * std::sqrt(squares * norm);
}

// If each of width + 1 runs of columns has one that gains so much, none that gains less can
// survive.
SureGains bound_gains(const Residuals& residuals, int response, const double* open, Index length,
                      double width, double* gains) {
  const Residuals at = residuals;
  const Packet response_magnitude = at.magnitude[response];
  const Index lines = length / line;
  const Index runs = static_cast<double>(lines) > 2 * width ? static_cast<Index>(width) + 1 : 1;
  SureGains sure{0, runs > 1 ? infinity : 0};
  for (Index run = 0, j = 0; run < runs; ++run) {
    Packet surest = 0.0;
    for (const Index last = runs > 1 ? lines * (run + 1) / runs * line : length; j < last;
         j += lanes) {
      const Packet variance = load(at.variance + j);
      const Packet covariance = load(at.covariance + j);
      const Packet magnitude = load(at.magnitude + j);
      const Mask available = (load(open + j) > 0.0) & (magnitude > 0.0);
      const Mask sound = variance > magnitude * suspect_variance;
      const Packet slope = covariance / variance;
      const Packet gain = slope * covariance;
      const Packet error =
          multiply_add(slope * slope, magnitude, response_magnitude) * rounding_margin;
      surest = max(surest, select(available & sound, gain - error, 0.0));
      store(gains + j, select(available, select(sound, gain + error, infinity), -1.0));
    }
    const double own = largest(surest);
    sure = {std::max(sure.best, own), std::min(sure.beyond_width, own)};
  }
  return sure;
}

}  // namespace beamstep::detail

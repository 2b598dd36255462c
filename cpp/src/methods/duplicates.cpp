// Columns that are equal up to shift and scale have the same direction in any projection that
// ignores constants. So sort by that direction, and check only neighbours in full.
#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "problem/factor.hpp"
#include "resampling/random.hpp"
#include "scorers/gaussian/regression.hpp"

namespace beamstep {
namespace {

using namespace detail;

constexpr int directions = 3;
constexpr std::size_t most_pairs = 1000;

// Column j of the result is columns[j]' U, for a fixed random U that is orthogonal to the
// intercept.
Matrix project(const Sample& sample, std::vector<int> columns) {
  constexpr Index block_rows = 256;
  constexpr int panel = 96;
  columns.push_back(sample.problem().intercept_column());
  Matrix result(directions + 1, count_of(columns));
  Matrix probes;
  Matrix block;
  Random random(0);
  for (Index first = 0; first < sample.size(); first += block_rows) {
    const Index rows = std::min(block_rows, sample.size() - first);
    probes.assign_zero(rows, directions + 1);
    sample.pack({&columns.back(), 1}, first, rows, Sample::Form::weighted, probes.column(), 0);
    for (int k = 1; k <= directions; ++k) {
      for (Index i = 0; i < rows; ++i) probes(i, k) = random.uniform() - 0.5;
    }
    for (int start = 0; start < count_of(columns); start += panel) {
      sample.pack(Span<int>(columns).part(start, panel), first, rows, block);
      add_products(block.pointers(), probes.pointers(), padded(rows), nullptr,
                   {result.column(start), result.stride()});
    }
  }
  const double* ones = result.column(count_of(columns) - 1);
  for (int j = 0; j < count_of(columns) - 1; ++j) {
    for (int k = 1; k <= directions; ++k) result(k, j) -= result(0, j) / ones[0] * ones[k];
  }
  return result;
}

struct Direction {
  double first;
  double second;
  int column;
};

constexpr double same_direction = 1e-6;  // well above the aliasing tolerance
constexpr double flat_share = 1e-12;     // of its level: a smaller spread is rounding

// Sorted by the first coordinate. Columns that are constant on these rows go to `flat`.
std::vector<Direction> directions_of(const Sample& sample, const std::vector<int>& columns,
                                     std::vector<int>& flat) {
  const Matrix projections = project(sample, columns);
  std::vector<Direction> sorted;
  for (int j = 0; j < count_of(columns); ++j) {
    const double* values = projections.column(j);
    const double square = values[1] * values[1] + values[2] * values[2] + values[3] * values[3];
    if (square > flat_share * flat_share * values[0] * values[0]) {
      sorted.push_back(
          {values[1] * values[2] / square, values[1] * values[3] / square, columns[j]});
    } else {
      flat.push_back(columns[j]);
    }
  }
  std::sort(sorted.begin(), sorted.end(),
            [](const Direction& a, const Direction& b) { return a.first < b.first; });
  return sorted;
}

// A few rows already tell most columns from all others.
std::vector<int> without_distinct(const Problem& problem, const std::vector<int>& columns) {
  constexpr std::size_t few = 64;
  const std::vector<Index>& all = problem.rows();
  if (all.size() < 4 * few) return columns;
  std::vector<Index> rows(few);
  for (std::size_t i = 0; i < few; ++i) rows[i] = all[i * all.size() / few];
  std::vector<int> kept;
  const std::vector<Direction> sorted = directions_of(Sample(problem, rows, {}), columns, kept);
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if ((i > 0 && sorted[i].first - sorted[i - 1].first < same_direction) ||
        (i + 1 < sorted.size() && sorted[i + 1].first - sorted[i].first < same_direction)) {
      kept.push_back(sorted[i].column);
    }
  }
  std::sort(kept.begin(), kept.end());
  return kept;
}

}  // namespace

std::vector<std::pair<int, int>> duplicate_terms(const Data& data, const Control& control) {
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  const Sample sample(problem);
  if (sample.distinct_rows() < 3) return {};
  std::vector<int> columns;
  for (const int term : problem.terms().candidates()) {
    const Span<int> own = problem.terms().columns_of(term);
    if (own.size() == 1) columns.push_back(own[0]);
  }
  columns = without_distinct(problem, columns);
  if (columns.size() < 2) return {};
  std::vector<int> constant;
  const std::vector<Direction> sorted = directions_of(sample, columns, constant);

  std::vector<std::pair<int, int>> result;
  std::vector<bool> taken(sorted.size());
  for (std::size_t i = 0; i < sorted.size() && result.size() < most_pairs; ++i) {
    std::vector<int> equal{sorted[i].column};
    for (std::size_t j = i + 1; !taken[i] && j < sorted.size() && equal.size() <= most_pairs &&
                                sorted[j].first - sorted[i].first < same_direction;
         ++j) {
      if (taken[j] || std::abs(sorted[j].second - sorted[i].second) >= same_direction) continue;
      const std::vector<int> pair{sorted[i].column, sorted[j].column};
      const Regression both(orthogonal_factor(sample, regression_columns(problem, pair), monitor),
                            pair, monitor);
      if (both.columns() != std::vector<int>{pair[0]}) continue;
      taken[j] = true;
      equal.push_back(pair[1]);
    }
    for (int& column : equal) column = problem.terms().term_of(column);
    std::sort(equal.begin(), equal.end());
    for (std::size_t j = 1; j < equal.size(); ++j) result.emplace_back(equal[0], equal[j]);
  }
  std::sort(result.begin(), result.end());
  return result;
}

}  // namespace beamstep

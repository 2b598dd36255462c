#include "scorers/gaussian/shared_products.hpp"

#include <algorithm>
#include <cstdint>

#include "linear/products.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail {
namespace {

// A pattern has two bits a draw. The few counts above 3 leave a remainder for that draw alone.
constexpr int pattern_bits = 2;
constexpr Index largest_shared_count = 3;
// With fewer columns, sorting the rows costs more than their products. With more, a search forms
// only the products that it needs, and the patterns' matrices leave the cache.
constexpr int least_shared_columns = 16;
constexpr int columns_a_step = 60;
constexpr int most_shared_columns = 1000;
// From here on a search passes over its rows at most steps.
constexpr int wide_columns = 400;

}  // namespace

// Each of the 4^draws patterns costs about as much as 80 rows.
int draws_that_share(const Problem& problem, int steps) {
  if (!problem.family().is_least_squares() || steps < 2 ||
      problem.columns() < least_shared_columns || problem.columns() > columns_a_step * steps ||
      problem.columns() > most_shared_columns) {
    return 1;
  }
  int draws = 1;
  while (draws < 6 && problem.rows().size() >= (std::size_t{300} << (pattern_bits * (draws + 1))))
    ++draws;
  return draws;
}

bool prefers_rows(const Problem& problem, int together) {
  return together > 1 || (problem.family().is_least_squares() && problem.columns() > wide_columns);
}

std::vector<Matrix> shared_products(const Problem& problem,
                                    const std::vector<std::vector<Index>>& counts,
                                    const Monitor& monitor) {
  const int draws = count_of(counts);
  const std::vector<Index>& rows = problem.rows();
  std::vector<std::uint16_t> patterns(rows.size());
  for (int draw = 0; draw < draws; ++draw) {
    const Index* own = counts[draw].data();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      patterns[i] += std::min(own[i], largest_shared_count) << (pattern_bits * draw);
    }
  }
  std::vector<std::vector<Index>> rows_of(std::size_t{1} << (pattern_bits * draws));
  for (std::size_t i = 0; i < rows.size(); ++i) rows_of[patterns[i]].push_back(rows[i]);

  const std::vector<int> all = sequence(0, problem.columns() + 2);
  std::vector<Matrix> totals(draws);
  for (int draw = 0; draw < draws; ++draw) {
    std::vector<Index> frequent;
    std::vector<Index> remainders;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (counts[draw][i] <= largest_shared_count) continue;
      frequent.push_back(rows[i]);
      remainders.push_back(counts[draw][i] - largest_shared_count);
    }
    cross_products(Sample(problem, std::move(frequent), std::move(remainders)), all, monitor,
                   totals[draw]);
  }
  Matrix products;
  for (int pattern = 1; pattern < count_of(rows_of); ++pattern) {
    if (rows_of[pattern].empty()) continue;
    cross_products(Sample(problem, std::move(rows_of[pattern]), {}), all, monitor, products);
    const double* values = products.column();
    for (int draw = 0; draw < draws; ++draw) {
      const auto times =
          static_cast<double>((pattern >> (pattern_bits * draw)) & largest_shared_count);
      double* total = totals[draw].column();
      if (times > 0) combine(total, {&values, 1}, &times, products.stride() * count_of(all), total);
    }
  }
  return totals;
}

}  // namespace beamstep::detail

#include "beamstep/summary.hpp"

#include <algorithm>

#include "linear/triangle.hpp"
#include "problem/factor.hpp"
#include "resampling/resampler.hpp"
#include "support/checks.hpp"

namespace beamstep {
namespace {

using namespace detail;

Summary reduce(const Sample& sample, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  require(problem.family().is_least_squares(),
          "only gaussian data can be summarised: other families need the rows in memory");
  require(
      problem.clusters().empty() && problem.response().weight_type != WeightType::sampling,
      "data with clusters or sampling weights cannot be summarised: they need the rows in memory");
  const std::vector<int> all = regression_columns(problem, sequence(0, problem.columns()));
  return summary_of(sample, triangular_factor(sample, all, monitor));
}

}  // namespace

Summary summarise(const Data& chunk, const Control& control) {
  const Monitor monitor(control);
  const Problem problem(chunk, monitor);
  return reduce(Sample(problem), monitor);
}

std::vector<Summary> summarise_draws(const Data& chunk, const DrawOptions& draws, Index first_row,
                                     Index total_rows, const Control& control) {
  const Monitor monitor(control);
  require(!chunk.summary, "draws need the rows");
  require(chunk.weight_type != WeightType::frequency,
          "draws from a frequency table need all of its rows at once");
  const Problem problem(chunk, monitor);
  const auto rows = static_cast<Index>(problem.rows().size());
  require(first_row >= 0 && total_rows >= rows && first_row <= total_rows - rows, "a chunk of ",
          rows, " rows from row ", first_row, " does not lie within ", total_rows, " rows");
  const Resampler resampler(draws, total_rows, nullptr);
  const int count = draw_count(draws);
  const double square = (problem.columns() + 2.0) * (problem.columns() + 2.0);
  monitor.require_memory(sizeof(double) * square * count, "use a smaller B or fewer columns");
  const int workers = monitor.workers_for(count, count * square * static_cast<double>(rows));
  const Monitor each = monitor.part(0, workers);
  std::vector<Summary> result(count);
  monitor.parallel_for(count, workers, [&](Index draw, int) {
    std::vector<Index> counts;
    resampler.count(static_cast<int>(draw), first_row, first_row + rows, counts);
    result[draw] = reduce(Sample(problem, counts), each);
    monitor.advance(1.0 / count);
  });
  return result;
}

Summary merge(const Summary& first, const Summary& second) {
  check_summary(first);
  check_summary(second);
  require(first.origin.size() == second.origin.size(), "the summaries differ in their columns");
  if (first.rows == 0) return second;
  const Index size = count_of(first.origin) + 1;
  Matrix upper(size, size);
  Matrix more(size, size);
  for (Index j = 0; j < size; ++j) {
    std::copy_n(&first.factor[j * size], j + 1, upper.column(j));
    std::copy_n(&second.factor[j * size], j + 1, more.column(j));
    // A new origin adds a multiple of the intercept's column, which has only this one entry.
    if (j > 0) more(0, j) += (second.origin[j - 1] - first.origin[j - 1]) * second.factor[0];
  }
  absorb_rows(upper, more, Monitor({}));
  Summary result{first.rows + second.rows,
                 first.distinct_rows + second.distinct_rows,
                 first.log_weight_sum + second.log_weight_sum,
                 first.origin,
                 {}};
  for (Index j = 0; j < size; ++j) append<double>(result.factor, {upper.column(j), size});
  return result;
}

}  // namespace beamstep

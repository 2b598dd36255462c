#include "problem/factor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/stripes.hpp"
#include "linear/triangle.hpp"
#include "problem/streaming.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {
namespace {

constexpr Index packed_rows = 320;   // packed at once: with up to 100 columns, half of an L2
constexpr int narrow_columns = 384;  // up to here, threads share rows; beyond, columns
constexpr int panel_columns = 96;
constexpr Index part_rows = 512;
constexpr int part_columns = 16 * streamed_columns;
constexpr double packing_cost = 12;  // of one value, in multiply-adds

double work_of(const Sample& sample, double left, double right) {
  return static_cast<double>(sample.size()) * right * (left + packing_cost);
}

// Reduces each stripe of rows, a packed block at a time, to a square matrix of its own.
template <class Reduce>
std::vector<Matrix> reduce_stripes(const Sample& sample, Span<int> columns, const Monitor& monitor,
                                   const Reduce& reduce) {
  const Index size = columns.size();
  const Index stripes =
      std::clamp<Index>(sample.size() / std::max(4 * packed_rows, 16 * size), 1, 32);
  const int workers =
      monitor.workers_for(stripes, work_of(sample, columns.size() / 2.0, columns.size()));
  std::vector<Matrix> results(stripes);
  std::vector<Matrix> blocks(workers);
  monitor.parallel_for(stripes, workers, [&](Index stripe, int worker) {
    results[stripe].assign_zero(size, size);
    const Index last = sample.size() * (stripe + 1) / stripes;
    for (Index first = sample.size() * stripe / stripes; first < last; first += packed_rows) {
      monitor.check();
      sample.pack(columns, first, std::min(packed_rows, last - first), blocks[worker]);
      reduce(results[stripe], blocks[worker]);
    }
  });
  return results;
}

// Packs the columns a slab of rows at a time, and hands each to `use`.
template <class Use>
void for_each_slab(const Sample& sample, Span<int> columns, Index slab_rows, int workers,
                   const Monitor& monitor, const Use& use) {
  const int panels = (columns.size() + panel_columns - 1) / panel_columns;
  Matrix slab;
  for (Index first = 0; first < sample.size(); first += slab_rows) {
    slab.reshape(std::min(slab_rows, sample.size() - first), columns.size());
    monitor.parallel_for(panels, workers, [&](Index panel, int) {
      sample.pack(columns.part(panel * panel_columns, panel_columns), first, slab.rows(),
                  Sample::Form::weighted, slab.column(panel * panel_columns), slab.stride());
    });
    use(slab);
  }
}

// The part of products_with_all() for some rows and the columns first, ..., last - 1.
void add_part(const Sample& sample, Span<int> left, Index first_row, Index last_row, int first,
              int last, const Monitor& monitor, Matrix& out, double* squares) {
  const int columns = std::max(0, std::min(last, sample.problem().columns()) - first);
  const int streamed = can_stream(sample) ? first + columns - columns % streamed_columns : first;
  const std::vector<int> packed = sequence(streamed, last);
  Matrix lefts;
  Matrix rights;
  for (Index row = first_row; row < last_row; row += part_rows) {
    monitor.check();
    const Index rows = std::min(part_rows, last_row - row);
    sample.pack(left, row, rows, lefts);
    for (int start = 0; start < count_of(packed); start += panel_columns / 2) {
      sample.pack(Span<int>(packed).part(start, panel_columns / 2), row, rows, rights);
      add_products(lefts.pointers(), rights.pointers(), padded(rows), nullptr,
                   {&out(packed[start]), out.stride()});
      for (Index j = 0; squares && j < rights.columns(); ++j) {
        squares[packed[start] + j] += dot(rights.column(j), rights.column(j), padded(rows));
      }
    }
    if (streamed == first) continue;
    sample.weigh_again(row, lefts);
    for (int start = first; start < streamed; start += part_columns) {
      add_streamed(sample, lefts, row, start, std::min(streamed, start + part_columns), out,
                   squares);
    }
  }
  for (Index l = 0; l < left.size(); ++l) {
    for (int j = first; j < streamed; ++j) out(j, l) *= sample.problem().scales()[j];
  }
}

// error_growth() adds errors that may cancel, and along a long chain of correlated columns it
// overstates them without limit. This is the true growth, at the price of inverting the factor.
double true_growth(const Matrix& upper, const std::vector<double>& diagonal,
                   const Monitor& monitor) {
  std::vector<double> column(diagonal.size());
  double worst = 0;
  for (int j = 0; j < count_of(diagonal); ++j) {
    if (j % 64 == 63) monitor.check();
    std::fill_n(column.begin(), j, 0.0);
    column[j] = 1;
    solve(upper, j + 1, column.data());
    double growth = 0;
    for (int i = 0; i <= j; ++i) growth += column[i] * column[i] * diagonal[i];
    if (!(growth <= worst)) worst = std::isnan(growth) ? infinity : growth;
  }
  return worst;
}

void require_square(Index size, const Monitor& monitor) {
  monitor.require_memory(3.0 * sizeof(double) * static_cast<double>(size * size),
                         "use fewer columns");
}

}  // namespace

void cross_products(const Sample& sample, Span<int> columns, const Monitor& monitor, Matrix& out) {
  const int size = columns.size();
  require_square(size, monitor);
  if (size <= narrow_columns) {
    std::vector<Matrix> sums =
        reduce_stripes(sample, columns, monitor, [](Matrix& sum, const Matrix& block) {
          const std::vector<const double*> pointers = block.pointers();
          add_products(pointers, pointers, padded(block.rows()), nullptr,
                       {sum.column(), sum.stride(), true});
        });
    out = total_of(std::move(sums));
  } else {
    out.assign_zero(size, size);
    const int workers = monitor.workers_for(size, work_of(sample, size / 2.0, size));
    const Index slab_rows = packed_rows * std::clamp(4096 / size, 1, 32);
    for_each_slab(sample, columns, slab_rows, workers, monitor, [&](const Matrix& slab) {
      const std::vector<const double*> all = slab.pointers();
      monitor.parallel_for((size + panel_columns - 1) / panel_columns, workers,
                           [&](Index panel, int) {
                             monitor.check();
                             const Index start = panel * panel_columns;
                             const Columns later = Columns(all).part(start, size);
                             add_products(later, later.part(0, panel_columns), padded(slab.rows()),
                                          nullptr, {&out(start, start), out.stride(), true});
                           });
    });
  }
  mirror_upper(out);
}

// Threads share panels of columns, and where those are few, stripes of rows with sums of their own.
void products_with_all(const Sample& sample, Span<int> left, const Monitor& monitor, Matrix& out,
                       double* squares) {
  const int size = sample.problem().columns() + 2;
  const int width = part_columns * std::clamp(size / (8 * part_columns), 1, 16);
  const Index panels = (size + width - 1) / width;
  const Index stripes =
      std::clamp<Index>(sample.size() / (4 * part_rows), 1, (15 + panels) / panels);
  std::vector<Matrix> sums(stripes);
  for (Matrix& sum : sums) sum.assign_zero(size, left.size() + (squares ? 1 : 0));
  const int workers = monitor.workers_for(panels * stripes, work_of(sample, left.size(), size));
  monitor.parallel_for(panels * stripes, workers, [&](Index task, int) {
    const Index stripe = task / panels;
    const int first = static_cast<int>(task % panels) * width;
    add_part(sample, left, sample.size() * stripe / stripes, sample.size() * (stripe + 1) / stripes,
             first, std::min(size, first + width), monitor, sums[stripe],
             squares ? sums[stripe].column(left.size()) : nullptr);
  });
  out = total_of(std::move(sums));
  for (int j = 0; squares && j < size; ++j) squares[j] += out(j, left.size());
}

Matrix orthogonal_factor(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  require_square(columns.size(), monitor);
  std::vector<Matrix> factors =
      reduce_stripes(sample, columns, monitor,
                     [&](Matrix& factor, Matrix& block) { absorb_rows(factor, block, monitor); });
  for (std::size_t stripe = 1; stripe < factors.size(); ++stripe) {
    absorb_rows(factors[0], factors[stripe], monitor);
  }
  return std::move(factors[0]);
}

Factor factor_within(const Sample& sample, Span<int> columns, double tolerated_growth,
                     const Monitor& monitor) {
  const int size = columns.size();
  if (sample.size() > size) {
    Matrix upper;
    cross_products(sample, columns, monitor, upper);
    std::vector<double> diagonal(size);
    for (int j = 0; j < size; ++j) {
      diagonal[j] = upper(j, j);
      std::fill(upper.column(j) + j + 1, upper.column(j) + size, 0.0);
    }
    constexpr int panel = 64;
    int done = 0;
    for (; done < size; done += panel) {
      monitor.check();
      if (cholesky(upper, done, std::min(size, done + panel)) * tolerated_growth < 1) break;
    }
    std::vector<double> errors = diagonal;
    double growth = done < size ? infinity : error_growth(upper, size, errors.data());
    if (done >= size && growth > usual_growth) growth = true_growth(upper, diagonal, monitor);
    if (growth <= tolerated_growth) return {std::move(upper), growth};
  }
  return {orthogonal_factor(sample, columns, monitor), infinity};
}

std::vector<int> regression_columns(const Problem& problem, Span<int> columns) {
  std::vector<int> result{problem.intercept_column()};
  append(result, columns);
  result.push_back(problem.response_column());
  return result;
}

Summary summary_of(const Sample& sample, const Matrix& factor) {
  const Problem& problem = sample.problem();
  const Index size = factor.columns();
  Summary summary{sample.observations(), sample.distinct_rows(), sample.log_weight_sum(),
                  problem.origins(), std::vector<double>(size * size)};
  summary.origin.pop_back();
  for (Index j = 0; j < size; ++j) {
    const double scale = j == 0 ? 1 : problem.scales()[j - 1];
    for (Index i = 0; i <= j; ++i) summary.factor[j * size + i] = factor(i, j) / scale;
  }
  return summary;
}

std::vector<int> sequence(int first, int last) {
  std::vector<int> result(last - first);
  std::iota(result.begin(), result.end(), first);
  return result;
}

}  // namespace beamstep::detail

#include "problem/factor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/products.hpp"
#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

constexpr Index packed_rows = 320;   // packed at once: with up to 100 columns, half of an L2
constexpr int narrow_columns = 192;  // up to here, threads share rows; beyond, columns
constexpr int panel_columns = 96;
constexpr double packing_cost = 12;  // of one value, in multiply-adds
constexpr double tolerated_growth = 1e3;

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

// Packs the left columns a slab of rows at a time, and calls
// multiply(slab, its first row, panel's first right column, worker) for each panel.
template <class Multiply>
void for_each_panel(const Sample& sample, Span<int> left, int right_columns, int workers,
                    const Monitor& monitor, const Multiply& multiply) {
  const Index slab_rows = packed_rows * std::clamp(4096 / std::max(left.size(), 1), 1, 32);
  const int panels = (right_columns + panel_columns - 1) / panel_columns;
  const int left_panels = (left.size() + panel_columns - 1) / panel_columns;
  Matrix slab;
  for (Index first = 0; first < sample.size(); first += slab_rows) {
    slab.reshape(std::min(slab_rows, sample.size() - first), left.size());
    monitor.parallel_for(left_panels, workers, [&](Index panel, int) {
      sample.pack(left.part(panel * panel_columns, panel_columns), first, slab.rows(),
                  Sample::Weighting::root, slab.column(panel * panel_columns), slab.stride());
    });
    monitor.parallel_for(panels, workers, [&](Index panel, int worker) {
      monitor.check();
      multiply(slab, first, panel * panel_columns, worker);
    });
  }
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
    out = std::move(sums[0]);
    for (std::size_t stripe = 1; stripe < sums.size(); ++stripe) {
      for (Index i = 0; i < out.stride() * size; ++i) out.column()[i] += sums[stripe].column()[i];
    }
  } else {
    out.assign_zero(size, size);
    const int workers = monitor.workers_for(size, work_of(sample, size / 2.0, size));
    for_each_panel(sample, columns, size, workers, monitor,
                   [&](const Matrix& slab, Index, Index start, int) {
                     const std::vector<const double*> all = slab.pointers();
                     const Columns later = Columns(all).part(start, size);
                     add_products(later, later.part(0, panel_columns), padded(slab.rows()), nullptr,
                                  {&out(start, start), out.stride(), true});
                   });
  }
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < j; ++i) out(j, i) = out(i, j);
  }
}

void cross_products(const Sample& sample, Span<int> left, Span<int> right, const Monitor& monitor,
                    Matrix& out, double* squares) {
  out.assign_zero(right.size(), left.size());
  const int workers = monitor.workers_for(right.size(), work_of(sample, left.size(), right.size()));
  std::vector<Matrix> blocks(workers);
  for_each_panel(sample, left, right.size(), workers, monitor,
                 [&](const Matrix& slab, Index first, Index start, int worker) {
                   Matrix& block = blocks[worker];
                   for (Index row = 0; row < slab.rows(); row += packed_rows) {
                     sample.pack(right.part(start, panel_columns), first + row,
                                 std::min(packed_rows, slab.rows() - row), block);
                     const Index length = padded(block.rows());
                     add_products(slab.pointers(row), block.pointers(), length, nullptr,
                                  {&out(start), out.stride()});
                     for (Index j = 0; squares && j < block.columns(); ++j) {
                       squares[start + j] += dot(block.column(j), block.column(j), length);
                     }
                   }
                 });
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

Matrix triangular_factor(const Sample& sample, Span<int> columns, const Monitor& monitor) {
  const int size = columns.size();
  if (sample.size() <= size) return orthogonal_factor(sample, columns, monitor);
  Matrix upper;
  cross_products(sample, columns, monitor, upper);
  std::vector<double> diagonal(size);
  for (int j = 0; j < size; ++j) {
    monitor.check();
    diagonal[j] = upper(j, j);
    if (cholesky(upper, j, j + 1) < 1 / tolerated_growth) {
      return orthogonal_factor(sample, columns, monitor);
    }
    std::fill(upper.column(j) + j + 1, upper.column(j) + size, 0.0);
  }
  if (error_growth(upper, size, diagonal.data()) <= tolerated_growth) return upper;
  return orthogonal_factor(sample, columns, monitor);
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

#include "linear/stripes.hpp"

#include <algorithm>

namespace beamstep::detail {
namespace {

// Reading a value from memory costs about this many multiply-adds.
constexpr double reading_cost = 8;
constexpr double least_striped_work = 4e6;
constexpr Index least_stripe_rows = 2048;

std::vector<const double*> from_row(Columns columns, Index row) {
  std::vector<const double*> result(columns.begin(), columns.end());
  for (const double*& column : result) column += row;
  return result;
}

}  // namespace

void add_products(Columns left, Columns right, Index length, const double* weights, Products out,
                  const Monitor& monitor) {
  const double row_work =
      1.0 * left.size() * right.size() + reading_cost * (left.size() + right.size());
  const double work = row_work * static_cast<double>(length);
  if (work < least_striped_work) return add_products(left, right, length, weights, out);

  const Index stripe_rows =
      std::max(least_stripe_rows, 16 * Index{std::min(left.size(), right.size())});
  const Index stripes = std::clamp<Index>(length / stripe_rows, 1, 16);
  constexpr double work_of_a_run = 1e9;  // multiply-adds: under a tenth of a second
  const Index rows_between_checks =
      padded(std::max<Index>(64, static_cast<Index>(work_of_a_run / row_work)));
  std::vector<Matrix> sums(stripes);
  monitor.parallel_for(stripes, monitor.workers_for(stripes, work), [&](Index stripe, int) {
    Matrix& sum = sums[stripe];
    sum.assign_zero(right.size(), left.size());
    const Index last = padded(length * (stripe + 1) / stripes);
    for (Index row = padded(length * stripe / stripes); row < last; row += rows_between_checks) {
      monitor.check();
      add_products(from_row(left, row), from_row(right, row),
                   std::min(rows_between_checks, last - row), weights ? weights + row : nullptr,
                   {sum.column(), sum.stride(), out.symmetric});
    }
  });
  const Matrix total = total_of(std::move(sums));
  for (Index i = 0; i < left.size(); ++i) {
    for (Index j = 0; j < right.size(); ++j) out.values[i * out.stride + j] += total(j, i);
  }
}

void combine(Columns columns, const double* factors, Index factor_stride, Index length, double* out,
             const Monitor& monitor) {
  const double work = reading_cost * columns.size() * static_cast<double>(length);
  if (work < least_striped_work)
    return combine(nullptr, columns, factors, length, out, factor_stride);

  // A few columns at a time are few enough streams for the processor to fetch ahead.
  constexpr int together = 8;
  const Index stripes = (length + least_stripe_rows - 1) / least_stripe_rows;
  monitor.parallel_for(stripes, monitor.workers_for(stripes, work), [&](Index stripe, int) {
    const Index row = stripe * least_stripe_rows;
    const std::vector<const double*> shifted = from_row(columns, row);
    for (int a = 0; a < columns.size(); a += together) {
      combine(a == 0 ? nullptr : out + row, Columns(shifted).part(a, together),
              factors + a * factor_stride, std::min(least_stripe_rows, length - row), out + row,
              factor_stride);
    }
  });
}

Matrix total_of(std::vector<Matrix> parts) {
  Matrix& total = parts[0];
  const double one = 1;
  for (std::size_t part = 1; part < parts.size(); ++part) {
    const double* values = parts[part].column();
    combine(total.column(), {&values, 1}, &one, total.stride() * total.columns(), total.column());
  }
  return std::move(total);
}

}  // namespace beamstep::detail

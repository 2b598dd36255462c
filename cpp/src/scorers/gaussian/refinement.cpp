#include "scorers/gaussian/refinement.hpp"

#include <algorithm>

#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// The rounding error of a b.
BEAMSTEP_INLINE Packet product_error(Packet a, Packet b, Packet product) {
#if defined(EIGEN_VECTORIZE_FMA) || defined(__ARM_FEATURE_FMA) || defined(_M_ARM64)
  return multiply_add(a, b, -product);
#else
  // Dekker's split into halves whose products are exact.
  const auto upper_half = [](Packet value) {
    const Packet shifted = value * 134217729.0;
    return shifted - (shifted - value);
  };
  const Packet a_high = upper_half(a);
  const Packet b_high = upper_half(b);
  return ((a_high * b_high - product) + a_high * (b - b_high) + (a - a_high) * b_high) +
         (a - a_high) * (b - b_high);
#endif
}

// A sum with its rounding errors gathered apart (Ogita, Rump and Oishi's compensated dot product).
struct Compensated {
  Packet high = 0.0;
  Packet low = 0.0;

  BEAMSTEP_INLINE void add(Packet value) {
    const Packet total = high + value;
    const Packet taken = total - high;
    low = low + ((high - (total - taken)) + (value - taken));
    high = total;
  }
  BEAMSTEP_INLINE void add_product(Packet a, Packet b) {
    const Packet product = a * b;
    low = low + product_error(a, b, product);
    add(product);
  }
  BEAMSTEP_INLINE void add_product(Packet a, const Compensated& b) {
    add_product(a, b.high);
    low = multiply_add(a, b.low, low);
  }
  /// Every lane of the result holds the sum of these lanes.
  Compensated across_lanes() const {
    double values[lanes];
    store(values, high);
    Compensated total{0.0, sum(low)};
    for (const double value : values) total.add(value);
    return total;
  }
};

struct Moments {
  std::vector<Compensated> products;  ///< of the weighted residual with 1, then with each column
  double squares = 0;
};

Moments residual_moments(const Sample& sample, Span<int> columns, const std::vector<double>& slopes,
                         double intercept, const Monitor& monitor) {
  constexpr Index rows_at_once = 64;
  const Data& data = sample.problem().data();
  const int count = columns.size();
  Moments moments{std::vector<Compensated>(count + 1)};
  Matrix block;
  block.reshape(rows_at_once, count + 3);
  Compensated residuals[rows_at_once / lanes];
  for (Index first = 0; first < sample.size(); first += rows_at_once) {
    if (first > 0) monitor.check();
    const Index rows = std::min(rows_at_once, sample.size() - first);
    const Index packets_used = padded(rows) / lanes;
    sample.pack(columns, first, rows, Sample::Form::raw, block.column(), block.stride());
    for (Index i = 0; i < padded(rows); ++i) {
      const Index row = sample.row(first + std::min(i, rows - 1));
      block(i, count) = data.y[row];
      block(i, count + 1) = data.offset.empty() ? 0 : -data.offset[row];
      block(i, count + 2) = i < rows ? sample.weight(first + i) : 0;
    }
    for (Index k = 0; k < packets_used; ++k) {
      residuals[k] = {load(block.column(count) + k * lanes), 0.0};
      residuals[k].add(load(block.column(count + 1) + k * lanes));
      residuals[k].add(-intercept);
    }
    for (int j = 0; j < count; ++j) {
      for (Index k = 0; k < packets_used; ++k) {
        residuals[k].add_product(load(block.column(j) + k * lanes), -slopes[j]);
      }
    }
    Packet squares = 0.0;
    for (Index k = 0; k < packets_used; ++k) {
      Compensated residual{residuals[k].high, 0.0};
      residual.add(residuals[k].low);
      residuals[k] = {};
      residuals[k].add_product(load(block.column(count + 2) + k * lanes), residual);
      squares = multiply_add(residuals[k].high, residual.high, squares);
      moments.products[0].add_product(1.0, residuals[k]);
    }
    moments.squares += sum(squares);
    for (int j = 0; j < count; ++j) {
      Compensated total = moments.products[j + 1];
      for (Index k = 0; k < packets_used; ++k) {
        total.add_product(load(block.column(j) + k * lanes), residuals[k]);
      }
      moments.products[j + 1] = total;
    }
  }
  return moments;
}

}  // namespace

double refine(const Sample& sample, const Regression& regression, int rounds,
              Coefficients& coefficients, const Monitor& monitor) {
  const Problem& problem = sample.problem();
  const std::vector<int>& columns = regression.columns();
  const double response_scale = problem.scales()[problem.response_column()];
  std::vector<double> slopes(columns.size());
  std::vector<double> step(regression.rank());
  double squares = 0;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const std::vector<int>& all = coefficients.columns;
      slopes[j] =
          coefficients
              .values[1 + (std::lower_bound(all.begin(), all.end(), columns[j]) - all.begin())];
    }
    const Moments moments =
        residual_moments(sample, columns, slopes, coefficients.values[0], monitor);
    const Compensated total = moments.products[0].across_lanes();
    step[0] = largest(total.high + total.low) * response_scale;
    for (std::size_t j = 0; j < columns.size(); ++j) {
      Compensated centred = moments.products[j + 1].across_lanes();
      centred.add_product(-problem.origins()[columns[j]], total);
      step[j + 1] =
          largest(centred.high + centred.low) * problem.scales()[columns[j]] * response_scale;
    }
    solve_transposed(regression.factor(), regression.rank(), step.data());
    squares = moments.squares * response_scale * response_scale;
    for (const double value : step) squares -= value * value;
    solve(regression.factor(), regression.rank(), step.data());
    const Coefficients change = problem.linear_part(coefficients.columns, columns, step.data(), 1);
    for (std::size_t j = 0; j < change.values.size(); ++j)
      coefficients.values[j] += change.values[j];
  }
  return std::max(0.0, squares);
}

}  // namespace beamstep::detail

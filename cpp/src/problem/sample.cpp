#include "problem/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/simd.hpp"

namespace beamstep::detail {

Sample::Sample(const Problem& problem) : Rows(problem.response()), problem_(&problem) {
  if (const auto& summary = problem.data().summary) {
    *this = Sample(problem, *summary);
    return;
  }
  size_ = static_cast<Index>(problem.rows().size());
  if (!problem.response().order.empty()) {
    for (const Index position : problem.response().order) rows_.push_back(problem.rows()[position]);
  } else if (size_ < problem.data().x.rows) {
    rows_ = problem.rows();
  }
  const VectorView frequencies = problem.response().frequencies;
  for (Index i = 0; i < size_ && !frequencies.empty(); ++i) {
    counts_.push_back(static_cast<Index>(frequencies[row(i)]));
  }
  tally();
}

Sample::Sample(const Problem& problem, const std::vector<Index>& counts)
    : Rows(problem.response()), problem_(&problem) {
  const std::vector<Index>& order = problem.response().order;
  rows_.resize(counts.size());
  counts_.resize(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::size_t position = order.empty() ? i : order[i];
    rows_[size_] = problem.rows()[position];
    counts_[size_] = counts[position];
    size_ += counts[position] > 0 ? 1 : 0;
  }
  tally();
}

Sample::Sample(const Problem& problem, std::vector<Index> rows, std::vector<Index> counts)
    : Rows(problem.response()), problem_(&problem) {
  size_ = static_cast<Index>(rows.size());
  rows_ = std::move(rows);
  counts_ = std::move(counts);
  tally();
}

Sample::Sample(const Problem& problem, const Summary& summary)
    : Rows(problem.response()),
      problem_(&problem),
      summary_(&summary),
      log_weight_sum_(summary.log_weight_sum) {
  size_ = problem.columns() + 2;
  observations_ = summary.rows;
  distinct_rows_ = summary.distinct_rows;
}

void Sample::tally() {
  const auto first = counts_.begin();
  observations_ = static_cast<double>(
      counts_.empty() ? size_ : std::accumulate(first, first + size_, Index{0}));
  const VectorView frequencies = problem_->response().frequencies;
  distinct_rows_ = frequencies.empty() ? static_cast<double>(size_) : 0;
  for (Index i = 0; i < size_ && !frequencies.empty(); ++i) {
    distinct_rows_ += std::min(static_cast<double>(count(i)), frequencies[row(i)]);
  }
  if (!counts_.empty() || !response_.weights.empty()) weigh();
}

void Sample::weigh() {
  if (problem_->family().is_least_squares() && !response_.weights.empty()) {
    for (Index i = 0; i < size_; ++i)
      log_weight_sum_ += static_cast<double>(count(i)) * std::log(response_.weights[row(i)]);
  }
  roots_.reshape(size_);
  for (Index i = 0; i < size_; ++i) roots_(i) = weight(i);
  Eigen::Map<Eigen::ArrayXd> roots(roots_.column(), size_);
  roots = roots.sqrt();
}

void Sample::weigh_again(Index first, Matrix& packed) const {
  for (Index j = 0; roots_.columns() > 0 && j < packed.columns(); ++j) {
    for (Index i = 0; i < packed.rows(); ++i) packed(i, j) *= roots_(first + i);
  }
}

void Sample::pack_column(int column, const Packing& packing, double* out) const {
  const Index first = packing.first;
  const Index length = packing.length;
  const double* roots = packing.roots;
  const Data& data = problem_->data();
  const double origin = packing.origins[column];
  const double scale = packing.scales[column];
  const auto fill = [&](const auto& value) {
    if (roots) {
      for (Index i = 0; i < length; ++i) out[i] = (value(first + i) - origin) * scale * roots[i];
    } else {
      for (Index i = 0; i < length; ++i) out[i] = (value(first + i) - origin) * scale;
    }
  };
  if (summary_) {
    const Index position = column == problem_->intercept_column() ? 0 : column + 1;
    const double* values = summary_->factor.data() + position * size_;
    for (Index i = first; i < first + length; ++i) {
      out[i - first] = i <= position ? values[i] * scale : 0;
    }
  } else if (column == problem_->intercept_column()) {
    fill([](Index) { return 1.0; });
  } else if (column == problem_->response_column()) {
    fill([&](Index i) { return data.y[row(i)] - (data.offset.empty() ? 0 : data.offset[row(i)]); });
  } else {
    const double* values = data.x.values + column * data.x.column_stride;
    const Index step = data.x.row_stride;
    const Index* rows = rows_.data();
    if (step != 1) {
      fill([&](Index i) { return values[row(i) * step]; });
    } else if (rows_.empty()) {
      fill([&](Index i) { return values[i]; });
    } else {
      fill([&](Index i) { return values[rows[i]]; });
    }
  }
}

// For a row-major x: reads the leading run of adjacent columns along its rows, and transposes
// squares of it in registers. Returns how many columns it packed, which may be none.
Index Sample::pack_adjacent(Span<int> columns, const Packing& packing, double* out) const {
  const auto [first, length, all_origins, all_scales, roots, stride] = packing;
  const MatrixView& x = problem_->data().x;
  if (summary_ || x.column_stride != 1 || length < lanes) return 0;
  const int start = columns[0];
  Index run = 0;
  while (run < columns.size() && columns[run] == start + run && start + run < x.columns) ++run;
  if (run < lanes) return 0;

  constexpr Index rows_ahead = 16;
  const double* origins = all_origins + start;
  const double* scales = all_scales + start;
  // The last square of rows, and of columns, overlaps the one before it.
  for (Index next_row = 0; next_row < length; next_row += lanes) {
    const Index i = std::min(next_row, length - lanes);
    const double* sources[lanes];
    const double* upcoming[lanes];
    for (int k = 0; k < lanes; ++k) {
      sources[k] = x.values + row(first + i + k) * x.row_stride + start;
      upcoming[k] =
          x.values + row(std::min(first + i + k + rows_ahead, size_ - 1)) * x.row_stride + start;
    }
    const Packet root = roots ? load(roots + i) : 1.0;
    for (Index next_column = 0; next_column < run; next_column += lanes) {
      const Index j = std::min(next_column, run - lanes);
      const Packet origin = load(origins + j);
      const Packet scale = load(scales + j);
      packets::PacketBlock<RawPacket, lanes> square;
      for (int k = 0; k < lanes; ++k) {
        packets::prefetch(upcoming[k] + j);
        square.packet[k] = ((load(sources[k] + j) - origin) * scale).raw;
      }
      packets::ptranspose(square);
      for (int k = 0; k < lanes; ++k) {
        store(out + (j + k) * stride + i, Packet::of(square.packet[k]) * root);
      }
    }
  }
  return run;
}

// For drawn rows of a column-major x: gathers a few columns at once, which share the row numbers.
// Returns how many columns it packed, which may be none.
Index Sample::pack_gathered(Span<int> columns, const Packing& packing, double* out) const {
  const auto [first, length, all_origins, all_scales, roots, stride] = packing;
  constexpr int width = 8;
  const MatrixView& x = problem_->data().x;
  if (rows_.empty() || x.row_stride != 1 || length < lanes || columns.size() < width) return 0;
  const double* sources[width];
  double origins[width];
  double scales[width];
  for (int j = 0; j < width; ++j) {
    if (columns[j] >= x.columns) return 0;
    sources[j] = x.values + columns[j] * x.column_stride;
    origins[j] = all_origins[columns[j]];
    scales[j] = all_scales[columns[j]];
  }
  for (Index next = 0; next < length; next += lanes) {
    const Index i = std::min(next, length - lanes);
    Index rows[lanes];
    std::copy_n(&rows_[first + i], lanes, rows);
    const Packet root = roots ? load(roots + i) : 1.0;
    for (int j = 0; j < width; ++j) {
      double values[lanes];
      for (int k = 0; k < lanes; ++k) values[k] = sources[j][rows[k]];
      store(out + j * stride + i, (load(values) - origins[j]) * scales[j] * root);
    }
  }
  return width;
}

void Sample::pack(Span<int> columns, Index first, Index length, Form form, double* out,
                  Index stride) const {
  const bool weighted = form == Form::weighted && roots_.columns() > 0;
  Packing packing{first,
                  length,
                  problem_->origins().data(),
                  problem_->scales().data(),
                  weighted ? roots_.column() + first : nullptr,
                  stride};
  std::vector<double> zeros;
  std::vector<double> ones;
  if (form == Form::raw) {
    zeros.assign(problem_->columns(), 0.0);
    ones.assign(problem_->columns(), 1.0);
    packing.origins = zeros.data();
    packing.scales = ones.data();
  }
  for (Index j = 0; j < columns.size();) {
    const Span<int> rest = columns.part(j, columns.size());
    Index done = pack_adjacent(rest, packing, out + j * stride);
    if (done == 0) done = pack_gathered(rest, packing, out + j * stride);
    if (done == 0) pack_column(columns[j], packing, out + j * stride);
    j += std::max<Index>(done, 1);
  }
  for (Index j = 0; j < columns.size(); ++j) {
    std::fill(out + j * stride + length, out + j * stride + padded(length), 0.0);
  }
}

void Sample::pack(Span<int> columns, Index first, Index length, Matrix& out) const {
  out.reshape(length, columns.size());
  pack(columns, first, length, Form::weighted, out.column(), out.stride());
}

}  // namespace beamstep::detail

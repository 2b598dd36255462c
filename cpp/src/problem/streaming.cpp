#include "problem/streaming.hpp"

#include <algorithm>
#include <utility>

#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// The sums of a tile, its values of x and one left value fill the registers.
constexpr int across_row = registers == 32 ? 2 : 3;
constexpr int across_columns = registers == 32 ? 4 : 3;
constexpr int left_with_columns = registers == 32 ? 6 : 4;

// Calls Tile<count>::add, for a count from 1 to Most.
template <template <int> class Tile, int Most, class... Arguments>
BEAMSTEP_INLINE void add_tile_of(Index count, const Arguments&... arguments) {
  if constexpr (Most > 1) {
    if (count < Most) return add_tile_of<Tile, Most - 1>(count, arguments...);
  }
  Tile<Most>::add(arguments...);
}

// A row-major x has adjacent columns across the lanes, and is read along a few rows at a time.
struct RowGroup {
  static constexpr int size = 16;
  const double* rows[size];
  int count;
};

// Meanwhile fetches the same rows of `upcoming`, at `upcoming_column`.
template <int Left>
struct AlongRows {
  static void add(const RowGroup& group, Index column, const RowGroup& upcoming,
                  Index upcoming_column, const double* left, Index left_stride,
                  const double* origins, double* out, Index out_stride) {
    Packet sums[Left][across_row];
    BEAMSTEP_UNROLL
    for (Index l = 0; l < Left; ++l) {
      for (Index k = 0; k < across_row; ++k) sums[l][k] = load(out + l * out_stride + k * lanes);
    }
    for (int i = 0; i < group.count; ++i) {
      Packet values[across_row];
      for (Index k = 0; k < across_row; ++k) {
        if (k * lanes % line == 0)
          packets::prefetch(upcoming.rows[i] + upcoming_column + k * lanes);
        values[k] = load(group.rows[i] + column + k * lanes) - load(origins + column + k * lanes);
      }
      BEAMSTEP_UNROLL
      for (Index l = 0; l < Left; ++l) {
        const Packet factor = left[l * left_stride + i];
        for (int k = 0; k < across_row; ++k)
          sums[l][k] = multiply_add(factor, values[k], sums[l][k]);
      }
    }
    BEAMSTEP_UNROLL
    for (Index l = 0; l < Left; ++l) {
      for (Index k = 0; k < across_row; ++k) store(out + l * out_stride + k * lanes, sums[l][k]);
    }
  }
};

void stream_rows(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                 Matrix& out, double* squares) {
  const MatrixView& x = sample.problem().data().x;
  const double* origins = sample.problem().origins().data();
  const double* scales = sample.problem().scales().data();
  const auto group_at = [&](Index start) {
    RowGroup group{{}, static_cast<int>(std::min<Index>(RowGroup::size, left.rows() - start))};
    for (int i = 0; i < RowGroup::size; ++i) {
      const Index row = sample.row(std::min(first_row + start + i, sample.size() - 1));
      group.rows[i] = x.values + row * x.row_stride;
    }
    return group;
  };
  // Each row is fetched this far ahead, which past its end means the next group's start.
  const Index lead = std::min(2 * streamed_columns, last - first);
  RowGroup next = group_at(0);
  for (Index start = 0; start < left.rows(); start += RowGroup::size) {
    const RowGroup group = std::exchange(next, group_at(start + RowGroup::size));
    double weights[RowGroup::size];
    for (int i = 0; i < group.count; ++i) weights[i] = sample.weight(first_row + start + i);
    for (Index j = first; j < last; j += Index{across_row} * lanes) {
      const bool wraps = j + lead >= last;
      for (Index l = 0; l < left.columns(); l += streamed_left) {
        add_tile_of<AlongRows, streamed_left>(left.columns() - l, group, j, wraps ? next : group,
                                              j + lead - (wraps ? last - first : 0),
                                              left.column(l) + start, left.stride(), origins,
                                              &out(j, l), out.stride());
      }
      for (Index k = j; squares && k < j + Index{across_row} * lanes; k += lanes) {
        Packet total = load(squares + k);
        for (int i = 0; i < group.count; ++i) {
          const Packet value = (load(group.rows[i] + k) - load(origins + k)) * load(scales + k);
          total = multiply_add(value * weights[i], value, total);
        }
        store(squares + k, total);
      }
    }
  }
}

// A column-major x has adjacent rows across the lanes. The last packet of rows overlaps the one
// before it, so as not to read past a column, and the left values there are shifted to match.
struct RowRange {
  Index whole;  // rows before the last packet
  Index last;   // where that starts
};

// Meanwhile fetches the tile of x at `upcoming`.
template <int Left>
struct DownColumns {
  static void add(const double* x, Index x_stride, const double* upcoming, const double* origins,
                  const double* left, Index left_stride, RowRange range, double* out,
                  Index out_stride) {
    Packet sums[Left][across_columns];
    BEAMSTEP_UNROLL
    for (Index l = 0; l < Left; ++l) {
      for (Index k = 0; k < across_columns; ++k) sums[l][k] = 0.0;
    }
    for (Index i = 0; i <= range.whole; i += lanes) {
      const Index row = std::min(i, range.last);
      Packet values[across_columns];
      for (Index k = 0; k < across_columns; ++k) {
        packets::prefetch(upcoming + k * x_stride + row);
        values[k] = load(x + k * x_stride + row) - origins[k];
      }
      BEAMSTEP_UNROLL
      for (Index l = 0; l < Left; ++l) {
        const Packet factor = load(left + l * left_stride + i);
        for (int k = 0; k < across_columns; ++k) {
          sums[l][k] = multiply_add(factor, values[k], sums[l][k]);
        }
      }
    }
    add_sums(sums, out, out_stride);
  }
};

void stream_columns(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                    Matrix& out, double* squares) {
  const MatrixView& x = sample.problem().data().x;
  const double* origins = sample.problem().origins().data();
  const RowRange range{(left.rows() - 1) / lanes * lanes, left.rows() - lanes};
  Matrix shifted(left.rows(), left.columns() + 1);
  double* weights = shifted.column(left.columns());
  for (Index i = 0; i < left.rows(); ++i) {
    const Index place = i < range.whole ? i : i + range.whole - range.last;
    for (Index l = 0; l < left.columns(); ++l) shifted(place, l) = left(i, l);
    weights[place] = sample.weight(first_row + i);
  }
  const auto column_at = [&](Index j) { return x.values + j * x.column_stride + first_row; };
  for (Index j = first; j < last; j += across_columns) {
    const double* upcoming = column_at(std::min<Index>(j + across_columns, last - across_columns));
    for (Index l = 0; l < left.columns(); l += left_with_columns) {
      add_tile_of<DownColumns, left_with_columns>(
          left.columns() - l, column_at(j), x.column_stride, upcoming, origins + j,
          shifted.column(l), shifted.stride(), range, &out(j, l), out.stride());
    }
    if (!squares) continue;
    const double* scales = &sample.problem().scales()[j];
    Packet totals[across_columns];
    std::fill_n(totals, across_columns, Packet(0.0));
    for (Index i = 0; i <= range.whole; i += lanes) {
      for (Index k = 0; k < across_columns; ++k) {
        const Packet value =
            (load(column_at(j + k) + std::min(i, range.last)) - origins[j + k]) * scales[k];
        totals[k] = multiply_add(value * load(weights + i), value, totals[k]);
      }
    }
    for (Index k = 0; k < across_columns; ++k) squares[j + k] += sum(totals[k]);
  }
}

}  // namespace

bool can_stream(const Sample& sample) {
  const MatrixView& x = sample.problem().data().x;
  return !sample.is_summary() &&
         (x.column_stride == 1 || (x.row_stride == 1 && sample.is_every_row() && x.rows >= lanes));
}

void add_streamed(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                  Matrix& out, double* squares) {
  const bool row_major = sample.problem().data().x.column_stride == 1;
  (row_major ? stream_rows : stream_columns)(sample, left, first_row, first, last, out, squares);
}

}  // namespace beamstep::detail

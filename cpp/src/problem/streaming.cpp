#include "problem/streaming.hpp"

#include <algorithm>

#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// Tiles of sums are 4 left columns by 3 packets of x, as in products.cpp.
constexpr int most_left = 4;
constexpr int across = 3;

// A row-major x has adjacent columns across the lanes, and is read along a few rows at a time.
struct RowGroup {
  static constexpr int size = 16;
  const double* rows[size];
  int count;
};

template <int Left>
void add_along_rows(const RowGroup& group, const double* left, Index left_stride,
                    const double* origins, Index column, double* out, Index out_stride) {
  Packet sums[Left][across];
  for (Index l = 0; l < Left; ++l) {
    for (Index k = 0; k < across; ++k) sums[l][k] = load(out + l * out_stride + column + k * lanes);
  }
  for (int i = 0; i < group.count; ++i) {
    const double* row = group.rows[i] + column;
    Packet values[across];
    for (Index k = 0; k < across; ++k) {
      values[k] = load(row + k * lanes) - load(origins + column + k * lanes);
    }
    for (Index l = 0; l < Left; ++l) {
      const Packet factor = left[l * left_stride + i];
      for (int k = 0; k < across; ++k) sums[l][k] = multiply_add(factor, values[k], sums[l][k]);
    }
  }
  for (Index l = 0; l < Left; ++l) {
    for (Index k = 0; k < across; ++k) store(out + l * out_stride + column + k * lanes, sums[l][k]);
  }
}

void stream_rows(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                 Matrix& out, double* squares) {
  constexpr decltype(&add_along_rows<1>) tiles[] = {add_along_rows<1>, add_along_rows<2>,
                                                    add_along_rows<3>, add_along_rows<4>};
  const MatrixView& x = sample.problem().data().x;
  const double* origins = sample.problem().origins().data();
  const double* scales = sample.problem().scales().data();
  const auto row_at = [&](Index i) {
    return x.values + sample.row(std::min(first_row + i, sample.size() - 1)) * x.row_stride;
  };
  for (Index start = 0; start < left.rows(); start += RowGroup::size) {
    RowGroup group{{}, static_cast<int>(std::min<Index>(RowGroup::size, left.rows() - start))};
    double weights[RowGroup::size];
    for (int i = 0; i < group.count; ++i) {
      group.rows[i] = row_at(start + i);
      weights[i] = sample.weight(first_row + start + i);
    }
    // The next group is fetched a row at a time, in step with the work on this one.
    Index upcoming = start + RowGroup::size;
    Index fetched = first;
    const double* ahead = row_at(upcoming);
    const Index strips = (left.columns() + most_left - 1) / most_left;
    const Index lines = (Index{RowGroup::size} * across * lanes / line + strips - 1) / strips;
    for (Index j = first; j < last; j += Index{across} * lanes) {
      for (Index l = 0; l < left.columns(); l += most_left) {
        for (Index k = 0; k < lines; ++k, fetched += line) {
          if (fetched >= last) {
            fetched = first;
            ahead = row_at(++upcoming);
          }
          packets::prefetch(ahead + fetched);
        }
        tiles[std::min<Index>(most_left, left.columns() - l) - 1](
            group, left.column(l) + start, left.stride(), origins, j, out.column(l), out.stride());
      }
      for (Index k = j; squares && k < j + Index{across} * lanes; k += lanes) {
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

// A column-major x has adjacent rows across the lanes. `ahead` is a column to fetch meanwhile.
template <int Left>
void add_down_columns(const double* x, Index x_stride, const double* origins, const double* left,
                      Index left_stride, Index length, const double* ahead, double* out,
                      Index out_stride) {
  Packet sums[Left][across];
  for (auto& row : sums) std::fill_n(row, across, Packet(0.0));
  for (Index i = 0; i < length; i += lanes) {
    packets::prefetch(ahead + i);
    Packet values[across];
    for (Index k = 0; k < across; ++k) values[k] = load(x + k * x_stride + i) - origins[k];
    for (Index l = 0; l < Left; ++l) {
      const Packet factor = load(left + l * left_stride + i);
      for (int k = 0; k < across; ++k) sums[l][k] = multiply_add(factor, values[k], sums[l][k]);
    }
  }
  for (Index l = 0; l < Left; ++l) {
    for (Index k = 0; k < across; ++k) {
      out[l * out_stride + k] += sum(sums[l][k]);
    }
  }
}

void stream_columns(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                    Matrix& out, double* squares) {
  constexpr decltype(&add_down_columns<1>) tiles[] = {add_down_columns<1>, add_down_columns<2>,
                                                      add_down_columns<3>, add_down_columns<4>};
  const MatrixView& x = sample.problem().data().x;
  const double* origins = sample.problem().origins().data();
  const Index whole = left.rows() - left.rows() % lanes;
  const auto column_at = [&](Index j) { return x.values + j * x.column_stride + first_row; };
  Matrix weights(left.rows(), 1);
  for (Index i = 0; squares && i < left.rows(); ++i) weights(i) = sample.weight(first_row + i);
  for (Index j = first; j < last; j += across) {
    for (Index l = 0; l < left.columns(); l += most_left) {
      const Index ahead = std::min<Index>(j + across + l / most_left % across, last - 1);
      tiles[std::min<Index>(most_left, left.columns() - l) - 1](
          column_at(j), x.column_stride, origins + j, left.column(l), left.stride(), whole,
          column_at(ahead), &out(j, l), out.stride());
    }
    for (Index k = j; k < j + across; ++k) {
      const double* values = column_at(k);
      const double scale = sample.problem().scales()[k];
      for (Index i = whole; i < left.rows(); ++i) {
        const double value = values[i] - origins[k];
        for (Index l = 0; l < left.columns(); ++l) out(k, l) += value * left(i, l);
        if (squares) squares[k] += (value * scale) * (value * scale) * weights(i);
      }
      if (!squares) continue;
      const double* ahead = column_at(std::min<Index>(k + across, last - 1));
      Packet total = 0.0;
      for (Index i = 0; i < whole; i += lanes) {
        packets::prefetch(ahead + i);
        const Packet value = (load(values + i) - origins[k]) * scale;
        total = total + value * value * load(weights.column() + i);
      }
      squares[k] += sum(total);
    }
  }
}

}  // namespace

bool can_stream(const Sample& sample) {
  const MatrixView& x = sample.problem().data().x;
  return !sample.is_summary() &&
         (x.column_stride == 1 || (x.row_stride == 1 && sample.is_every_row()));
}

void add_streamed(const Sample& sample, const Matrix& left, Index first_row, int first, int last,
                  Matrix& out, double* squares) {
  const bool row_major = sample.problem().data().x.column_stride == 1;
  (row_major ? stream_rows : stream_columns)(sample, left, first_row, first, last, out, squares);
}

}  // namespace beamstep::detail

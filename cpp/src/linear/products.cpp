#include "linear/products.hpp"

#include <algorithm>

#include "linear/simd.hpp"
#include "linear/sparse.hpp"

namespace beamstep::detail {
namespace {

// 4 x 3 sums, 3 right values and 1 left value fill the 16 registers of SSE2 and AVX2. With 32
// registers a row of the tile has four sums, which add_sums() reduces together.
constexpr int tile_left = 4;
constexpr int tile_right = registers == 32 ? 4 : 3;
// Rows a pass, so that a tile's left columns stay in L1; and right columns, to stay in L2.
constexpr Index block_rows = 640;
constexpr int block_right = 48;

struct Block {
  Index begin;
  Index end;
  const double* weights;
};

template <int Left, int Right, bool Weighted>
BEAMSTEP_INLINE void add_rows(const double* const* left, const double* const* right,
                              const double* weights, Index row, Packet (&sums)[Left][Right]) {
  Packet values[Right];
  for (int j = 0; j < Right; ++j) {
    values[j] = load(right[j] + row);
    if constexpr (Weighted) values[j] = values[j] * load(weights + row);
  }
  for (int i = 0; i < Left; ++i) {
    const Packet value = load(left[i] + row);
    for (int j = 0; j < Right; ++j) sums[i][j] = multiply_add(value, values[j], sums[i][j]);
  }
}

template <int Left, int Right, bool Weighted>
void add_tile(const double* const* left, const double* const* right, const Block& block,
              double* out, Index stride) {
  // A small tile keeps several sets of sums, to hide the latency of a multiply-add.
  constexpr int sets = Left * Right <= 2 ? 4 : (Left * Right <= 4 ? 2 : 1);
  Packet sums[sets][Left][Right];
  BEAMSTEP_UNROLL
  for (int k = 0; k < sets * Left * Right; ++k)
    sums[k / (Left * Right)][k / Right % Left][k % Right] = 0.0;
  Index row = block.begin;
  for (; row + Index{sets} * lanes <= block.end; row += Index{sets} * lanes) {
    for (Index set = 0; set < sets; ++set) {
      add_rows<Left, Right, Weighted>(left, right, block.weights, row + set * lanes, sums[set]);
    }
  }
  if constexpr (sets > 1) {
    for (; row < block.end; row += lanes) {
      add_rows<Left, Right, Weighted>(left, right, block.weights, row, sums[0]);
    }
  }
  for (int i = 0; i < Left; ++i) {
    for (int j = 0; j < Right; ++j) {
      for (int set = 1; set < sets; ++set) sums[0][i][j] = sums[0][i][j] + sums[set][i][j];
    }
  }
  add_sums(sums[0], out, stride);
}

template <int Left, bool Weighted>
void add_strip(const double* const* left, Columns right, const Block& block, double* out,
               Index stride) {
  int j = 0;
  for (; j + tile_right <= right.size(); j += tile_right) {
    add_tile<Left, tile_right, Weighted>(left, &right[j], block, out + j, stride);
  }
  if (right.size() - j == 3) add_tile<Left, 3, Weighted>(left, &right[j], block, out + j, stride);
  if (right.size() - j == 2) add_tile<Left, 2, Weighted>(left, &right[j], block, out + j, stride);
  if (right.size() - j == 1) add_tile<Left, 1, Weighted>(left, &right[j], block, out + j, stride);
}

template <bool Weighted>
constexpr decltype(&add_strip<1, Weighted>) strips[] = {
    add_strip<1, Weighted>, add_strip<2, Weighted>, add_strip<3, Weighted>, add_strip<4, Weighted>};

// In a long strip it pays to weigh the left columns beforehand, and not each tile's right ones.
void add_weighing_once(Columns left, Columns right, const Block& block, double* out, Index stride) {
  alignas(64) double weighted[tile_left][block_rows + line];
  const double* lefts[tile_left];
  const double* rights[block_right];
  const Index length = block.end - block.begin;
  for (int i = 0; i < left.size(); ++i) {
    lefts[i] = weighted[i];
    for (Index row = 0; row < length; row += lanes) {
      store(weighted[i] + row,
            load(left[i] + block.begin + row) * load(block.weights + block.begin + row));
    }
  }
  for (int j = 0; j < right.size(); ++j) rights[j] = right[j] + block.begin;
  strips<false>[left.size() - 1](lefts, {rights, right.size()}, {0, length, nullptr}, out, stride);
}

template <bool Weighted>
void add_block(Columns left, Columns right, const Block& block, Products out) {
  for (int first = 0; first < right.size(); first += block_right) {
    // In a triangle, the short strip goes where the rows are shortest.
    const int top = out.symmetric ? first : 0;
    int height = (left.size() - top + tile_left - 1) % tile_left + 1;
    for (int i = top; i < left.size(); i += height, height = tile_left) {
      const int width = out.symmetric ? std::min(block_right, i + height - first) : block_right;
      const Columns others = right.part(first, width);
      double* values = out.values + i * out.stride + first;
      constexpr int repays_weighing = 32;  // right columns that share one weighted copy of the left
      if (Weighted && others.size() >= repays_weighing) {
        add_weighing_once(left.part(i, height), others, block, values, out.stride);
      } else {
        strips<Weighted>[height - 1](&left[i], others, block, values, out.stride);
      }
    }
  }
}

template <int Width>
BEAMSTEP_INLINE void combine_rows(const double* start, Columns columns, const double* factors,
                                  Index factor_stride, Index row, double* out) {
  Packet sums[Width];
  for (Index k = 0; k < Width; ++k) sums[k] = start ? load(start + row + k * lanes) : 0.0;
  for (int a = 0; a < columns.size(); ++a) {
    const Packet factor = factors[a * factor_stride];
    const double* values = columns[a] + row;
    for (Index k = 0; k < Width; ++k) {
      sums[k] = multiply_add(factor, load(values + k * lanes), sums[k]);
    }
  }
  for (Index k = 0; k < Width; ++k) store(out + row + k * lanes, sums[k]);
}

}  // namespace

void add_products(Columns left, Columns right, Index length, const double* weights, Products out) {
  constexpr int repays_looking = 16;  // right columns; with fewer, the look costs what it saves
  if (right.size() > repays_looking && add_sparse_products(left, right, length, weights, out))
    return;
  add_dense_products(left, right, length, weights, out);
}

void add_dense_products(Columns left, Columns right, Index length, const double* weights,
                        Products out) {
  const Index blocks = (length + block_rows - 1) / block_rows;
  const Index step = blocks > 1 ? padded((length + blocks - 1) / blocks) : length;
  for (Index begin = 0; begin < length; begin += step) {
    const Block block{begin, std::min(length, begin + step), weights};
    (weights ? add_block<true> : add_block<false>)(left, right, block, out);
  }
}

double dot(const double* left, const double* right, Index length) {
  double result = 0;
  for (Index begin = 0; begin < length; begin += block_rows) {
    add_tile<1, 1, false>(&left, &right, {begin, std::min(length, begin + block_rows), nullptr},
                          &result, 1);
  }
  return result;
}

void combine(const double* start, Columns columns, const double* factors, Index length, double* out,
             Index factor_stride) {
  constexpr Index wide = 8;
  Index row = 0;
  for (; row + wide * lanes <= length; row += wide * lanes) {
    combine_rows<wide>(start, columns, factors, factor_stride, row, out);
  }
  if (row + wide / 2 * lanes <= length && wide / 2 * lanes >= line) {
    combine_rows<wide / 2>(start, columns, factors, factor_stride, row, out);
    row += wide / 2 * lanes;
  }
  for (; row < length; row += line) {
    combine_rows<line / lanes>(start, columns, factors, factor_stride, row, out);
  }
}

Range range_of(const double* values, Index length) {
  Packet lowest = 0.0;
  Packet highest = 0.0;
  for (Index row = 0; row < length; row += lanes) {
    lowest = min(lowest, load(values + row));
    highest = max(highest, load(values + row));
  }
  return {smallest(lowest), largest(highest)};
}

}  // namespace beamstep::detail

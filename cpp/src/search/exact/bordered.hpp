// A symmetric matrix with a border, from which the last variable is eliminated or cut off.
#pragma once

#include <algorithm>
#include <utility>

#include "linear/matrix.hpp"
#include "linear/simd.hpp"
#include "support/checks.hpp"

namespace beamstep::detail::exact {

/// [M v; v' corner]. The upper triangle of M is stored by columns, each padded to whole packets,
/// so that a leading block is a prefix of the storage. Padding holds finite, meaningless values.
class Bordered {
 public:
  /// The doubles that the first `columns` columns of M take.
  static Index storage(int columns) {
    const auto whole = static_cast<unsigned>(columns) / lanes;
    const auto rest = static_cast<unsigned>(columns) % lanes;
    return Index{lanes} * (whole + 1) * (lanes * whole / 2 + rest);
  }

  double* diagonal() { return vectors_.column(0); }
  double* border() { return vectors_.column(1); }
  double& corner() { return corner_; }
  /// Rows 0, ..., j - 1 of column j.
  double* column(int j) {
    settle();
    return at(j);
  }

  double& entry(int i, int j) {
    return i == j ? diagonal()[i] : column(std::max(i, j))[std::min(i, j)];
  }

  /// Leaves the entries for the caller to fill.
  void resize(int size) {
    size_ = size;
    pending_ = false;
    if (size < vectors_.rows()) return;
    vectors_.assign_zero(padded(size + 1), 2);
    upper_.assign_zero(storage(static_cast<int>(vectors_.rows())));
  }

  /// Copies the leading block of `other`.
  void assign(Bordered& other, int size) {
    resize(size);
    std::copy_n(other.column(0), storage(size), at(0));
    for (int i = 0; i < size; i += lanes) {
      store(diagonal() + i, load(other.diagonal() + i));
      store(border() + i, load(other.border() + i));
    }
    corner_ = other.corner_;
  }

  /// Exchanges variables j and `later`.
  void exchange(int j, int later) {
    settle();
    double* moved = at(later);
    std::swap_ranges(moved, moved + j, at(j));
    for (int i = j + 1; i < later; ++i) std::swap(at(i)[j], moved[i]);
    for (int i = later + 1; i < size_; ++i) std::swap(at(i)[j], at(i)[later]);
    std::swap(diagonal()[j], diagonal()[later]);
    std::swap(border()[j], border()[later]);
  }

  /// Removes the last variable, as if it had never been there.
  void cut_last() {
    settle();
    --size_;
  }

  /// Takes the Schur complement of the last variable. The diagonal, border and corner cost
  /// O(size). The rest waits until it is read, which is often never.
  void eliminate_last() {
    settle();
    const int last = --size_;
    const double* pivot = at(last);
    double* const diagonals = diagonal();
    double* const borders = border();
    reciprocal_ = 1 / diagonals[last];
    const double slope = borders[last] * reciprocal_;
    corner_ -= slope * borders[last];
    const Packet factor = -reciprocal_;
    for (int i = 0; i < last; i += lanes) {
      const Packet entries = leading(pivot, i, last);
      store(diagonals + i, multiply_add(entries * factor, entries, load(diagonals + i)));
      store(borders + i, multiply_add(entries, -slope, load(borders + i)));
    }
    pending_ = true;
  }

  /// What the corner would be once these ascending variables were eliminated. `block` is scratch.
  double corner_without(Span<int> positions, Matrix& block) {
    const int width = positions.size();
    block.reshape(width + 1, width + 1);
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i < j; ++i) block(i, j) = column(positions[j])[positions[i]];
      block(j, j) = diagonal()[positions[j]];
      block(j, width) = border()[positions[j]];
    }
    block(width, width) = corner();
    for (int pivot = 0; pivot < width; ++pivot) {
      if (block(pivot, pivot) <= 0) return -infinity;
      for (int j = pivot + 1; j <= width; ++j) {
        const double slope = block(pivot, j) / block(pivot, pivot);
        for (int i = pivot + 1; i <= j; ++i) block(i, j) -= slope * block(pivot, i);
      }
    }
    return block(width, width);
  }

  /// Which lanes of the packet that starts at `first` lie before `end`.
  static Mask before(int first, int end) {
    static constexpr double offsets[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(offsets) < Packet(end - first);
  }

 private:
  static Packet leading(const double* values, int first, int end) {
    return select(before(first, end), load(values + first), 0.0);
  }

  double* at(int j) { return upper_.column() + storage(j); }

  void settle() {
    if (pending_) subtract_outer_product();
  }

  // A packet of columns at a time. The last may include the pivot's, whose factor is 0.
  void subtract_outer_product() {
    pending_ = false;
    const int size = size_;
    double* pivot = at(size);
    const int tail = size - size % lanes;
    store(pivot + tail, leading(pivot, tail, size));
    const double factor = -reciprocal_;
    double* columns = at(0);
    for (int first = 0; first < size; first += lanes) {
      const int height = first + lanes;
      Packet factors[lanes];
      for (int lane = 0; lane < lanes; ++lane) factors[lane] = pivot[first + lane] * factor;
      for (int i = 0; i < height; i += lanes) {
        const Packet entries = load(pivot + i);
        for (int lane = 0; lane < lanes; ++lane) {
          double* target = columns + Index{lane} * height + i;
          store(target, multiply_add(entries, factors[lane], load(target)));
        }
      }
      columns += Index{lanes} * height;
    }
  }

  Matrix upper_;
  Matrix vectors_;
  double corner_ = 0;
  int size_ = 0;
  bool pending_ = false;
  double reciprocal_ = 0;  // of the pending pivot
};

}  // namespace beamstep::detail::exact

#include "linear/sparse.hpp"

#include <algorithm>
#include <array>

#include "linear/scan.hpp"

namespace beamstep::detail {
namespace {

constexpr Index listed_rows = 96;

// One side of a product, with its columns sorted into full and sparse by a look at a few rows.
class Side {
 public:
  struct Entry {
    Index place;  // among the sparse columns
    double value;
  };

  Side(Columns columns, Index length) : columns_(columns) {
    constexpr Index windows = 4;
    constexpr Index probes = windows * line;
    for (int j = 0; j < columns.size(); ++j) {
      Packet found = 0.0;
      for (Index i = 0; i < probes; i += lanes) {
        const Index first = length / line * (2 * (i / line) + 1) / (2 * windows) * line;
        found = found + select(abs(load(columns[j] + first + i % line)) > 0.0, 1.0, 0.0);
      }
      const double share = sum(found) / probes;
      (share > 0.25 ? full : sparse).push_back(j);
      values_in_a_row += share > 0.25 ? 0 : share;
    }
  }

  std::vector<const double*> full_columns() const {
    std::vector<const double*> result;
    result.reserve(full.size());
    for (const int j : full) result.push_back(columns_[j]);
    return result;
  }

  // Turns a few rows around: lists the sparse columns' values, and gathers the full columns'.
  void read(Index first, Index rows) {
    const Index width = count_of(sparse);
    if (!entries_) {
      entries_.reset(new Entry[listed_rows * width]);
      full_rows_.assign_zero(count_of(full), listed_rows);
    }
    counts_.fill(0);
    for (Index place = 0; place < width; ++place) {
      const double* values = columns_[sparse[place]] + first;
      for_each_where(
          values, rows, [](Packet value) { return abs(value) > 0.0; },
          [&](Index i) { entries_[i * width + counts_[i]++] = {place, values[i]}; });
    }
    for (Index place = 0; place < count_of(full); ++place) {
      const double* values = columns_[full[place]] + first;
      for (Index i = 0; i < rows; ++i) full_rows_(place, i) = values[i];
    }
  }
  Span<Entry> sparse_row(Index i) const { return {&entries_[i * count_of(sparse)], counts_[i]}; }

  // sums(:, place) += weight x value x this side's full columns, for each entry of row i.
  void add_full_row(Index i, double weight, Span<Entry> entries, Matrix& sums) const {
    for (const Entry& entry : entries) {
      double* out = sums.column(entry.place);
      const Packet factor = weight * entry.value;
      for (Index k = 0; k < count_of(full); k += lanes) {
        store(out + k, multiply_add(factor, load(full_rows_.column(i) + k), load(out + k)));
      }
    }
  }

  std::vector<int> full;
  std::vector<int> sparse;
  double values_in_a_row = 0;  // of the sparse columns

 private:
  Columns columns_;
  std::unique_ptr<Entry[]> entries_;
  std::array<int, listed_rows> counts_{};
  Matrix full_rows_;
};

// out gains sums(i, j) for the left column lefts[i] and the right column rights[j].
template <class Sums>
void spread(Span<int> lefts, Span<int> rights, Products out, const Sums& sums) {
  for (int i = 0; i < lefts.size(); ++i) {
    for (int j = 0; j < rights.size(); ++j) {
      out.values[lefts[i] * out.stride + rights[j]] += sums(i, j);
    }
  }
}

// In a triangle the right columns are the leading left ones, so the left side's rows serve both.
void add_by_rows(Side& left, Side& right, Index length, const double* weights, Products out) {
  const Side& read_right = out.symmetric ? left : right;
  Matrix with_full_right(count_of(read_right.full), count_of(left.sparse));
  Matrix with_full_left(count_of(left.full), out.symmetric ? 0 : count_of(right.sparse));
  for (Index first = 0; first < length; first += listed_rows) {
    const Index rows = std::min(listed_rows, length - first);
    left.read(first, rows);
    if (!out.symmetric) right.read(first, rows);
    for (Index i = 0; i < rows; ++i) {
      const double weight = weights ? weights[first + i] : 1;
      const Span<Side::Entry> own = left.sparse_row(i);
      read_right.add_full_row(i, weight, own, with_full_right);
      if (!out.symmetric) left.add_full_row(i, weight, right.sparse_row(i), with_full_left);
      int others = 0;
      for (const Side::Entry& entry : own) {
        others += entry.place < count_of(right.sparse) ? 1 : 0;
        double* sums = out.values + left.sparse[entry.place] * out.stride;
        for (const Side::Entry& other : out.symmetric ? own.part(0, others) : right.sparse_row(i)) {
          sums[right.sparse[other.place]] += weight * entry.value * other.value;
        }
      }
    }
  }
  const Matrix& mirrored = out.symmetric ? with_full_right : with_full_left;
  spread(left.sparse, right.full, out, [&](int i, int j) { return with_full_right(j, i); });
  spread(left.full, right.sparse, out, [&](int i, int j) { return mirrored(i, j); });
}

}  // namespace

// Costs are cycles a row.
bool add_sparse_products(Columns left, Columns right, Index length, const double* weights,
                         Products out) {
  const double share = out.symmetric && left.size() == right.size() ? 0.5 : 1;
  const double product = share / (1.75 * lanes);
  const double dense = product * left.size() * right.size();
  const double scanning = 0.7 * share * (left.size() + right.size());
  if (dense < 2 * scanning || length < listed_rows) return false;
  Side lefts(left, length);
  Side rights(right, length);
  const double full = count_of(lefts.full) + count_of(rights.full);
  const double values = lefts.values_in_a_row + rights.values_in_a_row;
  const double sparse = scanning + product * count_of(lefts.full) * count_of(rights.full) +
                        share * (2 * full + values * (15 + full / lanes) +
                                 3 * lefts.values_in_a_row * rights.values_in_a_row);
  if (sparse >= dense) return false;

  Matrix sums(count_of(rights.full), count_of(lefts.full));
  add_dense_products(lefts.full_columns(), rights.full_columns(), length, weights,
                     {sums.column(), sums.stride(), out.symmetric});
  spread(lefts.full, rights.full, out, [&](int i, int j) { return sums(j, i); });
  add_by_rows(lefts, rights, length, weights, out);
  return true;
}

}  // namespace beamstep::detail

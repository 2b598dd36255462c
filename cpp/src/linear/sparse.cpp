#include "linear/sparse.hpp"

#include <algorithm>
#include <array>

#include "linear/scan.hpp"

namespace beamstep::detail {
namespace {

constexpr Index listed_rows = 96;

// The values that are not zero in each of a few rows, by ascending column.
class RowLists {
 public:
  struct Entry {
    Index column;
    double value;
  };

  explicit RowLists(Columns columns)
      : columns_(columns), entries_(new Entry[listed_rows * columns.size()]) {}

  void read(Index first, Index length) {
    counts_.fill(0);
    for (int j = 0; j < columns_.size(); ++j) {
      const double* values = columns_[j] + first;
      for_each_where(
          values, length, [](Packet value) { return abs(value) > 0.0; },
          [&](Index i) { entries_[i * columns_.size() + counts_[i]++] = {j, values[i]}; });
    }
  }
  Span<Entry> row(Index i) const { return {&entries_[i * columns_.size()], counts_[i]}; }

 private:
  Columns columns_;
  std::unique_ptr<Entry[]> entries_;
  std::array<int, listed_rows> counts_{};
};

double values_in_a_row(Columns columns, Index length) {
  constexpr Index probes = 4;
  int count = 0;
  for (const double* column : columns) {
    for (Index i = 0; i < probes; ++i) count += column[length / 3 + i] != 0 ? 1 : 0;
  }
  return static_cast<double>(count) / probes;
}

}  // namespace

// Costs are cycles a row, with four lanes.
bool is_sparse(Columns left, Columns right, Index length, bool symmetric) {
  const double share = symmetric && left.size() == right.size() ? 0.5 : 1;
  const double dense = share * left.size() * right.size() / 7;
  const double scanning = 0.7 * share * (left.size() + right.size());
  if (dense < 3 * scanning || length < listed_rows) return false;
  const double on_left = values_in_a_row(left, length);
  const double on_right = values_in_a_row(right, length);
  return scanning + share * (12 * (on_left + on_right) + 2.5 * on_left * on_right) < dense;
}

void add_sparse_products(Columns left, Columns right, Index length, const double* weights,
                         Products out) {
  RowLists lefts(left);
  RowLists rights(out.symmetric ? Columns() : right);
  for (Index first = 0; first < length; first += listed_rows) {
    const Index rows = std::min(listed_rows, length - first);
    lefts.read(first, rows);
    if (!out.symmetric) rights.read(first, rows);
    for (Index i = 0; i < rows; ++i) {
      const Span<RowLists::Entry> own = lefts.row(i);
      int others = 0;  // in a triangle, the right columns are the leading left ones
      for (const RowLists::Entry& entry : own) {
        others += entry.column < right.size() ? 1 : 0;
        double* sums = out.values + entry.column * out.stride;
        const double factor = weights ? entry.value * weights[first + i] : entry.value;
        for (const RowLists::Entry& other : out.symmetric ? own.part(0, others) : rights.row(i)) {
          sums[other.column] += factor * other.value;
        }
      }
    }
  }
}

}  // namespace beamstep::detail

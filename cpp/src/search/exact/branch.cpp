#include "search/exact/branch.hpp"

#include <algorithm>

namespace beamstep::detail::exact {
namespace {

// The RSS needs more digits than a pivot: subsets are told apart by a small share of it.
constexpr double worn_rss = 1e-6;

}  // namespace

double cost_of_branching(int columns) { return 1000 + static_cast<double>(columns) * columns; }

void Branch::exchange(int position, int later) {
  if (position == later) return;
  std::swap(free[position], free[later]);
  forward.exchange(position, later);
  if (!invertible) return;
  backward.exchange(position, later);
  std::swap(curvature(position, 0), curvature(later, 0));
  std::swap(curvature(position, 1), curvature(later, 1));
}

void Branch::move_last(int term) {
  last_width = 0;
  for (int position = columns() - 1; position >= 0; --position) {
    if (free[position].term == term) exchange(position, columns() - ++last_width);
  }
}

void Branch::drop_last() {
  for (; last_width > 0; --last_width) {
    free.pop_back();
    forward.cut_last();
    if (invertible) backward.eliminate_last();
  }
  --free_terms;
  most_size = std::min(most_size, size() + free_terms);
}

bool Branch::fix_last_of(Branch& parent) {
  fixed = parent.fixed;
  fixed.push_back(parent.free.back().term);
  rank = parent.rank + parent.last_width;
  free.assign(parent.free.begin(), parent.free.end() - parent.last_width);
  free_terms = parent.free_terms - 1;
  last_width = 0;
  least_size = parent.least_size;
  most_size = parent.most_size;
  unit = parent.unit;
  perfect = parent.perfect;
  theta = parent.theta;
  mismatch = parent.mismatch;
  least_rss = parent.least_rss;
  invertible = parent.invertible;
  if (invertible) {
    backward.assign(parent.backward, columns());
    curvature.assign(parent.curvature);
  }
  forward.assign(parent.forward, parent.columns());
  for (int last = parent.columns() - 1; last >= columns(); --last) {
    if (forward.diagonal()[last] < worn_pivot) return false;
    forward.eliminate_last();
  }
  return perfect || forward.corner() >= worn_rss;
}

int Branch::worn_column() {
  // No pivot of an invertible branch can be small: see rebuild().
  if (invertible) return -1;
  const double* first = forward.diagonal();
  const double* worn =
      std::find_if(first, first + columns(), [](double pivot) { return pivot < worn_pivot; });
  return worn == first + columns() ? -1 : static_cast<int>(worn - first);
}

double Branch::rss_with(Span<int> positions, Matrix& block) {
  const int width = positions.size();
  block.reshape(width + 1, width + 1);
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < j; ++i) block(i, j) = forward.column(positions[j])[positions[i]];
    block(j, j) = forward.diagonal()[positions[j]];
    block(j, width) = forward.border()[positions[j]];
  }
  block(width, width) = forward.corner();
  for (int pivot = 0; pivot < width; ++pivot) {
    if (block(pivot, pivot) <= 0) return 0;
    for (int j = pivot + 1; j <= width; ++j) {
      const double slope = block(pivot, j) / block(pivot, pivot);
      for (int i = pivot + 1; i <= j; ++i) block(i, j) -= slope * block(pivot, i);
    }
  }
  return block(width, width);
}

}  // namespace beamstep::detail::exact

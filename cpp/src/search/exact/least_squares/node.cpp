#include "search/exact/least_squares/node.hpp"

#include <algorithm>

#include "search/exact/relaxation.hpp"

namespace beamstep::detail::exact {
namespace {

// The RSS needs more digits than a pivot: subsets are told apart by a small share of it.
constexpr double least_accurate_rss = 1e-6;

}  // namespace

double cost_of_branching(int columns) {
  return overhead_of_a_step + static_cast<double>(columns) * columns;
}

void LeastSquaresNode::exchange(int position, int later) {
  if (position == later) return;
  std::swap(free[position], free[later]);
  forward.exchange(position, later);
  if (!invertible) return;
  backward.exchange(position, later);
  std::swap(curvature(position, 0), curvature(later, 0));
  std::swap(curvature(position, 1), curvature(later, 1));
}

void LeastSquaresNode::move_last(int term) {
  last_width = 0;
  for (int position = columns() - 1; position >= 0; --position) {
    if (free[position].term == term) exchange(position, columns() - ++last_width);
  }
}

void LeastSquaresNode::drop_last() {
  for (int column = 0; column < last_width; ++column) {
    forward.cut_last();
    if (invertible) backward.eliminate_last();
  }
  forget_last_term();
}

bool LeastSquaresNode::fix_last_of(LeastSquaresNode& parent) {
  inherit(parent);
  unit = parent.unit;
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
    if (forward.diagonal()[last] < least_accurate_pivot) return false;
    forward.eliminate_last();
  }
  return perfect || forward.corner() >= least_accurate_rss;
}

int LeastSquaresNode::inaccurate_column() {
  // No pivot of an invertible node can be small: see rebuild().
  if (invertible) return -1;
  const double* first = forward.diagonal();
  const double* found = std::find_if(first, first + columns(),
                                     [](double pivot) { return pivot < least_accurate_pivot; });
  return found == first + columns() ? -1 : static_cast<int>(found - first);
}

}  // namespace beamstep::detail::exact

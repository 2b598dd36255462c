#include "search/exact/least_squares/node.hpp"

#include <algorithm>
#include <cmath>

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
  for (int k = 0; k < 3; ++k) std::swap(curvature(position, k), curvature(later, k));
}

void LeastSquaresNode::move_last(int term) {
  last_width = 0;
  for (int position = columns() - 1; position >= 0; --position) {
    if (free[position].term == term) exchange(position, columns() - ++last_width);
  }
}

// With q the part of n on the positions, over its squares, and T = I - n q', b becomes T b and the
// inverse A becomes T A T' = A - n h' - h n', for h = A q - (q'A q) n / 2.
void LeastSquaresNode::choose_solution(int set, Span<int> positions) {
  const auto n = [&](int j) { return free[j].set == set ? curvature(j, 2) : 0; };
  double squares = 0;
  for (const int j : positions) squares += n(j) * n(j);
  std::vector<double> h(columns());
  double shift = 0;
  double variance = 0;
  for (const int j : positions) {
    shift += n(j) / squares * backward.border()[j];
    for (int i = 0; i < columns(); ++i) h[i] += n(j) / squares * backward.entry(i, j);
  }
  for (const int j : positions) variance += n(j) / squares * h[j];
  for (int i = 0; i < columns(); ++i) h[i] -= variance * n(i) / 2;
  for (int j = 0; j < columns(); ++j) {
    if (free[j].set != set) continue;
    backward.border()[j] -= shift * n(j);
    double& diagonal = backward.diagonal()[j];
    diagonal += diagonal_margin * (diagonal + variance * n(j) * n(j)) - n(j) * h[j];
    for (int i = 0; i < columns(); ++i) backward.entry(i, j) -= n(j) * h[i];
  }
}

void LeastSquaresNode::drop_last() {
  const int last = columns() - 1;
  const int set = invertible ? free[last].set : -1;
  const bool is_whole = set >= 0 && anchors[set] == 0;
  if (is_whole) {
    choose_solution(set, {&last, 1});
    backward.cut_last();
  }
  if (set >= 0) anchors[set] += std::pow(curvature(last, 0) * curvature(last, 2), 2);
  for (int column = 0; column < last_width; ++column) {
    forward.cut_last();
    if (invertible && !is_whole) backward.eliminate_last();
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
    anchors = parent.anchors;
  }
  forward.assign(parent.forward, parent.columns());
  for (int last = parent.columns() - 1; last >= columns(); --last) {
    if (forward.diagonal()[last] < least_accurate_pivot) return false;
    forward.eliminate_last();
  }
  return perfect || forward.corner() >= least_accurate_rss;
}

int LeastSquaresNode::inaccurate_column() {
  // No pivot of an invertible node can be small (see rebuild()), but that of the last free column
  // of a whole set, which TermRules bars.
  if (invertible) return -1;
  const double* first = forward.diagonal();
  const double* found = std::find_if(first, first + columns(),
                                     [](double pivot) { return pivot < least_accurate_pivot; });
  return found == first + columns() ? -1 : static_cast<int>(found - first);
}

}  // namespace beamstep::detail::exact

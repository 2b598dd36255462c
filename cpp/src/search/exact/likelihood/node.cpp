#include "search/exact/likelihood/node.hpp"

#include <utility>

namespace beamstep::detail::exact {

void LikelihoodNode::move_last(int term) {
  last_width = 0;
  for (int position = columns() - 1; position >= 0; --position) {
    if (free[position].term == term) std::swap(free[position], free[columns() - ++last_width]);
  }
}

void LikelihoodNode::drop_last(const Monitor& monitor, double& work) {
  for (int j = columns() - last_width; j < columns() && quadratic; ++j) {
    const double size = count_of(quadratic.basis()) * quadratic.expansion()->predictors();
    if (quadratic.drop(free[j].column, monitor)) work += 2 * size * size * size;
  }
  for (int j = columns() - last_width; j < columns(); ++j) {
    if (free[j].dependent) work_before = -infinity;  // a rebuild is due
  }
  is_fitted = is_rebuilt = is_shrunk = false;
  forget_last_term();
}

void LikelihoodNode::fix_last_of(LikelihoodNode& parent) {
  inherit(parent);
  fixed_fit = parent.fixed_fit;
  independent = parent.independent;
  least_loss = parent.least_loss;
  quadratic.assign(parent.quadratic);
  is_fitted = parent.is_fitted;
  is_rebuilt = parent.is_rebuilt;
  gains.clear();
  shrunk_fit = parent.shrunk_fit;
  least_shrunk_loss = parent.least_shrunk_loss;
  is_shrunk = parent.is_shrunk;
  rebuilding_cost = parent.rebuilding_cost;
}

}  // namespace beamstep::detail::exact

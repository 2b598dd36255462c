// Which terms are needed, alone or as one of several that stand in for each other.
#pragma once

#include "beamstep/select.hpp"
#include "constraints/constraints.hpp"
#include "methods/select/model_list.hpp"

namespace beamstep::detail {

/// A rival of the best model that trails it by more carries under a thousandth of its weight.
constexpr double rival_window = 14;

/// `rivals` has the models within rival_window that add, drop or swap one term of the best.
std::vector<Group> needed_groups(const std::vector<ModelList::Entry*>& wanted,
                                 const ModelList& rivals, const Terms& terms,
                                 const Constraints& constraints);

}  // namespace beamstep::detail

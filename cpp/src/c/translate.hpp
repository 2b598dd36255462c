// Between the C structures and the C++ ones. The core checks values; this checks only pointers.
#pragma once

#include <vector>

#include "beamstep/beamstep.h"
#include "beamstep/beamstep.hpp"

namespace beamstep::detail::c {

std::vector<int> from_c(beamstep_integers list, const char* name);
MatrixView from_c(const beamstep_matrix& x);
VectorView from_c(const double* values, Index rows);
Data from_c(const beamstep_data* data);
Control from_c(const beamstep_control* control);
MultiPathOptions from_c(const beamstep_multipath_options& options);
SelectOptions from_c(const beamstep_select_options& options);
BeamOptions from_c(const beamstep_beam_options& options);
BestSubsetOptions from_c(const beamstep_best_subset_options& options);
Coefficients from_c(const beamstep_model& model);

beamstep_multipath_options to_c(const MultiPathOptions& options);
beamstep_beam_options to_c(const BeamOptions& options);
beamstep_best_subset_options to_c(const BestSubsetOptions& options);

// These point into their argument.
beamstep_integers to_c(const std::vector<int>& list);
beamstep_model to_c(const Model& model, Family family);

}  // namespace beamstep::detail::c

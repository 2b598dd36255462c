// beamstep: regression variable selection that returns all the good models.
//
// Every function checks its input and throws std::invalid_argument with the cause. None keeps
// state or prints, so any may be called from several threads at once.
#pragma once

#include "beamstep/baselines.hpp"
#include "beamstep/beam.hpp"
#include "beamstep/exact.hpp"
#include "beamstep/fit.hpp"
#include "beamstep/inference.hpp"
#include "beamstep/multipath.hpp"
#include "beamstep/pooled.hpp"
#include "beamstep/select.hpp"
#include "beamstep/summary.hpp"
#include "beamstep/survival.hpp"

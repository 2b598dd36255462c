// Test data as the C interface takes it.
#pragma once

#include <beamstep/beamstep.h>

#include "synthetic.hpp"

namespace beamstep::tests {

inline beamstep_integers view_of(const std::vector<int>& list) {
  return {list.data(), static_cast<int>(list.size())};
}

inline beamstep_data view_of(const Synthetic& problem) {
  const auto given = [](const std::vector<double>& values) {
    return values.empty() ? nullptr : values.data();
  };
  const Data& settings = problem.settings;
  return {static_cast<int>(settings.family),
          {problem.x.data(), problem.rows, problem.columns, 1, problem.rows},
          given(problem.y),
          given(problem.event),
          given(problem.weights),
          given(problem.offset),
          view_of(settings.term_of_column),
          view_of(settings.forced),
          view_of(settings.excluded),
          {},
          {},
          {},
          nullptr,
          0,
          0,
          {},
          BEAMSTEP_LIKELIHOOD_WEIGHTS,
          {},
          1,
          given(problem.start),
          given(problem.strata),
          settings.power};
}

struct Owner {
  Owner() = default;
  Owner(const Owner&) = delete;
  ~Owner() { beamstep_free_result(result); }
  const beamstep_result* operator->() const { return result; }

  beamstep_result* result = nullptr;
};

}  // namespace beamstep::tests

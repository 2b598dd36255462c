// All that the core knows of a family. Adding one means a file here and a row in family.cpp.
#pragma once

#include <memory>
#include <vector>

#include "beamstep/data.hpp"

namespace beamstep::detail {

class Likelihood;
class Sample;

struct FamilyRules {
  const char* name;
  bool needs_event;
  /// Refuses a response that is wrong on any of the given rows. May be null.
  void (*check)(const Data& data, const std::vector<Index>& rows);
  /// The positions of `rows`, in the order that the likelihood wants. May be null.
  std::vector<Index> (*order)(const Data& data, const std::vector<Index>& rows);
  /// Throws StartFailure where no model can be fitted. Null for least squares.
  std::unique_ptr<Likelihood> (*likelihood)(const Sample& sample);
  /// Means from a row-major block of linear predictors.
  std::vector<double> (*means)(VectorView linear, int predictors);
};

extern const FamilyRules binomial_rules;
extern const FamilyRules poisson_rules;
extern const FamilyRules negative_binomial_rules;
extern const FamilyRules multinomial_rules;
extern const FamilyRules cox_rules;

/// FamilyRules::likelihood for a class that is built from a sample.
template <class Kind>
std::unique_ptr<Likelihood> make_likelihood(const Sample& sample) {
  return std::make_unique<Kind>(sample);
}

const FamilyRules& rules_of(Family family);

}  // namespace beamstep::detail

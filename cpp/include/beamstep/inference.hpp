// Intervals and p-values for a model that a search chose, given that it was chosen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "beamstep/multipath.hpp"

namespace beamstep {

/// Why a model was reported. The defaults describe the best model of build_paths.
struct SelectionRule {
  /// The search's options. Of a beam or an exact search, only the scoring, K (its max_size) and
  /// for a beam L (its width) are read.
  PathOptions search;
  bool by_size = false;  ///< it competed only with models of its own size, as in a beam
  bool exact = false;    ///< it competed with all models, and not just those that steps reach
  /// It is within this much of the best score. Models of the forest that are further ahead of it
  /// than this were passed over, and are no rivals.
  double Delta = 0;
  /// Give up after this many multiply-adds.
  std::optional<double> most_work;
};

/// The values of one estimate at which the search would have reported the same model.
struct Truncation {
  /// A position in Fit's coefficients.values or, for the test of a whole term, that term.
  int target = 0;
  /// The coefficients tested. If several, `estimate` is the root of their Wald statistic.
  int dimensions = 1;
  double estimate = 0;
  double standard_error = 1;
  /// Ascending pairs (from, to), in standard errors from the estimate. Empty if they are unknown.
  std::vector<double> pieces;
};

struct Selective {
  std::string refusal;  ///< why there are no intervals; empty if there are
  /// One for each coefficient that is neither aliased nor unbounded, then one for each term
  /// that has several.
  std::vector<Truncation> truncations;
  double freedom = 0;  ///< of Student's t; infinite for the normal distribution
  /// Bonferroni's factor: the coefficients that the search could have reported or, if that is
  /// more, 1 over the chance that the criterion admits a column of noise.
  double multiplicity = 1;
  bool is_unfinished = false;  ///< the refusal is for SelectionRule::most_work alone
};

/// Repeats the search along a line through each estimate of forest.models[position]. The forest
/// must come from these data. Only its models' terms and scores are read.
BEAMSTEP_API Selective condition_on_selection(const Data& data, const Forest& forest, int position,
                                              const SelectionRule& rule = {},
                                              const Control& control = {});

/// The test of a whole term has only a p-value.
struct Interval {
  double lower = 0;
  double upper = 0;
  double p_value = 1;  ///< below 1 - level where the interval leaves out 0
};

/// One for each of selective.truncations. It reads no data, and every interval is finite.
BEAMSTEP_API std::vector<Interval> selective_intervals(const Selective& selective,
                                                       double level = 0.95);

}  // namespace beamstep

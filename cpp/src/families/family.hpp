// All that the core knows of a family. Adding one means a file here and a row in family.cpp.
#pragma once

#include <memory>
#include <vector>

#include "data/rows.hpp"

namespace beamstep::detail {

class Likelihood;
struct CheckedResponse;

struct FamilyRules {
  const char* name;
  /// Refuses a response that is wrong for the family, and corrects its rounding. May be null.
  void (*check)(CheckedResponse& response);
  /// Throws StartFailure where no model can be fitted. Null for least squares.
  std::unique_ptr<Likelihood> (*likelihood)(const Rows& rows);
  /// The inverse link, on a row-major block of linear predictors.
  std::vector<double> (*means)(VectorView linear, int predictors);
  /// One row's deviance from its means. Null where the likelihood is no sum over rows.
  double (*deviance)(double y, const double* means, double shape);
  bool has_classes = false;  ///< a mean for each class, and a linear predictor for all but one
  bool needs_event = false;
  bool estimates_scale = false;       ///< so that weights can be precisions
  bool may_be_overdispersed = false;  ///< the variance can exceed what the likelihood implies
  bool shares_slopes = false;         ///< the linear predictors differ only by their Thresholds

  bool is_least_squares() const { return likelihood == nullptr; }
};

const FamilyRules& rules_of(Family family);

/// FamilyRules::likelihood for a class that is built from rows.
template <class Kind>
std::unique_ptr<Likelihood> make_likelihood(const Rows& rows) {
  return std::make_unique<Kind>(rows);
}

/// FamilyRules::means for a log link.
std::vector<double> exponential_means(VectorView linear, int predictors);
/// The deviance of an outcome that was given this probability. It is finite, even at 0.
double class_deviance(double probability);
/// FamilyRules::deviance for a family that has classes.
double label_deviance(double y, const double* means, double shape);

/// A response that its family accepts. It owns the vectors that had to be corrected.
struct CheckedResponse : Response {
  CheckedResponse() = default;
  CheckedResponse(const FamilyRules& family, const Response& given, Index row_count);

  /// Makes one of its vectors a copy that may be written.
  double* edit(VectorView& vector);
  /// Refuses with `rule` unless y or event is a whole number from 0 to `most`, but for rounding.
  void make_whole(VectorView& vector, double most, const char* rule);
  /// Refuses unless y numbers classes from 0, without gaps. Returns the rows in each.
  std::vector<Index> make_classes();

  /// Frequency weights move here, and leave `weights` empty. Sampling weights get a mean of 1.
  VectorView frequencies;
  std::vector<Index> rows;  ///< those of positive weight, ascending
  /// Positions in `rows`, in the order that the family wants. Empty if any order will do.
  std::vector<Index> order;

 private:
  void apply_weight_type(const FamilyRules& family);

  std::vector<std::unique_ptr<double[]>> copies_;
};

constexpr int most_classes = 200;

/// Beyond this, sums of squares in the user's units would leave the range of a double.
constexpr double largest_value = 1e100;

}  // namespace beamstep::detail

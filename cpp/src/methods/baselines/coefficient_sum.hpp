#pragma once

#include <vector>

#include "beamstep/forest.hpp"
#include "support/span.hpp"

namespace beamstep::detail {

/// A weighted sum of coefficients over different columns.
class CoefficientSum {
 public:
  explicit CoefficientSum(int predictors = 1) : predictors_(predictors), sums_(predictors) {}

  /// `values` is row-major (1 + columns) x predictors. The columns may be in any order.
  void add(Span<int> columns, const double* values, double weight) {
    for (int k = 0; k < predictors_; ++k) sums_[k] += weight * *values++;
    for (const int column : columns) {
      if (column >= count_of(held_)) {
        held_.resize(Index{column} + 1);
        sums_.resize((Index{column} + 2) * predictors_);
      }
      held_[column] = 1;
      double* sums = &sums_[(Index{column} + 1) * predictors_];
      for (int k = 0; k < predictors_; ++k) sums[k] += weight * *values++;
    }
  }

  /// Over the columns that any part has held.
  Coefficients total() const {
    Coefficients result{{}, predictors_, {sums_.begin(), sums_.begin() + predictors_}};
    for (int column = 0; column < count_of(held_); ++column) {
      if (held_[column] == 0) continue;
      result.columns.push_back(column);
      append<double>(result.values, {&sums_[(Index{column} + 1) * predictors_], predictors_});
    }
    return result;
  }

 private:
  int predictors_;
  std::vector<double> sums_;
  std::vector<int> held_;
};

}  // namespace beamstep::detail

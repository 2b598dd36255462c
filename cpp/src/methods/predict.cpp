#include <cmath>

#include "beamstep/fit.hpp"
#include "families/family.hpp"
#include "methods/mixture.hpp"
#include "support/checks.hpp"

namespace beamstep {

using detail::require;

std::vector<double> linear_predictor(const Coefficients& coefficients, const MatrixView& x,
                                     VectorView offset) {
  const Index predictors = coefficients.predictors;
  const std::vector<double>& values =
      coefficients.shrunk.empty() ? coefficients.values : coefficients.shrunk;
  require(predictors >= 1 && values.size() == (coefficients.columns.size() + 1) * predictors,
          "the coefficients do not match their columns in number");
  require(x.rows >= 0 && (x.values != nullptr || x.rows == 0 || x.columns == 0), "x has no values");
  require(offset.empty() || offset.size == x.rows, "offset needs one value for each row of x");
  for (const int column : coefficients.columns) {
    require(column >= 0 && column < x.columns, "the model uses column ", column, ", but x has ",
            x.columns, " columns");
  }
  std::vector<double> result(x.rows * predictors);
  for (Index row = 0; row < x.rows; ++row) {
    double* out = &result[row * predictors];
    const double* slope = values.data();
    const double shift = offset.empty() ? 0 : offset[row];
    require(std::isfinite(shift), "offset is not finite at row ", row);
    for (Index k = 0; k < predictors; ++k) out[k] = shift + *slope++;
    for (const int column : coefficients.columns) {
      if (!std::isfinite(x(row, column))) throw NonFiniteValue(row, column);
      for (Index k = 0; k < predictors; ++k) out[k] += x(row, column) * *slope++;
    }
  }
  return result;
}

std::vector<double> inverse_link(Family family, VectorView linear, int predictors) {
  require(predictors == 1 || (detail::rules_of(family).has_classes && predictors > 1), "the ",
          detail::rules_of(family).name, " family cannot have ", predictors, " linear predictors");
  require(linear.size >= 0 && linear.size % predictors == 0,
          "the linear predictors do not fill whole rows");
  return detail::rules_of(family).means(linear, predictors);
}

std::vector<double> unit_deviances(Family family, VectorView y, VectorView means, double shape) {
  const detail::FamilyRules& rules = detail::rules_of(family);
  require(rules.deviance != nullptr, "a row has no deviance of its own in the ", rules.name,
          " family");
  const Index width = rules.has_classes && y.size > 0 ? means.size / y.size : 1;
  require(y.size >= 0 && means.size == width * y.size, "the means do not match y in number");
  std::vector<double> result(y.size);
  for (Index row = 0; row < y.size; ++row) {
    require(!rules.has_classes || (y[row] >= 0 && y[row] < static_cast<double>(width)), "row ", row,
            " has no class");
    result[row] = rules.deviance(y[row], means.values + row * width, shape);
  }
  return result;
}

std::vector<double> predict(Family family, const std::vector<Coefficients>& models,
                            const MatrixView& x, VectorView offset,
                            const std::vector<double>& weights) {
  const detail::FamilyRules& rules = detail::rules_of(family);
  require(offset.empty() || !rules.has_classes || rules.shares_slopes, "the ", rules.name,
          " family takes no offset");
  return detail::weighted_mean(models, weights, [&](std::size_t model) {
    const std::vector<double> linear = linear_predictor(models[model], x, offset);
    return inverse_link(family, linear, models[model].predictors);
  });
}

}  // namespace beamstep

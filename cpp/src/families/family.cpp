#include "families/family.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "support/checks.hpp"

namespace beamstep {
namespace detail {

extern const FamilyRules gaussian_rules, binomial_rules, poisson_rules, negative_binomial_rules,
    multinomial_rules, cox_rules, gamma_rules, tweedie_rules, ordinal_rules;

namespace {

// In the order of Family.
constexpr const FamilyRules* families[] = {
    &gaussian_rules,    &binomial_rules, &poisson_rules, &negative_binomial_rules,
    &multinomial_rules, &cox_rules,      &gamma_rules,   &tweedie_rules,
    &ordinal_rules};

void check_vector(VectorView vector, const char* name, Index rows, bool needed) {
  if (vector.empty() && !needed) return;
  require(vector.size == rows, name, " has ", vector.size, " values, but x has ", rows, " rows");
  require(vector.values != nullptr, name, " has no values");
  for (Index row = 0; row < rows; ++row) {
    require(std::abs(vector[row]) <= largest_value, name, " is ", vector[row], " at row ", row,
            "; it must be finite, and at most 1e100 in size");
  }
}

}  // namespace

const FamilyRules& rules_of(Family family) {
  require(static_cast<std::size_t>(family) < std::size(families), "unknown family");
  return *families[static_cast<int>(family)];
}

std::vector<double> exponential_means(VectorView linear, int /*predictors*/) {
  std::vector<double> result(linear.size);
  for (Index i = 0; i < linear.size; ++i) result[i] = std::exp(linear[i]);
  return result;
}

double class_deviance(double probability) {
  return -2 * std::log(std::max(probability, std::numeric_limits<double>::epsilon()));
}

double label_deviance(double y, const double* means, double /*shape*/) {
  return class_deviance(means[static_cast<int>(y)]);
}

CheckedResponse::CheckedResponse(const FamilyRules& family, const Response& given, Index row_count)
    : Response(given) {
  check_vector(y, "y", row_count, true);
  check_vector(weights, "weights", row_count, false);
  check_vector(offset, "offset", row_count, false);
  require(family.needs_event || event.empty(), "the ", family.name, " family takes no event");
  check_vector(event, "event", row_count, family.needs_event);
  require(family.needs_event || (start.empty() && strata.empty()), "the ", family.name,
          " family takes no start and no strata");
  check_vector(start, "start", row_count, false);
  check_vector(strata, "strata", row_count, false);

  rows.reserve(row_count);
  double top_weight = 0;
  for (Index row = 0; row < row_count; ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    require(weight >= 0, "weights must not be negative, but row ", row, " has ", weight);
    top_weight = std::max(top_weight, weight);
    if (weight > 0) rows.push_back(row);
  }
  require(top_weight >= 1 / largest_value, "weights must be at least 1e-100 on some row");
  apply_weight_type(family);
  if (family.check) family.check(*this);
}

void CheckedResponse::apply_weight_type(const FamilyRules& family) {
  constexpr double most_individuals = 1e15;  // so that every sum of counts is exact
  require(weight_type >= WeightType::unstated && weight_type <= WeightType::likelihood,
          "unknown weight_type");
  if (weights.empty()) return;
  require(weight_type != WeightType::precision || family.estimates_scale, "the ", family.name,
          " family has no variance of its own, so its weights cannot be precisions");
  if (weight_type == WeightType::frequency) {
    make_whole(weights, most_individuals, "frequency weights must be whole numbers up to 1e15");
  }
  double total = 0;
  for (const Index row : rows) total += weights[row];
  const auto differs = [&](Index row) { return weights[row] != weights[rows[0]]; };
  if (weight_type == WeightType::frequency) {
    require(total <= most_individuals, "frequency weights must sum to at most 1e15");
    rows.erase(
        std::remove_if(rows.begin(), rows.end(), [&](Index row) { return weights[row] == 0; }),
        rows.end());
    require(!rows.empty(), "frequency weights must be at least 1 on some row");
    frequencies = std::exchange(weights, {});
  } else if (weight_type == WeightType::sampling &&
             std::any_of(rows.begin(), rows.end(), differs)) {
    const double mean = total / static_cast<double>(rows.size());
    double* scaled = edit(weights);
    for (const Index row : rows) scaled[row] /= mean;
  } else if (weight_type == WeightType::sampling) {
    weights = {};
  }
}

double* CheckedResponse::edit(VectorView& vector) {
  double* copy = copies_.emplace_back(std::make_unique<double[]>(vector.size)).get();
  std::copy_n(vector.values, vector.size, copy);
  vector.values = copy;
  return copy;
}

// R's dpois allows the same share, which covers arithmetic in single precision. Huge counts do not
// get so much that a real fraction passes.
void CheckedResponse::make_whole(VectorView& vector, double most, const char* rule) {
  constexpr double relative_rounding = 1e-7;
  constexpr double most_rounding = 0.01;
  double* copy = nullptr;
  for (const Index row : rows) {
    const double value = vector[row];
    if (value >= 0 && value <= most && value == std::floor(value)) continue;
    const double whole = std::round(value) + 0.0;
    const double allowed = std::min(relative_rounding * std::max(whole, 1.0), most_rounding);
    require(whole >= 0 && whole <= most && std::abs(value - whole) <= allowed, rule, ", but row ",
            row, " has ", std::setprecision(15), value);
    if (!copy) copy = edit(vector);
    copy[row] = whole;
  }
}

std::vector<Index> CheckedResponse::make_classes() {
  make_whole(y, most_classes - 1, "y must be a class number below 200");
  std::vector<Index> counts;
  for (const Index row : rows) {
    const auto label = static_cast<std::size_t>(y[row]);
    counts.resize(std::max(counts.size(), label + 1));
    ++counts[label];
  }
  const auto missing = std::find(counts.begin(), counts.end(), 0);
  require(missing == counts.end(), "class ", missing - counts.begin(),
          " of y has no row of positive weight; number the classes from 0 without gaps");
  return counts;
}

}  // namespace detail

Family family_named(const std::string& name) {
  for (std::size_t index = 0; index < std::size(detail::families); ++index) {
    if (name == detail::families[index]->name) return static_cast<Family>(index);
  }
  detail::refuse("unknown family: ", name);
}

std::vector<double> checked_response(Family family, const Response& response) {
  const detail::CheckedResponse checked(detail::rules_of(family), response, response.y.size);
  return {checked.y.values, checked.y.values + checked.y.size};
}

}  // namespace beamstep

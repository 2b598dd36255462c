#include "beamstep/baselines.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <stdexcept>

#include "beamstep/beam.hpp"
#include "beamstep/fit.hpp"

namespace {

using namespace beamstep;

// The last column repeats the first.
struct Collinear {
  static constexpr Index rows = 40;
  static constexpr Index columns = 12;
  std::vector<double> x = std::vector<double>(rows * columns);
  std::vector<double> y = std::vector<double>(rows);
  Data data;

  Collinear() {
    std::mt19937 random(1);
    for (double& value : x) value = static_cast<double>(random() % 1000) / 100;
    for (Index i = 0; i < rows; ++i) {
      x[(columns - 1) * rows + i] = x[i];
      y[i] = x[i] - x[rows + i] + static_cast<double>(random() % 100) / 20;
    }
    data.x = MatrixView::column_major(x.data(), rows, columns);
    data.y = y;
  }

  void check_same_predictions(const Coefficients& ours, const Coefficients& expected) const {
    const std::vector<double> left = linear_predictor(ours, data.x);
    const std::vector<double> right = linear_predictor(expected, data.x);
    for (Index i = 0; i < rows; ++i) CHECK(std::abs(left[i] - right[i]) < 1e-10);
  }
};

TEST_CASE_FIXTURE(Collinear, "refit_path equals fitting each set by itself") {
  const std::vector<std::vector<int>> sets{{}, {0, 3}, {0, 3, 5, 11}, {3, 11}, {1}, {1, 2, 3}};
  const std::vector<Coefficients> path = refit_path(data, sets);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    check_same_predictions(path[i], fit(data, sets[i]).model.coefficients);
  }
  CHECK_THROWS_AS(refit_path(data, {{12}}), std::invalid_argument);
}

TEST_CASE_FIXTURE(Collinear, "complete subsets end at the fit of every term") {
  const std::vector<Coefficients> path = complete_subsets(data, {20, std::nullopt, 7});
  REQUIRE(path.size() == 13);
  check_same_predictions(path[12],
                         fit(data, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}).model.coefficients);
}

TEST_CASE_FIXTURE(Collinear, "bagging one draw of all rows is forward stepwise") {
  BaggingOptions options;
  options.draws.resamples.emplace_back();
  for (Index i = 0; i < rows; ++i) options.draws.resamples[0].push_back(i);
  const std::vector<Coefficients> bagged = bagged_stepwise(data, options);
  const std::vector<Combined> stepwise =
      combine_beam(beam_search(data, {1, std::nullopt, {}}), Combination::bic);
  REQUIRE(stepwise.size() == 12);
  for (std::size_t size = 0; size < 12; ++size) {
    check_same_predictions(bagged[size], stepwise[size].mean);
  }
  check_same_predictions(bagged[12], stepwise[11].mean);
}

}  // namespace

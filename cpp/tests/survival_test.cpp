// Strata, start times and survival curves, against sums that are made afresh for every event.
#include <map>

#include "c_views.hpp"

namespace beamstep::tests {
namespace {

// Efron's jump of the baseline hazard, by stratum and time.
std::map<std::pair<double, double>, double> jumps_of(const Synthetic& problem,
                                                     const std::vector<double>& linear) {
  std::map<std::pair<double, double>, double> jumps;
  for (Index i = 0; i < problem.rows; ++i) {
    if (problem.event[i] == 0 || problem.weights[i] == 0) continue;
    double others = 0, tied = 0, weight = 0, count = 0, earlier = 0;
    for (Index j = 0; j < problem.rows; ++j) {
      const bool has_entered = problem.start.empty() || problem.start[j] < problem.y[i];
      if (problem.strata[j] != problem.strata[i] || problem.y[j] < problem.y[i] || !has_entered ||
          problem.weights[j] == 0) {
        continue;
      }
      const bool is_tied = problem.event[j] == 1 && problem.y[j] == problem.y[i];
      (is_tied ? tied : others) += problem.weights[j] * std::exp(linear[j]);
      weight += is_tied ? problem.weights[j] : 0;
      count += is_tied;
      earlier += is_tied && j < i;
    }
    jumps[{problem.strata[i], problem.y[i]}] +=
        weight / count / (others + tied * (1 - earlier / count));
  }
  return jumps;
}

}  // namespace

TEST_CASE("survival curves follow each stratum's risk sets, in C++ and in C") {
  for (int seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Synthetic problem(Family::cox, 150, 3, seed);
    problem.add_weights();
    problem.add_offset();
    problem.add_strata(1 + seed);
    if (seed % 2 == 1) problem.add_starts();
    for (Index row = 0; seed >= 4 && row < problem.rows; ++row) {
      problem.offset[row] += 40 * problem.strata[row];
    }
    const Data data = problem.data();
    const std::vector<Coefficients> models{fit(data, {0, 1, 2}).model.coefficients};
    const std::vector<double> linear = linear_predictor(models[0], data.x, data.offset);
    const std::vector<double> times{12, 0, 3.5, 1e9};
    const BaselineHazards baselines = baseline_hazards(data, models);
    const std::vector<double> survival =
        predict_survival(baselines, models, data.x, times, data.strata, data.offset);
    const auto jumps = jumps_of(problem, linear);
    const std::vector<double> expected = expected_events(data, models[0]);
    double score = 0;
    for (Index row = 0; row < problem.rows; ++row) {
      score += problem.weights[row] * (problem.event[row] - expected[row]) * data.x(row, 1);
      for (std::size_t t = 0; t < times.size(); ++t) {
        double hazard = 0;
        for (const auto& [at, jump] : jumps) {
          hazard += at.first == problem.strata[row] && at.second <= times[t] ? jump : 0;
        }
        REQUIRE(is_close(survival[row * 4 + t], std::exp(-hazard * std::exp(linear[row])), 1e-10));
      }
    }
    CHECK(std::abs(score) < 1e-8);

    const beamstep_data view = view_of(problem);
    const int terms[] = {0, 1, 2};
    Owner owner;
    REQUIRE(beamstep_fit(&view, {terms, 3}, nullptr, &owner.result, nullptr) == BEAMSTEP_OK);
    std::vector<double> out(survival.size());
    const auto predict = [&](const double* strata, Index count) {
      return beamstep_predict_survival(&view, owner->models, nullptr, 1, view.x, view.offset,
                                       strata, times.data(), 4, out.data(), count, nullptr);
    };
    CHECK(predict(view.strata, 600) == BEAMSTEP_OK);
    CHECK(out == survival);
    CHECK(predict(view.strata, 599) == BEAMSTEP_INVALID_ARGUMENT);
    CHECK(predict(view.offset, 600) == BEAMSTEP_INVALID_ARGUMENT);
    CHECK((predict(nullptr, 600) == BEAMSTEP_OK) == (seed == 0));
  }
}

TEST_CASE("starts and strata are refused where they have no meaning") {
  Synthetic problem(Family::cox, 30, 2, 1);
  problem.start = problem.y;
  CHECK_THROWS_WITH(fit(problem.data(), {0}), doctest::Contains("before the stop"));
  Synthetic counts(Family::poisson, 30, 2, 1);
  counts.add_strata(2);
  CHECK_THROWS_WITH(fit(counts.data(), {0}), doctest::Contains("no strata"));
  CHECK_THROWS_WITH(baseline_hazards(counts.data(), {}), doctest::Contains("only the cox"));
}

}  // namespace beamstep::tests

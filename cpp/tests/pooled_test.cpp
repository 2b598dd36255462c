// The pooled beam reaches the same fit by different routes.
#include "synthetic.hpp"

namespace beamstep::tests {

TEST_CASE("the subset of all terms is the ridge on all terms") {
  Synthetic problem(Family::gaussian, 60, 11, 1);
  problem.add_weights();
  problem.add_offset();
  problem.add_factor();
  problem.settings.forced = {3};
  const PooledBeam beam = pooled_beam(problem.data(), {10, 11});
  const std::size_t sizes = beam.subsets.size() / beam.ridge.size();
  for (std::size_t k = 0; k < beam.ridge.size(); ++k) {
    const Coefficients& largest = beam.subsets[(k + 1) * sizes - 1].mean;
    REQUIRE(largest.columns == beam.ridge[k].mean.columns);
    for (std::size_t j = 0; j < largest.values.size(); ++j) {
      CHECK(is_close(largest.values[j], beam.ridge[k].mean.values[j], 1e-10));
    }
  }
}

TEST_CASE("on wide data the least penalised ridge interpolates") {
  Synthetic problem(Family::gaussian, 21, 150, 2);
  problem.add_factor();
  problem.settings.forced = {0};
  const Data data = problem.data();
  const std::vector<double> fitted = linear_predictor(pooled_beam(data).ridge.back().mean, data.x);
  for (Index row = 0; row < problem.rows; ++row) CHECK(is_close(fitted[row], problem.y[row], 1e-6));
}

TEST_CASE("cross-validation is the pool of each fold's own search") {
  for (const Family family : all_families) {
    if (family == Family::ordinal) continue;
    INFO("family ", static_cast<int>(family));
    Synthetic problem(family, 120, 8, 3);
    problem.add_weights();
    problem.add_factor();
    const Data data = problem.data();
    const std::vector<Split> splits = random_folds(data, 4, 0);
    std::vector<PooledFold> folds;
    std::vector<int> times_held_out(problem.rows);
    for (const Split& split : splits) {
      std::vector<double> weights(problem.rows);
      for (const Index row : split.training) weights[row] = problem.weights[row];
      for (const Index row : split.held_out) ++times_held_out[row];
      Data training = data;
      training.weights = weights;
      folds.push_back({pooled_beam(training), split.held_out, {}});
    }
    for (Index row = 0; row < problem.rows; ++row) {
      CHECK(times_held_out[row] == (problem.weights[row] > 0 ? 1 : 0));
    }
    const PooledModel whole = cross_validate(data, splits);
    const std::vector<double> means = predict_pooled(family, whole, data.x);
    const std::vector<double> expected =
        predict_pooled(family, pool(pooled_beam(data), data, folds), data.x);
    // The routes centre the columns differently. Least squares is exact, but the other fits stop
    // within 0.003 of their loss, which leaves about sqrt(2 x 0.003 x 9 / 90) in a linear
    // predictor.
    const double accuracy = family == Family::gaussian ? 1e-6 : 0.025;
    for (std::size_t i = 0; i < means.size(); ++i) CHECK(is_close(means[i], expected[i], accuracy));
    Control two_threads;
    two_threads.threads = 2;
    CHECK(cross_validate(data, splits, {}, two_threads).weights == whole.weights);
  }
}

TEST_CASE("a far outlier counts in full only in a selected column") {
  Synthetic problem(Family::gaussian, 200, 12, 4, 2);
  const Data data = problem.data();
  const PooledModel model = cross_validate(data, random_folds(data, 5, 0));
  const auto predicted_at = [&](int column, double value) {
    std::vector<double> row(problem.columns);
    row[column] = value;
    return predict_pooled(data.family, model,
                          MatrixView::row_major(row.data(), 1, problem.columns))[0];
  };
  CHECK(predicted_at(0, 2e3) - predicted_at(0, 1e3) > 1e3);
  CHECK(predicted_at(11, 2e3) == predicted_at(11, 1e3));
  CHECK(predicted_at(11, 2) != predicted_at(11, 1));
}

TEST_CASE("the pooled beam keeps requirements, and refuses limits") {
  for (const Family family : {Family::gaussian, Family::binomial}) {
    Synthetic problem(family, 150, 6, 5, 2);
    Data data = problem.data();
    data.requirements = {{0, 5}};
    const PooledModel model = cross_validate(data, random_folds(data, 5, 0));
    REQUIRE(model.inclusion.size() == 6);
    CHECK(model.inclusion.front() > 0.9);
    CHECK(model.inclusion.back() >= model.inclusion.front() - 1e-12);

    data.never_together = {{1, 2}};
    CHECK_THROWS_WITH(pooled_beam(data), doctest::Contains("never_together"));
  }
}

}  // namespace beamstep::tests

// The pooled beam's searches and its ridge on all terms reach the same fit by different algebra.
#include "synthetic.hpp"

namespace beamstep::tests {

TEST_CASE("the subset of all terms is the ridge on all terms") {
  Synthetic problem(Family::gaussian, 60, 11, 1);
  problem.add_weights();
  problem.add_offset();
  problem.add_factor();
  problem.settings.forced = {3};
  const PooledBeam beam = pooled_beam(problem.data());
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

}  // namespace beamstep::tests

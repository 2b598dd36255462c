// The search's fast paths against the slow ways to the same answer.
#include "scorers/irls/scorer.hpp"
#include "search/frontier/frontier.hpp"
#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

// Bits 0 to 2 of the seed choose weights, an offset and a factor.
Synthetic varied(Family family, unsigned seed, double strength) {
  Synthetic problem(family, 60 + static_cast<int>(seed % 7) * 5, 9, seed, strength);
  if (seed & 1U) problem.add_weights();
  if (seed & 2U && family != Family::multinomial) problem.add_offset();
  if (seed & 4U) problem.add_factor();
  if (seed % 5 == 4) problem.settings.forced = {3};
  return problem;
}

Forest irls_forest(const Data& data, const detail::KeepRule& rule, Separation separation,
                   const std::vector<int>& counts, bool screening) {
  const detail::Monitor monitor{Control()};
  const detail::Problem problem(data, monitor);
  const auto sample =
      counts.empty() ? detail::Sample(problem)
                     : detail::Sample(problem, std::vector<Index>(counts.begin(), counts.end()));
  detail::FrontierSearch search(
      problem, rule, {Criterion::aic, 1, separation}, monitor,
      std::make_unique<detail::IrlsScorer>(problem, separation, monitor, screening));
  search.run(sample);
  return search.forest(false);
}

}  // namespace

TEST_CASE("screening changes no forest") {
  const detail::KeepRule paths{5, 1e-6, 2, 6};
  const detail::KeepRule beam{4, std::nullopt, detail::infinity, 3};
  int separated = 0;
  for (const Family family : all_families) {
    if (family == Family::gaussian) continue;
    for (unsigned seed = 0; seed < 24; ++seed) {
      INFO("family ", family, ", seed ", seed);
      const double strengths[] = {1, 4, 15};
      const Synthetic problem = varied(family, seed, strengths[seed / 8]);
      const Data data = problem.data();
      const auto separation = seed % 3 == 1 ? Separation::exclude : Separation::keep;
      const Index rows =
          problem.rows - std::count(problem.weights.begin(), problem.weights.end(), 0.0);
      for (const std::vector<int>& counts :
           {std::vector<int>(), draw_counts({}, rows, static_cast<int>(seed))}) {
        const detail::KeepRule& rule = counts.empty() && seed % 3 == 2 ? beam : paths;
        const Forest screened = irls_forest(data, rule, separation, counts, true);
        check_same_forest(screened, irls_forest(data, rule, separation, counts, false), 1e-9);
        separated += screened.models.back().perfect ? 1 : 0;
      }
    }
  }
  CHECK(separated > 0);
}

TEST_CASE("a beam's scores and predictions are those of fitting its members afresh") {
  for (const Family family : all_families) {
    for (const unsigned seed : {0U, 3U, 4U, 7U}) {
      INFO("family ", family, ", seed ", seed);
      const Synthetic problem = varied(family, seed, 1);
      const Data data = problem.data();
      for (const Model& member : beam_search(data, {2, 3, {}}).models) {
        const Fit fresh = fit(data, member.terms);
        CHECK(is_close(member.aic, fresh.model.aic, 1e-9));
        if (!fresh.unbounded.empty()) continue;
        const auto searched = predict(family, {member.coefficients}, data.x, data.offset);
        const auto fitted = predict(family, {fresh.model.coefficients}, data.x, data.offset);
        CHECK(std::equal(searched.begin(), searched.end(), fitted.begin(),
                         [](double a, double b) { return is_close(a, b, 1e-4); }));
      }
    }
  }
}

TEST_CASE("the layout of x changes no forest") {
  for (const Family family : all_families) {
    Synthetic problem = varied(family, 1, 1);
    const Index stride = 2 * problem.columns;
    std::vector<double> spaced(problem.rows * stride);
    std::vector<double> by_rows;
    for (Index row = 0; row < problem.rows; ++row) {
      for (Index j = 0; j < problem.columns; ++j) {
        by_rows.push_back(problem.at(row, j));
        spaced[(problem.rows - 1 - row) * stride + 2 * j] = problem.at(row, j);
      }
    }
    Data data = problem.data();
    const Forest expected = build_paths(data);
    data.x = MatrixView::row_major(by_rows.data(), problem.rows, problem.columns);
    check_same_forest(build_paths(data), expected, 1e-10);
    data.x = {&spaced[(problem.rows - 1) * stride], problem.rows, problem.columns, -stride, 2};
    check_same_forest(build_paths(data), expected, 1e-10);
  }
}

}  // namespace beamstep::tests

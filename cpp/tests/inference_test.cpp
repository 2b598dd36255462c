// Intervals after selection, through the public functions.
#include "synthetic.hpp"

namespace beamstep::tests {

TEST_CASE("a selected model's truncations hold its estimates, and its intervals are finite") {
  for (const Family family : {Family::gaussian, Family::binomial, Family::cox}) {
    Synthetic problem(family, 200, 9, 1);
    problem.add_factor();
    const Data data = problem.data();
    const Forest forest = build_paths(data);
    const int best = plausible_models(forest, {}).models[0];
    const Selective selective = condition_on_selection(data, forest, best);
    REQUIRE(selective.refusal.empty());
    const std::vector<Interval> intervals = selective_intervals(selective);
    REQUIRE(intervals.size() >= forest.models[best].terms.size());
    for (std::size_t at = 0; at < intervals.size(); ++at) {
      const std::vector<double>& ends = selective.truncations[at].pieces;
      CHECK((std::lower_bound(ends.begin(), ends.end(), 0.0) - ends.begin()) % 2 == 1);
      if (selective.truncations[at].dimensions > 1) continue;
      CHECK(std::isfinite(intervals[at].upper - intervals[at].lower));
      CHECK((intervals[at].lower * intervals[at].upper > 0) == (intervals[at].p_value < 0.05));
    }
    SelectionRule hurried;
    hurried.most_work = 1;
    CHECK(condition_on_selection(data, forest, best, hurried).is_unfinished);
    CHECK_THROWS_AS(condition_on_selection(data, forest, -1), std::invalid_argument);
  }
}

}  // namespace beamstep::tests

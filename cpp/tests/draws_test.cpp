// Draws of rows, and the summaries of data that comes in chunks.
#include <numeric>

#include "resampling/resampler.hpp"
#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

constexpr Resampling all_schemes[] = {Resampling::bootstrap, Resampling::subsample,
                                      Resampling::complementary_pairs};

DrawOptions draws_by(Resampling resampling, int B, std::uint64_t seed) {
  DrawOptions options;
  options.resampling = resampling;
  options.B = B;
  options.seed = seed;
  return options;
}

int total_of(const std::vector<int>& counts, Index first, Index last) {
  return std::accumulate(counts.begin() + first, counts.begin() + last, 0);
}

Data chunk_of(const Synthetic& problem, Index first, Index last) {
  Data chunk;
  chunk.x = {&problem.x[first], last - first, problem.columns, 1, problem.rows};
  chunk.y = {&problem.y[first], last - first};
  chunk.weights = {&problem.weights[first], last - first};
  chunk.offset = {&problem.offset[first], last - first};
  return chunk;
}

}  // namespace

TEST_CASE("a range of a draw equals that range of the whole draw") {
  Random random(5);
  for (const Resampling scheme : all_schemes) {
    for (const Index rows : {8, 300, 20'001}) {
      for (const Index block_length : {0, 3}) {
        DrawOptions options = draws_by(scheme, 4, rows);
        options.block_length = block_length;
        const detail::Resampler resampler(options, rows, nullptr);
        for (int draw = 0; draw < 4; ++draw) {
          const std::vector<int> whole = draw_counts(options, rows, draw);
          const Index first = random.below(rows);
          const Index last = first + 1 + random.below(rows - first);
          std::vector<Index> range;
          resampler.count(draw, first, last, range);
          CHECK(std::equal(range.begin(), range.end(), &whole[first], whole.data() + last));
        }
      }
    }
  }
}

// The count of a run of rows is binomial with replacement, and hypergeometric without.
TEST_CASE("the counts of a draw have the right mean and variance") {
  constexpr int draws = 600;
  constexpr Index rows = 3000;
  for (const Resampling scheme : {Resampling::bootstrap, Resampling::subsample}) {
    const bool replaces = scheme == Resampling::bootstrap;
    const double drawn = replaces ? 2400 : 1500;
    const std::pair<Index, Index> runs[] = {{0, 1500}, {700, 2900}, {1490, 1530}, {2990, 3000}};
    double sums[4] = {};
    double squares[4] = {};
    double absent = 0;
    for (int draw = 0; draw < draws; ++draw) {
      const std::vector<int> counts = draw_counts(draws_by(scheme, draws, 6), rows, draw);
      REQUIRE(total_of(counts, 0, rows) == drawn);
      absent += static_cast<double>(std::count(counts.begin(), counts.end(), 0));
      for (int k = 0; k < 4; ++k) {
        const double share = static_cast<double>(runs[k].second - runs[k].first) / rows;
        const double variance =
            drawn * share * (1 - share) * (replaces ? 1 : (rows - drawn) / (rows - 1));
        const double z =
            (total_of(counts, runs[k].first, runs[k].second) - drawn * share) / std::sqrt(variance);
        sums[k] += z;
        squares[k] += z * z;
      }
    }
    for (int k = 0; k < 4; ++k) {  // within four standard errors
      CHECK(std::abs(sums[k] / draws) < 4 / std::sqrt(draws));
      CHECK(std::abs(squares[k] / draws - 1) < 4 * std::sqrt(2.0 / draws));
    }
    const double expected = replaces ? std::pow(1 - 1.0 / rows, drawn) : 0.5;
    CHECK(std::abs(absent / (draws * rows) - expected) < 4 * 0.5 / std::sqrt(draws * rows));
  }
}

TEST_CASE("every subset of a few rows is drawn equally often") {
  constexpr int draws = 6000;
  std::vector<int> times(64);
  for (int draw = 0; draw < draws; ++draw) {
    int subset = 0;
    for (const int count : draw_counts(draws_by(Resampling::subsample, draws, 7), 6, draw)) {
      subset = 2 * subset + count;
    }
    ++times.at(subset);
  }
  REQUIRE(std::count(times.begin(), times.end(), 0) == 64 - 20);
  double chi_squared = 0;
  for (const int count : times) chi_squared += count > 0 ? std::pow(count - 300, 2) / 300 : 0;
  CHECK(chi_squared < 50.8);  // the 99.99% point on 19 degrees of freedom
}

TEST_CASE("draws keep clusters whole, strata in proportion and pairs apart") {
  for (const Resampling scheme : all_schemes) {
    DrawOptions options = draws_by(scheme, 10, 8);
    options.fraction = 0.5;
    for (int row = 0; row < 60; ++row) {
      options.clusters.push_back(row / 3);
      options.strata.push_back(row < 12 ? 9 : -4);
    }
    for (int draw = 0; draw < 10; ++draw) {
      const std::vector<int> counts = draw_counts(options, 60, draw);
      const std::vector<int> partner = draw_counts(options, 60, draw ^ 1);
      CHECK(total_of(counts, 0, 12) == 6);
      CHECK(total_of(counts, 12, 60) == 24);
      for (int row = 0; row < 60; ++row) {
        REQUIRE(counts[row] == counts[row - row % 3]);
        if (scheme == Resampling::complementary_pairs) REQUIRE(counts[row] + partner[row] == 1);
      }
    }
  }
}

TEST_CASE("merged summaries of chunks stand in for the rows") {
  Synthetic problem(Family::gaussian, 200, 7, 9);
  problem.add_weights();
  problem.add_offset();
  for (Index row = 0; row < problem.rows; ++row) problem.at(row, 2) += 1e9;
  const DrawOptions draws = draws_by(Resampling::bootstrap, 6, 10);
  const auto rows_before = [&](Index row) {
    return row - std::count(problem.weights.begin(), problem.weights.begin() + row, 0.0);
  };

  Data merged;
  std::vector<Summary> by_draw;
  const Index edges[] = {0, 1, 4, 90, 200};  // the first chunks have fewer rows than columns
  for (int k = 0; k < 4; ++k) {
    const Data chunk = chunk_of(problem, edges[k], edges[k + 1]);
    merged.summary = k == 0 ? summarise(chunk) : merge(summarise(chunk), *merged.summary);
    const auto parts = summarise_draws(chunk, draws, rows_before(edges[k]), rows_before(200));
    for (int draw = 0; draw < draws.B; ++draw) {
      if (k == 0) by_draw.push_back(parts[draw]);
      if (k > 0) by_draw[draw] = merge(by_draw[draw], parts[draw]);
    }
  }
  check_same_forest(build_paths(merged), build_paths(problem.data()), 1e-10);
  check_same_forest(beam_search(merged), beam_search(problem.data()), 1e-10);
  const std::vector<Draw> chunked = search_summaries(merged, {}, by_draw);
  const std::vector<Draw> whole = stability(problem.data(), {}, draws).draws;
  for (int draw = 0; draw < draws.B; ++draw) CHECK(chunked[draw].terms == whole[draw].terms);
}

}  // namespace beamstep::tests

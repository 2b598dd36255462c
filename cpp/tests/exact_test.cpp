// The exact searches against fitting every subset.
#include <doctest/doctest.h>

#include <algorithm>
#include <beamstep/beamstep.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>

#include "search/exact/search.hpp"
#include "synthetic.hpp"

using namespace beamstep;

namespace {

using Terms = std::vector<int>;
using Column = std::vector<long double>;

// Correlated columns and a response that owes something to the first few.
struct Example {
  Example(int row_count, int column_count, unsigned seed, double correlation = 0.5, int signals = 3)
      : rows(row_count), columns(column_count), engine(seed), x(rows * columns), y(rows) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) at(i, j) = noise() + (j ? correlation * at(i, j - 1) : 0);
      y[i] = 2 * noise();
      for (int j = 0; j < std::min(signals, columns); ++j) y[i] += at(i, j);
    }
  }
  double noise() { return static_cast<double>(engine()) / 0x1p31 - 1; }
  int below(int bound) { return static_cast<int>(engine() % static_cast<unsigned>(bound)); }
  double& at(int row, int column) { return x[column * rows + row]; }
  const Data& data() {
    settings.x = MatrixView::column_major(x.data(), rows, columns);
    settings.y = y;
    settings.weights = weights;
    settings.offset = offset;
    return settings;
  }
  int term_of(int column) const {
    return settings.term_of_column.empty() ? column : settings.term_of_column[column];
  }

  int rows;
  int columns;
  std::mt19937 engine;
  std::vector<double> x, y, weights, offset;
  Data settings;
};

bool holds(const Terms& terms, int term) { return std::count(terms.begin(), terms.end(), term); }

long double inner(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
}

// Rank and RSS by Gram-Schmidt, done twice.
std::pair<int, double> least_squares(Example& example, const Terms& terms) {
  std::vector<Column> basis;
  const auto residual = [&](auto value, std::size_t count) {
    Column column(example.rows);
    for (int i = 0; i < example.rows; ++i) {
      column[i] = value(i) * std::sqrt(example.weights.empty() ? 1.0L : example.weights[i]);
    }
    for (std::size_t k = 0; k < 2 * count; ++k) {
      const Column& direction = basis[k % count];
      const long double slope = inner(direction, column) / inner(direction, direction);
      for (int i = 0; i < example.rows; ++i) column[i] -= slope * direction[i];
    }
    return column;
  };
  basis.push_back(residual([](int) { return 1.0; }, 0));
  for (int j = 0; j < example.columns; ++j) {
    const int term = example.term_of(j);
    if (!holds(terms, term) && !holds(example.settings.forced, term)) continue;
    const auto value = [&](int i) { return example.at(i, j) - example.at(0, j); };
    const Column centred = residual(value, 1);
    const Column rest = residual(value, basis.size());
    if (inner(rest, rest) > 1e-14 * inner(centred, centred)) basis.push_back(rest);
  }
  const Column rest = residual(
      [&](int i) { return example.y[i] - (example.offset.empty() ? 0 : example.offset[i]); },
      basis.size());
  return {static_cast<int>(basis.size()), static_cast<double>(inner(rest, rest))};
}

// A bit for each candidate that is the term, or needs it.
int dependants(const Data& data, const Terms& candidates, int part) {
  int mask = 0;
  for (std::size_t j = 0; j < candidates.size(); ++j) mask |= (candidates[j] == part) << j;
  for (const auto& need : data.prerequisites) {
    if (need.second == part) mask |= dependants(data, candidates, need.first);
  }
  return mask;
}

// Every valid gaussian model, by size, then score, then terms.
std::vector<Model> brute_force(Example& example, Criterion criterion) {
  const Data& data = example.data();
  Terms candidates;
  for (int j = 0; j < example.columns; ++j) {
    const int term = example.term_of(j);
    if (holds(data.forced, term) || holds(data.excluded, term) || holds(candidates, term)) continue;
    candidates.insert(std::upper_bound(candidates.begin(), candidates.end(), term), term);
  }
  double n = example.rows;
  double log_weights = 0;
  for (const double weight : example.weights) {
    n -= weight == 0;
    log_weights += weight == 0 ? 0 : std::log(weight);
  }
  const auto count = static_cast<int>(candidates.size());
  std::vector<int> ranks;
  std::vector<Model> models;
  for (int mask = 0; mask < 1 << count; ++mask) {
    Model model;
    for (int j = 0; j < count; ++j) {
      if (mask >> j & 1) model.terms.push_back(candidates[j]);
    }
    const auto [rank, rss] = least_squares(example, model.terms);
    ranks.push_back(rank);
    bool valid = rank < n;
    for (const auto& [term, part] : data.prerequisites) {
      if (holds(model.terms, term) && !holds(model.terms, part) && !holds(data.forced, part)) {
        valid = false;
      }
    }
    for (int j = 0; j < count; ++j) {
      if (!(mask >> j & 1)) continue;
      const int others = mask & ~dependants(data, candidates, candidates[j]);
      if (ranks[others] == ranks[others | 1 << j]) valid = false;
    }
    const double k = rank + 1;
    const auto size = static_cast<double>(model.terms.size());
    if (!valid) continue;
    if (criterion == Criterion::aicc && n - k - 1 <= 0) continue;
    const double log_choices =
        std::lgamma(count + 1.0) - std::lgamma(size + 1) - std::lgamma(count - size + 1);
    const double penalties[] = {2 * k, 2 * k + 2 * k * (k + 1) / (n - k - 1), k * std::log(n),
                                k * std::log(n) + 2 * log_choices};
    model.score = n * (std::log(8 * std::atan(1.0) * rss / n) + 1) - log_weights +
                  penalties[static_cast<int>(criterion)];
    model.deviance = rss;
    model.parameters = rank + 1;
    models.push_back(model);
  }
  std::sort(models.begin(), models.end(), [](const Model& a, const Model& b) {
    return std::tuple(a.terms.size(), a.score, a.terms) <
           std::tuple(b.terms.size(), b.score, b.terms);
  });
  return models;
}

std::vector<Model> wanted(const std::vector<Model>& all, int max_size, int n_best, double Delta) {
  const auto fits = [&](const Model& model) {
    return static_cast<int>(model.terms.size()) <= max_size;
  };
  double best = HUGE_VAL;
  for (const Model& model : all) best = fits(model) ? std::min(best, model.score) : best;
  std::vector<int> taken(max_size + 1);
  std::vector<Model> result;
  for (const Model& model : all) {
    if (fits(model) && model.score <= best + Delta && taken[model.terms.size()]++ < n_best) {
      result.push_back(model);
    }
  }
  return result;
}

// Models that tie may swap places, so each must be valid and have the score due to its place.
void check_against(const Forest& forest, const std::vector<Model>& expected,
                   const std::vector<Model>& all, double tolerance) {
  CHECK(forest.stop_reason == StopReason::exhausted);
  REQUIRE(forest.models.size() == expected.size());
  for (std::size_t place = 0; place < expected.size(); ++place) {
    const Model& model = forest.models[place];
    const auto is_same = [&](const Model& other) { return other.terms == model.terms; };
    const auto same = std::find_if(all.begin(), all.end(), is_same);
    REQUIRE(same != all.end());
    CHECK(std::count_if(forest.models.begin(), forest.models.end(), is_same) == 1);
    CHECK(model.terms.size() == expected[place].terms.size());
    CHECK(model.parameters == same->parameters);
    CHECK(std::abs(model.deviance / same->deviance - 1) < tolerance);
    CHECK(std::abs(model.score - expected[place].score) < 100 * tolerance);
  }
}

void check_both_searches(Example& example, double tolerance = 1e-9) {
  const Scoring scoring{static_cast<Criterion>(example.below(4))};
  const std::vector<Model> all = brute_force(example, scoring.criterion);
  for (const int max_size : {example.columns, example.below(example.columns)}) {
    for (const int n_best : {1, 2 + example.below(9)}) {
      check_against(best_subset(example.data(), {max_size, n_best, {}, scoring}),
                    wanted(all, max_size, n_best, HUGE_VAL), all, tolerance);
    }
    const double Delta = 4.3 * (example.noise() + 1);
    check_against(exact_models(example.data(), {Delta, max_size, {}, scoring}),
                  wanted(all, max_size, 1 << 30, Delta), all, tolerance);
  }
}

// Gives the example `terms` terms, whose columns are not adjacent.
void group_columns(Example& example, int terms) {
  for (int j = 0; j < example.columns; ++j) {
    example.settings.term_of_column.push_back(j < terms ? j : example.below(terms));
  }
}

void make_dependent(Example& example, double distance) {
  const int target = example.below(example.columns);
  const int first = example.below(example.columns);
  const int second = example.below(example.columns);
  const int kind = example.below(5);
  for (int i = 0; i < example.rows; ++i) {
    const double sum = 2 * example.at(i, first) - (kind > 2 ? example.at(i, second) : 0);
    example.at(i, target) = kind == 0 ? 7 : sum + distance * example.noise();
  }
}

void check_identical(const Forest& a, const Forest& b) {
  REQUIRE(a.models.size() == b.models.size());
  for (std::size_t place = 0; place < a.models.size(); ++place) {
    CHECK(a.models[place].terms == b.models[place].terms);
    CHECK(a.models[place].score == b.models[place].score);
    CHECK(a.models[place].coefficients.values == b.models[place].coefficients.values);
  }
}

detail::exact::Completion complete(Example& example, const detail::exact::Goal& goal, double work,
                                   int threads = 1) {
  Control control;
  control.threads = threads;
  const detail::Monitor monitor(control);
  const detail::Problem problem(example.data(), monitor);
  return detail::exact::complete(detail::Sample(problem), goal, {}, work, monitor);
}

constexpr unsigned seeds = 12;

}  // namespace

TEST_CASE("exact search equals brute force") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Example example(seed % 2 ? 20 : 60, 12 - seed % 3, seed, seed % 4 * 0.3, seed % 5);
    check_both_searches(example);
  }
}

TEST_CASE("exact search honours factors, constraints, weights and offsets") {
  for (unsigned seed = 0; seed < 2 * seeds; ++seed) {
    CAPTURE(seed);
    Example example(40, seed % 3 ? 16 : 11, seed);
    group_columns(example, 11);
    if (example.below(2)) example.settings.forced = {4};
    if (example.below(2)) example.settings.excluded = {7};
    if (example.below(2)) example.settings.prerequisites = {{0, 9}, {0, 4}, {1, 0}, {5, 7}, {2, 8}};
    if (example.below(2)) make_dependent(example, 0);
    for (int i = 0; seed % 2 && i < example.rows; ++i) {
      example.weights.push_back(i % 9 == 8 ? 0 : std::exp(example.noise()));
      example.offset.push_back(example.noise());
    }
    check_both_searches(example);
  }
}

TEST_CASE("exact search lists no singular subset") {
  for (unsigned seed = 0; seed < 2 * seeds; ++seed) {
    CAPTURE(seed);
    Example example(seed % 3 ? 30 : 4 + seed % 8, 11, seed);
    for (unsigned count = 0; count < seed % 4; ++count) make_dependent(example, 0);
    if (seed % 5 == 0) group_columns(example, 8);
    check_both_searches(example, example.rows < 12 ? 1e-7 : 1e-9);
  }
}

TEST_CASE("exact search survives nearly aliased columns and nearly exact fits") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Example example(30, 11, seed);
    make_dependent(example, std::pow(10.0, -2.0 - seed % 4));
    for (int i = 0; seed % 3 == 0 && i < example.rows; ++i) {
      example.y[i] = example.at(i, 2) - example.at(i, 6) + 1e-5 * example.y[i];
    }
    check_both_searches(example);
  }
}

TEST_CASE("exact search prunes nothing that a full beam keeps") {
  Example example(200, 26, 1, 0.3, 0);
  const Forest exact = best_subset(example.data(), {5, 4, {}, {}});
  const Forest beam = beam_search(example.data(), {15'000, 5, {}});
  std::vector<Model> expected = wanted(beam.models, 5, 4, HUGE_VAL);
  check_against(exact, expected, expected, 1e-9);
  for (std::size_t place = 0; place < expected.size(); ++place) {
    const Coefficients& coefficients = exact.models[place].coefficients;
    REQUIRE(coefficients.columns == expected[place].coefficients.columns);
    for (std::size_t j = 0; j < coefficients.values.size(); ++j) {
      CHECK(std::abs(coefficients.values[j] - expected[place].coefficients.values[j]) < 1e-11);
    }
  }
}

TEST_CASE("exact fits tie at the floor, and go to the lowest terms") {
  Example example(100, 50, 2);
  for (int i = 0; i < example.rows; ++i) example.y[i] = example.at(i, 20) - 3 * example.at(i, 49);
  const Forest forest = best_subset(example.data(), {{}, 2, {}, {}});
  REQUIRE(forest.models.size() == 100);
  CHECK(forest.models[3].terms == Terms{20, 49});
  CHECK(forest.models[3].perfect);
  CHECK(std::isfinite(forest.models[3].score));
  CHECK_FALSE(forest.models[4].perfect);
  CHECK(forest.models[7].terms == Terms{0, 1, 20, 49});
  CHECK(forest.models[8].terms == Terms{0, 2, 20, 49});
  CHECK(forest.models[8].deviance == forest.models[3].deviance);
  CHECK(exact_models(example.data(), {1.9, {}, {}, {}}).models.size() == 1);
  CHECK(exact_models(example.data(), {2, {}, {}, {}}).models.size() == 49);
}

TEST_CASE("exact search gives the same bits on any number of threads") {
  Example example(150, 42, 3, 0.8, 0);
  for (int i = 0; i < example.rows; ++i) example.at(i, 41) = 3 * example.at(i, 5);
  const BestSubsetOptions best{{}, 3, {}, {}};
  const ExactModelsOptions near{4, {}, {}, {}};
  const Forest alone = best_subset(example.data(), best);
  for (const int threads : {2, 5}) {
    Control control;
    control.threads = threads;
    check_identical(alone, best_subset(example.data(), best, control));
    check_identical(exact_models(example.data(), near),
                    exact_models(example.data(), near, control));
  }
  const Forest first = best_subset(example.data());
  for (const Model& model : first.models) CHECK_FALSE(holds(model.terms, 41));

  Example logistic(2000, 34, 3, 0.8, 0);
  for (double& value : logistic.y) value = value > 0;
  logistic.settings.family = Family::binomial;
  Control control;
  control.threads = 3;
  check_identical(best_subset(logistic.data(), best), best_subset(logistic.data(), best, control));
}

TEST_CASE("exact search of a summary equals that of its rows") {
  Example example(50, 11, 4);
  Data summarised;
  summarised.summary = summarise(example.data());
  const std::vector<Model> all = brute_force(example, Criterion::aic);
  check_against(best_subset(summarised, {{}, 3, {}, {}}), wanted(all, 11, 3, HUGE_VAL), all, 1e-9);
}

TEST_CASE("exact search finds a few terms among many") {
  Example example(60, 200, 5, 0);
  for (int i = 0; i < example.rows; ++i) {
    // Neither twin explains anything alone, so a forward search misses them.
    const double difference = 0.02 * example.noise();
    example.at(i, 150) = example.at(i, 70) + difference;
    example.y[i] = 50 * difference + example.at(i, 199) + 0.01 * example.noise();
  }
  CHECK(best_subset(example.data(), {3, 1, {}, {}}).models.back().terms == Terms{70, 150, 199});
}

TEST_CASE("a hopeless exact search can be stopped") {
  Example example(60, 90, 6);
  Control control;
  control.threads = 2;
  const Forest forest = best_subset(example.data(), {30, 1, 0.01, {}}, control);
  CHECK(forest.stop_reason == StopReason::time_limit);
  const std::vector<Model> beam =
      wanted(beam_search(example.data(), {10, 30, {}}).models, 30, 1, HUGE_VAL);
  REQUIRE(forest.models.size() == beam.size());
  for (std::size_t size = 0; size < beam.size(); ++size) {
    CHECK(forest.models[size].score <= beam[size].score + 1e-6);
  }
  control.progress = [](double) { return false; };
  CHECK_THROWS_AS(best_subset(example.data(), {}, control), Cancelled);
}

TEST_CASE("a search that runs out of time bounds the best score") {
  for (const Family family : {Family::gaussian, Family::binomial}) {
    Example example(300, family == Family::gaussian ? 70 : 36, 11);
    if (family == Family::binomial) {
      for (double& value : example.y) value = value > 0;
    }
    example.settings.family = family;
    const Forest whole = exact_models(example.data(), {0, {}, {}, {}});
    CHECK(whole.score_bound == whole.models[0].score);
    Control control;
    control.threads = 3;
    const Forest hurried = exact_models(example.data(), {12, {}, 0.02, {}}, control);
    CHECK(hurried.stop_reason == StopReason::time_limit);
    CHECK(hurried.score_bound <= whole.score_bound);
    CHECK(hurried.score_bound > whole.score_bound - 2 * example.columns);
  }
}

TEST_CASE("a budget of work gives one outcome, whatever the threads and the order of columns") {
  Example example(300, 36, 12);
  for (double& value : example.y) value = value > 0;
  example.settings.family = Family::binomial;
  detail::exact::Goal goal;
  goal.Delta = 3;
  const auto whole = complete(example, goal, 1e12);
  REQUIRE(whole.finished);
  const auto half = complete(example, goal, whole.work / 2);
  CHECK_FALSE(half.finished);
  check_identical(half.forest, complete(example, goal, whole.work / 2, 4).forest);

  std::swap_ranges(&example.at(0, 0), &example.at(0, 18), &example.at(0, 18));
  const auto moved = complete(example, goal, 1e12);
  CHECK(moved.work == doctest::Approx(whole.work).epsilon(1e-3));
  CHECK(moved.forest.models.size() == whole.forest.models.size());

  Example wide(200, 1000, 13);
  const auto hopeless = complete(wide, goal, 1e10);
  CHECK_FALSE(hopeless.finished);
  CHECK(hopeless.work == 0);
}

TEST_CASE("full sets of dummy columns are not searched once for each way to tie") {
  Example example(400, 24, 14);
  for (int i = 0; i < example.rows; ++i) {
    for (int set = 0; set < 6; ++set) {
      const int level = example.below(4);
      for (int j = 0; j < 4; ++j) example.at(i, 4 * set + j) = j == level;
      example.y[i] += level;
    }
  }
  detail::exact::Goal goal;
  goal.n_best = 1;
  const auto found = complete(example, goal, 1e12);
  // Under a budget, even one that every model meets, no term can stand for another.
  example.settings.costs.assign(24, 1);
  example.settings.budget = 23;
  const auto plain = complete(example, goal, 1e12);
  check_identical(found.forest, plain.forest);
  CHECK(found.work < plain.work / 8);
  Terms lowest;
  for (int j = 0; j < 24; ++j) {
    if (j % 4 != 3) lowest.push_back(j);
  }
  CHECK(found.forest.models.back().terms == lowest);
}

TEST_CASE("bounds on dependent sets change no answer") {
  for (int seed = 0; seed < tests::setting("BEAMSTEP_ORACLE_CASES", 40); ++seed) {
    CAPTURE(seed);
    Example example(seed % 2 == 0 ? 40 : 300, 14 + seed % 5, seed, 0.7, 0);
    for (int first = 0, levels = 0; first < example.columns - 6; first += levels + seed % 3 / 2) {
      levels = std::min(2 + example.below(seed % 7 == 0 ? 9 : 4), example.columns - first);
      for (int i = 0; i < example.rows; ++i) {
        const int level = std::max(example.below(levels), example.below(levels));
        for (int j = 0; j < levels; ++j) example.at(i, first + j) = (j == level) * (1 + j % 3);
      }
    }
    for (int j = 0; j < example.columns; ++j) {
      const double slope = example.below(2) * example.noise() * (seed % 4);
      for (int i = 0; i < example.rows; ++i) example.y[i] += slope * example.at(i, j);
    }
    if (example.below(4) == 0) example.settings.forced = {example.below(example.columns)};
    detail::exact::Goal goal;
    goal.n_best = 1 + example.below(4);
    if (example.below(4) == 0) {
      goal.n_best = detail::exact::unlimited;
      goal.Delta = 3;
    }
    const auto found = complete(example, goal, 1e12);
    const auto part = complete(example, goal, found.work / 2);
    CHECK(part.forest.score_bound <= found.forest.score_bound + 1e-9);
    example.settings.costs.assign(example.columns, 1);
    example.settings.budget = example.columns - 1;
    check_identical(found.forest, complete(example, goal, 1e12).forest);
  }
}

TEST_CASE("a strong term with the wrong sign does not defeat the bounds") {
  Example example(500, 24, 5);
  detail::exact::Goal goal;
  goal.Delta = 2;
  example.settings.excluded = {0};
  const auto without = complete(example, goal, 1e12);
  example.settings.excluded = {};
  example.settings.signs = {{0, -1}};
  const auto found = complete(example, goal, 1e9);
  REQUIRE(found.finished);
  REQUIRE(found.forest.models.size() == without.forest.models.size());
  for (std::size_t place = 0; place < found.forest.models.size(); ++place) {
    CHECK(found.forest.models[place].terms == without.forest.models[place].terms);
  }
}

TEST_CASE("exact search refuses bad and absurd requests") {
  Example example(40, 16, 9);
  const Data& data = example.data();
  CHECK_THROWS_WITH(best_subset(data, {-1, 1, {}, {}}), doctest::Contains("max_size"));
  CHECK_THROWS_WITH(best_subset(data, {{}, 0, {}, {}}), doctest::Contains("n_best"));
  CHECK_THROWS_WITH(best_subset(data, {{}, 1, NAN, {}}), doctest::Contains("time_limit"));
  CHECK_THROWS_WITH(exact_models(data, {NAN, {}, {}, {}}), doctest::Contains("Delta"));
  Control control;
  control.memory_limit = 1 << 20;
  CHECK_THROWS_WITH(exact_models(data, {1e9, {}, {}, {}}, control), doctest::Contains("memory"));
  std::fill(example.y.begin(), example.y.end(), 3.0);
  CHECK_THROWS_WITH(best_subset(data), doctest::Contains("constant"));

  Example wide(10, 6000, 10);
  CHECK_THROWS_WITH(best_subset(wide.data(), {2, 1, {}, {}}), doctest::Contains("5000 columns"));
  CHECK(best_subset(wide.data(), {1, 1, {}, {}}).models.size() == 2);
}

// Threads change no bit of any answer. The shapes are large enough for the core to use them.
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

Control on_threads(int threads) {
  Control control;
  control.threads = threads;
  return control;
}

MultiPathOptions few_draws(int B) {
  MultiPathOptions options;
  options.paths.K = 3;
  options.paths.L = 5;
  options.draws.B = B;
  return options;
}

}  // namespace

TEST_CASE("threads share the draws") {
  for (const Family family : all_families) {
    CAPTURE(family);
    const Synthetic problem(family, 60, 6, 11);
    const MultiPathResult one = multipath_aic(problem.data(), few_draws(32));
    const MultiPathResult many = multipath_aic(problem.data(), few_draws(32), on_threads(3));
    check_same_forest(many.forest, one.forest);
    CHECK(many.stability.pi == one.stability.pi);
    CHECK(many.stability.standard_error == one.stability.standard_error);
    CHECK(many.plausible.weights == one.plausible.weights);
  }
}

TEST_CASE("threads share one search of a likelihood") {
  for (const Family family : all_families) {
    if (family == Family::gaussian) continue;
    CAPTURE(family);
    // Few columns and many parents share the parents; one parent of many columns is itself shared.
    const Synthetic broad(family, 600, 14, 12, 0.3);
    check_same_forest(beam_search(broad.data(), {12, 3, {}}, on_threads(3)),
                      beam_search(broad.data(), {12, 3, {}}));
    if (family == Family::negative_binomial) continue;  // it fits every child, which takes long
    const Synthetic wide(family, 1000, 330, 13);
    check_same_forest(beam_search(wide.data(), {1, 2, {}}, on_threads(3)),
                      beam_search(wide.data(), {1, 2, {}}));
  }
}

TEST_CASE("threads share one search by least squares") {
  for (const auto& [rows, columns, width] : {std::tuple(40, 3000, 200), {50'000, 42, 3}}) {
    const Synthetic problem(Family::gaussian, rows, columns, 14);
    CAPTURE(problem.rows);
    check_same_forest(beam_search(problem.data(), {width, 5, {}}, on_threads(3)),
                      beam_search(problem.data(), {width, 5, {}}));
  }
}

TEST_CASE("threads share fits, summaries and baselines") {
  const Synthetic problem(Family::gaussian, 6000, 16, 15);
  const Data data = problem.data();
  const auto numbers = [&](const Control& control) {
    const DrawOptions draws = few_draws(6).draws;
    BaggingOptions bagging;
    bagging.draws = draws;
    const std::vector<std::vector<int>> sets(8, {0, 1, 2, 5, 9});
    return std::vector{fit_each(data, sets, control).back().covariance,
                       summarise_draws(data, draws, 0, 6000, control).back().factor,
                       bagged_stepwise(data, bagging, control)[4].values,
                       complete_subsets(data, {}, control)[6].values,
                       pooled_beam(data, {}, control).subsets.back().mean.values};
  };
  CHECK(numbers(on_threads(3)) == numbers(on_threads(1)));
}

TEST_CASE("several threads may call at once") {
  const Synthetic problem(Family::binomial, 60, 6, 16);
  const Data data = problem.data();
  const auto scores = [&] {
    return multipath_aic(data, few_draws(24), on_threads(2)).stability.pi;
  };
  std::future<std::vector<double>> calls[4];
  for (auto& call : calls) call = std::async(std::launch::async, scores);
  const std::vector<double> expected = scores();
  for (auto& call : calls) CHECK(call.get() == expected);
}

TEST_CASE("the callback runs on the calling thread, and stops all threads") {
  struct Impatience {};
  const Synthetic problem(Family::binomial, 200, 12, 17);
  for (const int threads : {1, 3}) {
    std::vector<double> fractions;
    std::atomic<bool> elsewhere{false};
    Control control = on_threads(threads);
    control.progress = [&, caller = std::this_thread::get_id()](double done) {
      if (std::this_thread::get_id() != caller) elsewhere = true;
      fractions.push_back(done);
      return fractions.size() < 3;
    };
    CHECK_THROWS_AS(multipath_aic(problem.data(), few_draws(100'000), control), Cancelled);
    CHECK_FALSE(elsewhere.load());
    REQUIRE(fractions.size() == 3);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK((fractions.front() >= 0 && fractions.back() < 1));

    control.progress = [](double) -> bool { throw Impatience(); };
    CHECK_THROWS_AS(multipath_aic(problem.data(), few_draws(100'000), control), Impatience);
  }
}

}  // namespace beamstep::tests

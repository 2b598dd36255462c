// The core checks its own input, since an embedding program has no Python in front of it.
#include <limits>
#include <string>

#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

struct Call {
  Synthetic problem;
  Data data = problem.data();
  MultiPathOptions options{};
  Control control{};
};

using Spoil = void (*)(Call&);

void check_refused(Family family, const char* cause, Spoil spoil) {
  Call call{Synthetic(family, 40, 5, 18)};
  spoil(call);
  std::string message;
  try {
    multipath_aic(call.data, call.options, call.control);
  } catch (const std::invalid_argument& error) {
    message = error.what();
  }
  INFO("expected '", std::string(cause), "' in '", message, "'");
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace

TEST_CASE("bad data and options are refused with their cause") {
  const std::pair<const char*, Spoil> cases[] = {
      {"row 7, column 3", [](Call& call) { call.problem.at(7, 3) = std::nan(""); }},
      {"at most 1e100", [](Call& call) { call.problem.at(7, 3) = 1e200; }},
      {"y is inf at row 2", [](Call& call) { call.problem.y[2] = HUGE_VAL; }},
      {"y has 39 values", [](Call& call) { call.data.y.size = 39; }},
      {"x has no values", [](Call& call) { call.data.x.values = nullptr; }},
      {"rows", [](Call& call) { call.data.x.rows = 0; }},
      {"constant", [](Call& call) { std::fill_n(call.problem.y.begin(), 40, 2.0); }},
      {"weights must not be negative", [](Call& call) { call.data.weights = call.data.y; }},
      {"takes no event", [](Call& call) { call.data.event = call.data.y; }},
      {"unknown family",
       [](Call& call) { call.data.family = static_cast<Family>(std::size(all_families)); }},
      {"term_of_column", [](Call& call) { call.data.term_of_column = {0, 0, 2, 2, 3}; }},
      {"forced names term 5", [](Call& call) { call.data.forced = {5}; }},
      {"forced and excluded", [](Call& call) { call.data.forced = call.data.excluded = {1}; }},
      {"prerequisites", [](Call& call) { call.data.prerequisites = {{0, -1}}; }},
      {"K must", [](Call& call) { call.options.paths.K = -1; }},
      {"L must", [](Call& call) { call.options.paths.L = 0; }},
      {"delta must", [](Call& call) { call.options.paths.delta = std::nan(""); }},
      {"B must", [](Call& call) { call.options.draws.B = std::numeric_limits<int>::max(); }},
      {"resample_fraction", [](Call& call) { call.options.draws.fraction = 1.5; }},
      {"strata has 2 labels", [](Call& call) { call.options.draws.strata = {0, 1}; }},
      {"holds row 40", [](Call& call) { call.options.draws.resamples = {{0, 40}}; }},
      {"tau must", [](Call& call) { call.options.plausible.tau = 2; }},
      {"threads", [](Call& call) { call.control.threads = -1; }},
      {"of memory", [](Call& call) { call.control.memory_limit = 10; }},
  };
  for (const auto& [cause, spoil] : cases) check_refused(Family::gaussian, cause, spoil);
}

TEST_CASE("a response that does not suit the family is refused") {
  for (const Family family :
       {Family::binomial, Family::poisson, Family::negative_binomial, Family::multinomial}) {
    CAPTURE(family);
    check_refused(family, "row 4", [](Call& call) { call.problem.y[4] = 0.5; });
    check_refused(family, "row 4", [](Call& call) { call.problem.y[4] = -1; });
  }
  check_refused(Family::cox, "event", [](Call& call) { call.data.event = {}; });
  check_refused(Family::cox, "event",
                [](Call& call) { std::fill_n(call.problem.event.begin(), 40, 0.0); });
}

TEST_CASE("fits and predictions refuse what does not match the model") {
  const Synthetic problem(Family::gaussian, 40, 5, 19);
  const Data data = problem.data();
  CHECK_THROWS_AS(fit(data, {5}), std::invalid_argument);
  const Coefficients model = fit(data, {4}).model.coefficients;
  const MatrixView narrow = MatrixView::column_major(problem.x.data(), 40, 4);
  CHECK_THROWS_AS(predict(data.family, {model}, narrow), std::invalid_argument);
  CHECK_THROWS_AS(predict(data.family, {}, data.x), std::invalid_argument);
  CHECK_THROWS_AS(predict(data.family, {model}, data.x, {}, {0.0}), std::invalid_argument);
}

}  // namespace beamstep::tests

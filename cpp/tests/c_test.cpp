// The C interface gives the C++ answers, and turns every failure into a status.
#include <beamstep/beamstep.h>

#include <string>

#include "c_views.hpp"

namespace beamstep::tests {
namespace {

std::vector<int> list_of(beamstep_integers list) { return {list.values, list.values + list.count}; }

void check_same_models(const beamstep_result& result, const Forest& forest) {
  REQUIRE(static_cast<std::size_t>(result.model_count) == forest.models.size());
  CHECK(result.stop_reason == static_cast<int>(forest.stop_reason));
  for (int position = 0; position < result.model_count; ++position) {
    const beamstep_model& shown = result.models[position];
    const Model& model = forest.models[position];
    CHECK(list_of(shown.terms) == model.terms);
    CHECK((shown.score == model.score && shown.aic == model.aic && shown.bic == model.bic &&
           shown.deviance == model.deviance && shown.log_likelihood == model.log_likelihood));
    CHECK(std::equal(model.coefficients.values.begin(), model.coefficients.values.end(),
                     shown.coefficients));
  }
}

}  // namespace

TEST_CASE("C gives the answers of C++ in every family") {
  for (const Family family : all_families) {
    CAPTURE(family);
    Synthetic problem(family, 70, 8, 20);
    problem.add_weights();
    problem.add_factor();
    if (family != Family::multinomial) problem.add_offset();
    problem.settings.power = 1.7;
    problem.settings.forced = {3};
    problem.settings.excluded = {4};
    problem.settings.prerequisites = {{1, 0}};
    const Data data = problem.data();
    const int pair[] = {1, 0};
    beamstep_data view = view_of(problem);
    view.prerequisites = {pair, 2};

    MultiPathOptions options{{3, 0.1, 4, 5, {Criterion::bic}}, {}, {6, 0.1}};
    options.draws.resampling = Resampling::subsample;
    options.draws.B = 4;
    options.draws.fraction = 0.7;
    options.draws.seed = 99;
    const MultiPathResult expected = multipath_aic(data, options);
    const beamstep_multipath_options same{
        3, 0.1, 4, 5, {BEAMSTEP_BIC, 1, 0}, BEAMSTEP_SUBSAMPLE, 4, 0.7, 99, {}, {}, 0, 6, 0.1};
    Owner paths;
    REQUIRE(beamstep_multipath(&view, &same, nullptr, &paths.result, nullptr) == BEAMSTEP_OK);
    check_same_models(*paths.result, expected.forest);
    CHECK(std::equal(expected.stability.pi.begin(), expected.stability.pi.end(), paths->stability,
                     paths->stability + paths->term_count));

    std::vector<Coefficients> members;
    for (const int position : expected.plausible.models) {
      members.push_back(fit(data, expected.forest.models[position].terms).model.coefficients);
    }
    const auto means = predict(family, members, data.x, data.offset, expected.plausible.weights);
    std::vector<double> out(means.size());
    CHECK(beamstep_predict(paths->plausible, paths->plausible_weights, paths->plausible_count,
                           view.x, view.offset, out.data(), static_cast<Index>(out.size()),
                           nullptr) == BEAMSTEP_OK);
    CHECK(out == means);

    SelectOptions strict;
    beamstep_select_options defaults = beamstep_select_defaults();
    strict.draws.B = defaults.multipath.B = 2;
    const SelectResult selected = beamstep::select(data, strict);
    Owner good;
    REQUIRE(beamstep_select(&view, &defaults, nullptr, &good.result, nullptr) == BEAMSTEP_OK);
    check_same_models(*good.result, selected.forest);
    CHECK((selected.complete && good->complete == 1 && good->plausible_count > 0));
    REQUIRE(static_cast<std::size_t>(good->group_count) == selected.groups.size());
    for (int group = 0; group < good->group_count; ++group) {
      CHECK(list_of(good->groups[group].terms) == selected.groups[group].terms);
    }

    Owner beam, exact, single;
    REQUIRE(beamstep_beam(&view, nullptr, nullptr, &beam.result, nullptr) == BEAMSTEP_OK);
    check_same_models(*beam.result, beam_search(data));
    const beamstep_best_subset_options subsets = beamstep_best_subset_defaults();
    REQUIRE(beamstep_best_subset(&view, &subsets, nullptr, &exact.result, nullptr) == BEAMSTEP_OK);
    check_same_models(*exact.result, best_subset(data));
    REQUIRE(beamstep_fit(&view, {pair, 2}, nullptr, &single.result, nullptr) == BEAMSTEP_OK);
    const Fit fitted = fit(data, {0, 1});
    check_same_models(*single.result, {{fitted.model}, {}});
    CHECK(std::equal(fitted.covariance.begin(), fitted.covariance.end(), single->covariance));
  }
}

TEST_CASE("C passes on each constraint") {
  const Synthetic problem(Family::gaussian, 70, 6, 22);
  Data data = problem.data();
  beamstep_data view = view_of(problem);
  std::vector<std::vector<int>> before;
  const auto check_changed = [&] {
    Owner beam;
    REQUIRE(beamstep_beam(&view, nullptr, nullptr, &beam.result, nullptr) == BEAMSTEP_OK);
    const Forest forest = beam_search(data);
    check_same_models(*beam.result, forest);
    std::vector<std::vector<int>> sets;
    for (const Model& model : forest.models) sets.push_back(model.terms);
    CHECK(sets != before);
    before = sets;
  };
  check_changed();
  const int requirements[] = {0, 5};
  data.requirements = {{0, 5}};
  view.requirements = {requirements, 2};
  check_changed();
  const int rivals[] = {7, 1, 3, 3, 7, 2, 3, 4};
  data.never_together = {{1, 2}, {3, 4}};
  view.never_together = {rivals, 8};
  check_changed();
  data.costs = {1, 1, 1, 1, 1, 1};
  data.budget = view.budget = 3;
  view.costs = data.costs.data();
  view.cost_count = 6;
  check_changed();
  const int signs[] = {1, fit(data, {1}).model.coefficients.values[1] > 0 ? -1 : 1};
  data.signs = {{1, signs[1]}};
  view.signs = {signs, 2};
  check_changed();
}

TEST_CASE("C reports failures, and leaves nothing to free") {
  const Synthetic problem(Family::binomial, 200, 12, 21);
  beamstep_data view = view_of(problem);
  beamstep_multipath_options options = beamstep_multipath_defaults();
  options.B = 100'000;
  int calls = 0;
  beamstep_control control{};
  control.context = &calls;
  control.progress = [](double, void* count) { return ++*static_cast<int*>(count) < 2 ? 1 : 0; };
  beamstep_result stale{};
  beamstep_result* result = &stale;
  beamstep_error error;
  const auto run = [&] { return beamstep_multipath(&view, &options, &control, &result, &error); };

  CHECK(run() == BEAMSTEP_CANCELLED);
  CHECK((calls == 2 && result == nullptr));
  control.progress = [](double, void*) -> int { throw 0; };
  CHECK(run() == BEAMSTEP_FAILED);
  control.progress = [](double, void*) -> int { throw std::bad_alloc(); };
  CHECK(run() == BEAMSTEP_OUT_OF_MEMORY);
  view.x.column_stride = 0;
  CHECK(run() == BEAMSTEP_INVALID_ARGUMENT);
  CHECK(std::string(error.message) == "x needs its row_stride and column_stride");
  CHECK(beamstep_beam(nullptr, nullptr, nullptr, &result, nullptr) == BEAMSTEP_INVALID_ARGUMENT);
  CHECK(beamstep_beam(&view, nullptr, nullptr, nullptr, nullptr) == BEAMSTEP_INVALID_ARGUMENT);
  beamstep_free_result(result);
}

}  // namespace beamstep::tests

// The functions of beamstep.h: who owns a result, and where exceptions stop.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>

#include "c/translate.hpp"
#include "families/family.hpp"
#include "support/checks.hpp"
#include "support/span.hpp"

namespace beamstep::detail::c {
namespace {

// The fields that C sees, and the storage that they point into.
struct OwnedResult : beamstep_result {
  OwnedResult() : beamstep_result{} {}

  void show(Forest found, Family family) {
    forest = std::move(found);
    for (const Model& model : forest.models) model_views.push_back(to_c(model, family));
    models = model_views.data();
    model_count = count_of(model_views);
    stop_reason = static_cast<int>(forest.stop_reason);
    rejected = forest.rejected;
    design_effect = forest.design_effects.common;
    if (!forest.design_effects.by_term.empty()) term_effects = forest.design_effects.by_term.data();
  }

  Forest forest;
  Stability scores;
  std::vector<double> weights;
  std::vector<Fit> fits;
  std::vector<Group> needed;
  std::vector<beamstep_group> group_views;
  std::vector<beamstep_model> model_views;
  std::vector<beamstep_model> plausible_views;
};

template <class Work>
beamstep_status guarded(beamstep_error* error, const Work& work) noexcept {
  const auto report = [&](beamstep_status status, const char* message) {
    if (error) std::snprintf(error->message, sizeof error->message, "%s", message);
    return status;
  };
  try {
    work();
    return report(BEAMSTEP_OK, "");
  } catch (const Cancelled& cause) {
    return report(BEAMSTEP_CANCELLED, cause.what());
  } catch (const std::invalid_argument& cause) {
    return report(BEAMSTEP_INVALID_ARGUMENT, cause.what());
  } catch (const std::bad_alloc&) {
    return report(BEAMSTEP_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& cause) {
    return report(BEAMSTEP_FAILED, cause.what());
  } catch (...) {
    return report(BEAMSTEP_FAILED, "the progress callback threw an exception");
  }
}

// Hands over a result that fill(data, control, result) has completed.
template <class Fill>
beamstep_status produce(const beamstep_data* data, const beamstep_control* control,
                        beamstep_result** result, beamstep_error* error, const Fill& fill) {
  return guarded(error, [&] {
    if (!result) refuse("result is NULL; pass the address of a pointer");
    *result = nullptr;
    auto owned = std::make_unique<OwnedResult>();
    fill(from_c(data), from_c(control), *owned);
    *result = owned.release();
  });
}

void show_and_fit(MultiPathResult found, const Data& data, const Control& control,
                  OwnedResult& out) {
  out.show(std::move(found.forest), data.family);
  out.scores = std::move(found.stability);
  out.stability = out.scores.pi.data();
  out.stability_error = out.scores.standard_error.data();
  out.term_count = count_of(out.scores.pi);
  out.successful_draws = out.scores.successful;
  out.requested_draws = count_of(out.scores.draws);
  out.scores.draws = {};

  const std::vector<int>& chosen = found.plausible.models;
  std::vector<std::vector<int>> term_sets;
  term_sets.reserve(chosen.size());
  for (const int position : chosen) term_sets.push_back(out.forest.models[position].terms);
  // The fits can still be cancelled, but the fraction done must not start again.
  Control finishing = control;
  if (control.progress) finishing.progress = [&](double) { return control.progress(1); };
  out.fits = fit_each(data, term_sets, finishing);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    out.fits[i].model.score = out.forest.models[chosen[i]].score;
    out.plausible_views.push_back(to_c(out.fits[i].model, data.family));
  }
  out.weights = std::move(found.plausible.weights);
  out.plausible = out.plausible_views.data();
  out.plausible_weights = out.weights.data();
  out.plausible_count = count_of(chosen);
}

std::vector<Coefficients> members_of(const beamstep_model* models, int model_count) {
  if (!models || model_count < 1) refuse("there is no model to predict with");
  std::vector<Coefficients> members;
  for (const beamstep_model& model : Span(models, model_count)) {
    require(model.family == models->family, "the models differ in their family");
    members.push_back(from_c(model));
  }
  return members;
}

}  // namespace
}  // namespace beamstep::detail::c

using namespace beamstep;
using namespace beamstep::detail;
using namespace beamstep::detail::c;

beamstep_select_options beamstep_select_defaults() {
  const SelectOptions options;
  return {to_c(options), options.max_models, options.effort};
}
beamstep_multipath_options beamstep_multipath_defaults() { return to_c(MultiPathOptions()); }
beamstep_beam_options beamstep_beam_defaults() { return to_c(BeamOptions()); }
beamstep_best_subset_options beamstep_best_subset_defaults() { return to_c(BestSubsetOptions()); }

beamstep_status beamstep_select(const beamstep_data* data, const beamstep_select_options* options,
                                const beamstep_control* control, beamstep_result** result,
                                beamstep_error* error) {
  return produce(data, control, result, error, [&](const Data& in, const Control& how, auto& out) {
    SelectResult found = beamstep::select(in, options ? from_c(*options) : SelectOptions(), how);
    out.complete = found.complete ? 1 : 0;
    out.needed = std::move(found.groups);
    for (const Group& group : out.needed)
      out.group_views.push_back({to_c(group.terms), group.weight});
    out.groups = out.group_views.data();
    out.group_count = count_of(out.needed);
    show_and_fit(std::move(found), in, how, out);
  });
}

beamstep_status beamstep_multipath(const beamstep_data* data,
                                   const beamstep_multipath_options* options,
                                   const beamstep_control* control, beamstep_result** result,
                                   beamstep_error* error) {
  return produce(data, control, result, error, [&](const Data& in, const Control& how, auto& out) {
    show_and_fit(multipath_aic(in, options ? from_c(*options) : MultiPathOptions(), how), in, how,
                 out);
  });
}

beamstep_status beamstep_beam(const beamstep_data* data, const beamstep_beam_options* options,
                              const beamstep_control* control, beamstep_result** result,
                              beamstep_error* error) {
  return produce(data, control, result, error, [&](const Data& in, const Control& how, auto& out) {
    out.show(beam_search(in, options ? from_c(*options) : BeamOptions(), how), in.family);
  });
}

beamstep_status beamstep_best_subset(const beamstep_data* data,
                                     const beamstep_best_subset_options* options,
                                     const beamstep_control* control, beamstep_result** result,
                                     beamstep_error* error) {
  return produce(data, control, result, error, [&](const Data& in, const Control& how, auto& out) {
    out.show(best_subset(in, options ? from_c(*options) : BestSubsetOptions(), how), in.family);
    out.score_bound = out.forest.score_bound;
  });
}

beamstep_status beamstep_fit(const beamstep_data* data, beamstep_integers terms,
                             const beamstep_control* control, beamstep_result** result,
                             beamstep_error* error) {
  return produce(data, control, result, error, [&](const Data& in, const Control& how, auto& out) {
    const Fit& fitted = out.fits.emplace_back(fit(in, from_c(terms, "terms"), how));
    out.show({{fitted.model}, {}}, in.family);
    out.covariance = fitted.covariance.data();
    out.aliased = to_c(fitted.aliased);
    out.unbounded = to_c(fitted.unbounded);
    out.dispersion = fitted.dispersion;
    out.robust_units = fitted.robust_units;
  });
}

void beamstep_free_result(beamstep_result* result) { delete static_cast<OwnedResult*>(result); }

beamstep_status beamstep_predict(const beamstep_model* models, const double* weights,
                                 int model_count, beamstep_matrix x, const double* offset,
                                 double* out, ptrdiff_t out_count, beamstep_error* error) {
  return guarded(error, [&] {
    const std::vector<Coefficients> members = members_of(models, model_count);
    const auto family = static_cast<Family>(models->family);
    const Index width = rules_of(family).has_classes ? Index{models->predictors} + 1 : 1;
    require(out_count % width == 0 && out_count / width == x.rows, "out_count is ", out_count,
            ", but there are ", width, " predictions for each of ", x.rows, " rows");
    require(out != nullptr || out_count == 0, "out is NULL");
    const std::vector<double> means =
        predict(family, members, from_c(x), from_c(offset, x.rows),
                std::vector<double>(weights, weights + (weights ? model_count : 0)));
    std::copy(means.begin(), means.end(), out);
  });
}

beamstep_status beamstep_predict_survival(const beamstep_data* data, const beamstep_model* models,
                                          const double* weights, int model_count, beamstep_matrix x,
                                          const double* offset, const double* strata,
                                          const double* times, int time_count, double* out,
                                          ptrdiff_t out_count, beamstep_error* error) {
  return guarded(error, [&] {
    const std::vector<Coefficients> members = members_of(models, model_count);
    require(time_count > 0 && times != nullptr, "there is no time to predict at");
    require(out_count % time_count == 0 && out_count / time_count == x.rows, "out_count is ",
            out_count, ", but there are ", time_count, " times for each of ", x.rows, " rows");
    require(out != nullptr || out_count == 0, "out is NULL");
    const std::vector<double> survival =
        predict_survival(baseline_hazards(from_c(data), members), members, from_c(x),
                         {times, time_count}, from_c(strata, x.rows), from_c(offset, x.rows),
                         std::vector<double>(weights, weights + (weights ? model_count : 0)));
    std::copy(survival.begin(), survival.end(), out);
  });
}

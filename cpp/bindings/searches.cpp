// The core's functions. Each converts, releases the GIL for the call, and converts back.
#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

py::list to_list(const std::vector<Draw>& draws) {
  py::list result;
  for (const Draw& draw : draws) {
    const py::ssize_t size = draw.size;
    const py::ssize_t alone = draw.failure.empty() ? 1 : 0;
    const py::ssize_t models =
        size == 0 ? alone : static_cast<py::ssize_t>(draw.terms.size()) / size;
    result.append(py::make_tuple(draw.failure, to_array(draw.terms, {models, size}), draw.perfect));
  }
  return result;
}

py::tuple score(const py::sequence& given, int terms, const std::vector<int>& forced,
                const std::string& resampling) {
  std::vector<Draw> draws;
  for (const auto& item : given) {
    const auto [failure, models, perfect] = item.cast<std::tuple<std::string, py::array, bool>>();
    draws.push_back({failure, static_cast<int>(models.shape(1)), to_vector<int>(models), perfect});
  }
  const Stability result =
      score_draws(std::move(draws), terms, forced, resampling_named(resampling));
  return py::make_tuple(to_array(result.pi), to_array(result.standard_error));
}

py::dict plausible(const py::dict& models, const py::object& pi, double Delta, double tau,
                   bool keeps_best) {
  const Plausible result =
      plausible_models(forest_of(models), to_vector<double>(pi), {Delta, tau, keeps_best});
  return py::dict("models"_a = to_array(result.models), "weights"_a = to_array(result.weights),
                  "mean_stability"_a = to_array(result.mean_stability),
                  "best_score"_a = result.best_score);
}

py::dict fit_to_dict(const Fit& fit) {
  const Model& model = fit.model;
  const py::ssize_t predictors = model.coefficients.predictors;
  const auto size = static_cast<py::ssize_t>(model.coefficients.values.size());
  return py::dict(
      "columns"_a = to_array(model.coefficients.columns),
      "coefficients"_a = to_array(model.coefficients.values, {size / predictors, predictors}),
      "covariance"_a = to_array(fit.covariance, {size, size}), "aliased"_a = to_array(fit.aliased),
      "unbounded"_a = to_array(fit.unbounded), "shrunk"_a = to_array(model.coefficients.shrunk),
      "rank"_a = fit.rank, "parameters"_a = model.parameters, "observations"_a = fit.observations,
      "log_likelihood"_a = model.log_likelihood, "deviance"_a = model.deviance, "aic"_a = model.aic,
      "bic"_a = model.bic, "dispersion"_a = fit.dispersion, "robust_units"_a = fit.robust_units,
      "overdispersion"_a = fit.overdispersion, "perfect"_a = model.perfect);
}

py::array means(const std::string& name, const Contiguous<double>& linear) {
  if (linear.ndim() != 2) throw py::value_error("linear must have two dimensions");
  const std::vector<double> values = inverse_link(
      family_named(name), {linear.data(), linear.size()}, static_cast<int>(linear.shape(1)));
  const py::ssize_t rows = linear.shape(0);
  // No rows tell no width, so one row of zeros is asked.
  if (rows == 0)
    return means(name, to_array(std::vector<double>(linear.shape(1)),
                                {1, linear.shape(1)}))[py::slice(0, 0, 1)];
  return to_array(values, {rows, static_cast<py::ssize_t>(values.size()) / rows});
}

void bind_multipath(py::module_& module) {
  module.def("duplicate_terms", [](const HeldData& held, const Control& control) {
    return released([&] { return duplicate_terms(held.data, control); });
  });
  module.def("build_paths",
             [](const HeldData& held, const PathOptions& options, const Control& control) {
               return to_dict(released([&] { return build_paths(held.data, options, control); }));
             });
  module.def("good_models", [](const HeldData& held, const PathOptions& paths, double Delta,
                               int max_models, double effort, const Control& control) {
    SelectOptions options;
    options.paths = paths;
    options.plausible.Delta = Delta;
    options.max_models = max_models;
    options.effort = effort;
    const GoodModels found = released([&] { return good_models(held.data, options, control); });
    py::list groups;
    for (const Group& group : found.groups) groups.append(to_array(group.terms));
    return py::make_tuple(to_dict(found.forest), py::tuple(groups));
  });
  module.def("draw_counts", [](const DrawOptions& options, Index rows, int draw) {
    return to_array(draw_counts(options, rows, draw));
  });
  module.def("search_draws", [](const HeldData& held, const PathOptions& options,
                                const DrawOptions& draws, int first, int last,
                                const Control& control) {
    return to_list(
        released([&] { return search_draws(held.data, options, draws, first, last, control); }));
  });
  module.def("search_summaries", [](const HeldData& held, const PathOptions& options,
                                    const std::vector<Summary>& summaries, const Control& control) {
    return to_list(
        released([&] { return search_summaries(held.data, options, summaries, control); }));
  });
  module.def("score_draws", &score);
  module.def("plausible_models", &plausible);
  module.def("score_weights", [](const py::object& scores) {
    return to_array(score_weights(to_vector<double>(scores)));
  });
}

void bind_subsets(py::module_& module) {
  using Size = std::optional<int>;
  using Seconds = std::optional<double>;
  module.def("beam_search", [](const HeldData& held, int width, Size max_size,
                               const Scoring& scoring, const Control& control) {
    return to_dict(
        released([&] { return beam_search(held.data, {width, max_size, scoring}, control); }));
  });
  module.def("best_subset", [](const HeldData& held, Size max_size, int n_best, Seconds time_limit,
                               const Scoring& scoring, const Control& control) {
    return to_dict(released(
        [&] { return best_subset(held.data, {max_size, n_best, time_limit, scoring}, control); }));
  });
  module.def("exact_models",
             [](const HeldData& held, double Delta, Size max_size, Seconds time_limit,
                const Scoring& scoring, const Control& control) {
               return to_dict(released([&] {
                 return exact_models(held.data, {Delta, max_size, time_limit, scoring}, control);
               }));
             });
}

void bind_fits(py::module_& module) {
  module.def("fit_each", [](const HeldData& held, const std::vector<std::vector<int>>& term_sets,
                            const Control& control) {
    py::list result;
    for (const Fit& fit : released([&] { return fit_each(held.data, term_sets, control); })) {
      result.append(fit_to_dict(fit));
    }
    return result;
  });
  module.def("design_effects", [](const HeldData& held, const Control& control) {
    const DesignEffects effects = released([&] { return design_effects(held.data, control); });
    return py::make_tuple(effects.common, effects.by_term, effects.pilot, effects.overdispersion);
  });
  module.def("inverse_link", &means);
  module.def("checked_response", [](const HeldData& held) {
    return to_array(checked_response(held.data.family, held.data));
  });
  module.def("unit_deviances", [](const std::string& family, const Contiguous<double>& y,
                                  const Contiguous<double>& mean, double dispersion) {
    return to_array(unit_deviances(family_named(family), {y.data(), y.size()},
                                   {mean.data(), mean.size()}, dispersion));
  });
}

void bind_summaries(py::module_& module) {
  module.def("summarise", [](const HeldData& held, const Control& control) {
    return released([&] { return summarise(held.data, control); });
  });
  module.def("summarise_draws", [](const HeldData& held, const DrawOptions& draws, Index first_row,
                                   Index total_rows, const Control& control) {
    return released(
        [&] { return summarise_draws(held.data, draws, first_row, total_rows, control); });
  });
  module.def("merge", &merge, py::call_guard<py::gil_scoped_release>());
}

}  // namespace

void bind_all(py::module_& module) {
  module.def("freeze", &freeze);
  bind_inputs(module);
  bind_multipath(module);
  bind_subsets(module);
  bind_baselines(module);
  bind_pooled(module);
  bind_survival(module);
  bind_fits(module);
  bind_inference(module);
  bind_summaries(module);
}

}  // namespace beamstep::bindings

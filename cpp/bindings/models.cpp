// Models, as a few flat arrays.
#include <limits>

#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

template <class Value>
py::array_t<Value> field_of(const std::vector<Model>& models, Value Model::* field) {
  py::array_t<Value> array(static_cast<py::ssize_t>(models.size()));
  Value* out = array.mutable_data();
  for (const Model& model : models) *out++ = model.*field;
  return array;
}

}  // namespace

// Every result does this as it is made, and in Python the walk costs as much as a small fit.
void freeze(py::handle value) {
  if (py::isinstance<py::dict>(value)) {
    for (const auto& entry : py::reinterpret_borrow<py::dict>(value)) freeze(entry.second);
  } else if (py::isinstance<py::tuple>(value)) {
    for (const py::handle item : py::reinterpret_borrow<py::tuple>(value)) freeze(item);
  } else if (py::isinstance<py::array>(value)) {
    py::detail::array_proxy(value.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  }
}

py::dict to_dict(const std::vector<Model>& models) {
  const py::ssize_t predictors = models.empty() ? 1 : models[0].coefficients.predictors;
  std::vector<int> terms;
  std::vector<int> columns;
  std::vector<std::int64_t> term_starts{0};
  std::vector<std::int64_t> column_starts{0};
  std::vector<double> intercepts;
  std::vector<double> slopes;
  py::dict shrunk;
  for (const Model& model : models) {
    const std::vector<double>& values = model.coefficients.values;
    if (!model.coefficients.shrunk.empty()) {
      shrunk[py::str(std::to_string(term_starts.size() - 1))] = to_array(model.coefficients.shrunk);
    }
    terms.insert(terms.end(), model.terms.begin(), model.terms.end());
    columns.insert(columns.end(), model.coefficients.columns.begin(),
                   model.coefficients.columns.end());
    term_starts.push_back(static_cast<std::int64_t>(terms.size()));
    column_starts.push_back(static_cast<std::int64_t>(columns.size()));
    if (values.empty()) {
      intercepts.insert(intercepts.end(), predictors, std::numeric_limits<double>::quiet_NaN());
    } else {
      intercepts.insert(intercepts.end(), values.begin(), values.begin() + predictors);
      slopes.insert(slopes.end(), values.begin() + predictors, values.end());
    }
  }
  return py::dict(
      "terms"_a = to_array(terms), "term_starts"_a = to_array(term_starts),
      "parent"_a = field_of(models, &Model::parent),
      "parameters"_a = field_of(models, &Model::parameters),
      "log_likelihood"_a = field_of(models, &Model::log_likelihood),
      "deviance"_a = field_of(models, &Model::deviance),
      "score"_a = field_of(models, &Model::score), "aic"_a = field_of(models, &Model::aic),
      "bic"_a = field_of(models, &Model::bic), "perfect"_a = field_of(models, &Model::perfect),
      "unbounded"_a = field_of(models, &Model::unbounded), "shrunk"_a = shrunk,
      "columns"_a = to_array(columns), "column_starts"_a = to_array(column_starts),
      "coefficients"_a = to_array(slopes, {static_cast<py::ssize_t>(columns.size()), predictors}),
      "intercepts"_a = to_array(intercepts, {static_cast<py::ssize_t>(models.size()), predictors}));
}

Forest forest_of(const py::dict& models) {
  const auto terms = to_vector<int>(models["terms"]);
  const auto starts = to_vector<Index>(models["term_starts"]);
  const auto scores = to_vector<double>(models["score"]);
  if (starts.size() != scores.size() + 1 || !std::is_sorted(starts.begin(), starts.end()) ||
      starts.front() != 0 || starts.back() != static_cast<Index>(terms.size())) {
    throw py::value_error("the forest's arrays do not match");
  }
  Forest forest;
  forest.models.resize(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    forest.models[i].terms.assign(terms.begin() + starts[i], terms.begin() + starts[i + 1]);
    forest.models[i].score = scores[i];
  }
  return forest;
}

py::dict to_dict(const Forest& forest) {
  constexpr const char* reasons[] = {"size_reached", "no_improvement", "no_terms_left",
                                     "perfect_fit",  "exhausted",      "time_limit",
                                     "work_limit",   "model_limit"};
  std::vector<std::int64_t> steps;
  for (const Step& step : forest.steps) {
    steps.insert(steps.end(), {step.parents, step.candidates, step.survivors, step.cut ? 1 : 0});
  }
  return py::dict("models"_a = to_dict(forest.models),
                  "steps"_a = to_array(steps, {static_cast<py::ssize_t>(forest.steps.size()), 4}),
                  "stop_reason"_a = reasons[static_cast<int>(forest.stop_reason)],
                  "rejected"_a = forest.rejected, "K"_a = forest.K,
                  "larger_is_better"_a = forest.larger_is_better,
                  "score_bound"_a = forest.score_bound);
}

}  // namespace beamstep::bindings

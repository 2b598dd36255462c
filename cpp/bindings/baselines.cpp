// The averages of subsets. Each returns its coefficients as a table over the columns in use.
#include "beamstep/baselines.hpp"

#include <algorithm>
#include <iterator>

#include "bindings.hpp"

namespace beamstep::bindings {

py::tuple to_table(const std::vector<Coefficients>& path) {
  std::vector<int> columns;
  for (const Coefficients& row : path) {
    std::vector<int> merged;
    std::set_union(columns.begin(), columns.end(), row.columns.begin(), row.columns.end(),
                   std::back_inserter(merged));
    columns.swap(merged);
  }
  const Index predictors = path.empty() ? 1 : path.front().predictors;
  const Index width = static_cast<Index>(columns.size()) + 1;
  py::array_t<double> table({static_cast<Index>(path.size()), width, predictors});
  double* out = table.mutable_data();
  std::fill_n(out, table.size(), 0.0);
  for (const Coefficients& row : path) {
    const double* values = row.values.data();
    std::copy_n(values, predictors, out);
    for (const int column : row.columns) {
      const Index at = std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
      values += predictors;
      std::copy_n(values, predictors, out + (at + 1) * predictors);
    }
    out += width * predictors;
  }
  return py::make_tuple(to_array(columns), table);
}

namespace {

template <class Value>
std::vector<Value> slice(const std::vector<Value>& rows, Index first, Index last, Index width = 1) {
  if (first < 0 || first > last || last > static_cast<Index>(rows.size()) / width) {
    throw py::value_error("the beam's arrays do not match");
  }
  return {rows.begin() + first * width, rows.begin() + last * width};
}

// For each span of models, their mean coefficients under the weights exp(-score / 2). It reads the
// flat arrays in which Python keeps a search's models.
py::tuple mean_coefficients(const py::dict& models, const py::object& given_scores,
                            const std::vector<std::pair<int, int>>& spans) {
  const auto columns = to_vector<int>(models["columns"]);
  const auto starts = to_vector<Index>(models["column_starts"]);
  const auto slopes = to_vector<double>(models["coefficients"]);
  const auto intercepts = to_vector<double>(models["intercepts"]);
  const auto scores = to_vector<double>(given_scores);
  const auto predictors =
      std::max(1, static_cast<int>(models["intercepts"].cast<py::array>().shape(1)));
  std::vector<double> weights(scores.size());
  std::vector<Coefficients> means;
  for (const auto& [first, last] : spans) {
    std::vector<Coefficients> members;
    for (int model = first; model < last; ++model) {
      const Index from = starts.at(model);
      const Index to = starts.at(model + 1);
      Coefficients& member = members.emplace_back();
      member.columns = slice(columns, from, to);
      member.predictors = predictors;
      member.values = slice(intercepts, model, model + 1, predictors);
      const std::vector<double> own = slice(slopes, from, to, predictors);
      member.values.insert(member.values.end(), own.begin(), own.end());
    }
    const std::vector<double> shares = score_weights(slice(scores, first, last));
    std::copy(shares.begin(), shares.end(), weights.begin() + first);
    means.push_back(weighted_mean(members, shares));
  }
  return py::make_tuple(to_table(means), to_array(weights));
}

}  // namespace

void bind_baselines(py::module_& module) {
  module.def("mean_coefficients", &mean_coefficients);
  module.def("models_to_average",
             [](const HeldData& held, const std::vector<std::vector<int>>& term_sets) {
               return models_to_average(
                   held.data, static_cast<int>(held.data.term_of_column.size()), term_sets);
             });
  module.def("bagged_stepwise", [](const HeldData& held, const DrawOptions& draws, int max_size,
                                   const Control& control) {
    BaggingOptions options;
    options.draws = draws;
    options.max_size = max_size;
    return to_table(released([&] { return bagged_stepwise(held.data, options, control); }));
  });
  module.def("complete_subsets", [](const HeldData& held, int max_subsets, int max_size,
                                    std::uint64_t seed, const Control& control) {
    const CompleteSubsetsOptions options{max_subsets, max_size, seed};
    return to_table(released([&] { return complete_subsets(held.data, options, control); }));
  });
  module.def("refit_path", [](const HeldData& held, const std::vector<std::vector<int>>& term_sets,
                              const Control& control) {
    return to_table(released([&] { return refit_path(held.data, term_sets, control); }));
  });
}

}  // namespace beamstep::bindings

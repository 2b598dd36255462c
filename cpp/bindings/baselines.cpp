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

// The parts of a beam that combining reads: sizes, BIC and coefficients.
Forest beam_from(const py::dict& models) {
  const auto terms = to_vector<int>(models["terms"]);
  const auto term_starts = to_vector<Index>(models["term_starts"]);
  const auto columns = to_vector<int>(models["columns"]);
  const auto starts = to_vector<Index>(models["column_starts"]);
  const auto slopes = to_vector<double>(models["coefficients"]);
  const auto intercepts = to_vector<double>(models["intercepts"]);
  const auto bic = to_vector<double>(models["bic"]);
  const auto count = static_cast<Index>(bic.size());
  const auto slices = [&](const std::vector<Index>& bounds, const std::vector<int>& all) {
    return bounds.size() == bic.size() + 1 && std::is_sorted(bounds.begin(), bounds.end()) &&
           bounds.front() == 0 && bounds.back() == static_cast<Index>(all.size());
  };
  const Index predictors = static_cast<Index>(intercepts.size()) / std::max<Index>(count, 1);
  if (!slices(term_starts, terms) || !slices(starts, columns) ||
      slopes.size() != columns.size() * predictors) {
    throw py::value_error("the beam's arrays do not match");
  }
  Forest beam;
  beam.models.resize(count);
  for (Index i = 0; i < count; ++i) {
    Model& model = beam.models[i];
    model.bic = bic[i];
    model.terms.assign(terms.begin() + term_starts[i], terms.begin() + term_starts[i + 1]);
    Coefficients& own = model.coefficients;
    own.predictors = static_cast<int>(predictors);
    own.columns.assign(columns.begin() + starts[i], columns.begin() + starts[i + 1]);
    own.values.assign(intercepts.begin() + i * predictors,
                      intercepts.begin() + (i + 1) * predictors);
    own.values.insert(own.values.end(), slopes.begin() + starts[i] * predictors,
                      slopes.begin() + starts[i + 1] * predictors);
  }
  return beam;
}

Combination combination_named(const std::string& name) {
  if (name == "best") return Combination::best;
  if (name == "average") return Combination::average;
  if (name == "bic") return Combination::bic;
  throw py::value_error("unknown combination: " + name);
}

py::tuple combine(const py::dict& models, const std::string& combination) {
  std::vector<Coefficients> means;
  std::vector<double> weights;
  for (Combined& size : combine_beam(beam_from(models), combination_named(combination))) {
    means.push_back(std::move(size.mean));
    weights.insert(weights.end(), size.weights.begin(), size.weights.end());
  }
  return py::make_tuple(to_table(means), to_array(weights));
}

}  // namespace

void bind_baselines(py::module_& module) {
  module.def("combine_beam", &combine);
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

// Baseline hazards.
#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

// Each row of `table` is a model's intercept, then its slope for every column of x.
std::vector<Coefficients> models_in(const Contiguous<double>& table) {
  const auto values = table.unchecked<2>();
  if (values.shape(1) < 1) throw py::value_error("a model needs an intercept");
  std::vector<Coefficients> models(values.shape(0));
  for (py::ssize_t i = 0; i < values.shape(0); ++i) {
    models[i].values.push_back(values(i, 0));
    for (int j = 1; j < values.shape(1); ++j) {
      if (values(i, j) == 0) continue;
      models[i].columns.push_back(j - 1);
      models[i].values.push_back(values(i, j));
    }
  }
  return models;
}

}  // namespace

void bind_survival(py::module_& module) {
  module.def("baseline_hazards", [](const HeldData& held, const Contiguous<double>& table,
                                    const Control& control) {
    const std::vector<Coefficients> models = models_in(table);
    const auto found = released([&] { return baseline_hazards(held.data, models, control); });
    const auto count = static_cast<py::ssize_t>(found.times.size());
    return py::make_tuple(to_array(found.strata), to_array(found.times),
                          to_array(found.log_cumulative, {table.shape(0), count}));
  });
  module.def("expected_events", [](const HeldData& held, const Contiguous<double>& table) {
    const Coefficients model = models_in(table).at(0);
    return to_array(released([&] { return expected_events(held.data, model); }));
  });
}

}  // namespace beamstep::bindings

// Data and options, from Python's values.
#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

// `names` lists the enumeration's members in order.
template <class Enumeration>
Enumeration named(const std::string& name, const char* argument,
                  std::initializer_list<const char*> names) {
  int position = 0;
  for (const char* known : names) {
    if (name == known) return static_cast<Enumeration>(position);
    ++position;
  }
  throw py::value_error(std::string("unknown ") + argument + ": " + name);
}

MatrixView borrow_matrix(const py::object& values, HeldData& held) {
  if (values.is_none()) return {};
  py::array array = py::cast<py::array_t<double>>(values);
  if (array.ndim() != 2) throw py::value_error("x must have two dimensions");
  constexpr py::ssize_t size = sizeof(double);
  if (reinterpret_cast<std::uintptr_t>(array.data()) % alignof(double) != 0 ||
      array.strides(0) % size != 0 || array.strides(1) % size != 0) {
    array = array.attr("copy")();
  }
  held.arrays.push_back(array);
  return {static_cast<const double*>(array.data()), array.shape(0), array.shape(1),
          array.strides(0) / size, array.strides(1) / size};
}

VectorView borrow_vector(const py::object& values, HeldData& held) {
  if (values.is_none()) return {};
  const auto array = py::cast<Contiguous<double>>(values);
  held.arrays.push_back(array);
  return {array.data(), array.size()};
}

using Pairs = std::vector<std::pair<int, int>>;

HeldData make_data(const std::string& family, const py::object& x, const py::object& y,
                   const py::object& event, const py::object& weights, const py::object& offset,
                   const py::object& start, const py::object& strata,
                   std::optional<Summary> summary, const py::object& term_of_column,
                   std::vector<int> forced, std::vector<int> excluded, Pairs prerequisites,
                   Pairs requirements, std::vector<std::vector<int>> never_together,
                   std::vector<double> costs, std::optional<double> budget, Pairs signs,
                   std::vector<std::string> term_names,
                   const std::optional<std::string>& weight_type, const py::object& clusters,
                   std::optional<double> dispersion, const py::object& effects,
                   std::optional<double> power) {
  HeldData held;
  held.data = {{borrow_vector(y, held), borrow_vector(event, held), borrow_vector(weights, held),
                borrow_vector(offset, held)},
               {to_vector<int>(term_of_column), std::move(forced), std::move(excluded),
                std::move(prerequisites), std::move(requirements), std::move(never_together),
                std::move(costs), budget, std::move(signs), std::move(term_names)},
               family_named(family),
               borrow_matrix(x, held),
               std::move(summary)};
  held.data.start = borrow_vector(start, held);
  held.data.strata = borrow_vector(strata, held);
  if (weight_type) {
    held.data.weight_type = named<WeightType>(
        *weight_type, "weight_type", {"", "frequency", "sampling", "precision", "likelihood"});
  }
  held.data.clusters = to_vector<int>(clusters);
  held.data.dispersion = dispersion;
  if (power) held.data.power = *power;
  if (!effects.is_none()) {
    held.data.design_effects = {
        effects.attr("common").cast<double>(), to_vector<double>(effects.attr("by_term")),
        to_vector<int>(effects.attr("pilot")), effects.attr("overdispersion").cast<double>(),
        effects.attr("copies").cast<int>()};
  }
  return held;
}

// The callback is always there, since it is also what lets Ctrl-C through.
Control make_control(int threads, const py::object& progress, std::size_t memory_limit) {
  // Copies of the callback are made without the GIL, so they must not touch Python's counts.
  const std::shared_ptr<py::object> held(new py::object(progress), [](py::object* object) {
    const py::gil_scoped_acquire acquire;
    delete object;
  });
  const auto callback = [held](double fraction) {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!held->is_none()) (*held)(fraction);
    return true;
  };
  return {threads, callback, memory_limit};
}

DrawOptions make_draws(const std::string& resampling, int B, std::optional<double> fraction,
                       std::uint64_t seed, const py::object& strata, const py::object& clusters,
                       Index block_length, const py::iterable& resamples) {
  DrawOptions options{resampling_named(resampling),
                      B,
                      fraction,
                      seed,
                      to_vector<int>(strata),
                      to_vector<int>(clusters),
                      block_length,
                      {}};
  for (const py::handle rows : resamples) options.resamples.push_back(to_vector<Index>(rows));
  return options;
}

void bind_summary(py::module_& module) {
  py::class_<Summary>(module, "Summary", py::module_local())
      .def_readonly("rows", &Summary::rows)
      .def_readonly("distinct_rows", &Summary::distinct_rows)
      .def_property_readonly("origin", [](const Summary& self) { return to_array(self.origin); })
      .def_property_readonly("factor", [](const Summary& self) { return to_array(self.factor); })
      .def(py::pickle(
          [](const Summary& self) {
            return py::make_tuple(self.rows, self.distinct_rows, self.log_weight_sum,
                                  to_array(self.origin), to_array(self.factor));
          },
          [](const py::tuple& state) {
            return Summary{state[0].cast<double>(), state[1].cast<double>(),
                           state[2].cast<double>(), to_vector<double>(state[3]),
                           to_vector<double>(state[4])};
          }))
      // A pickle must open on a machine that uses another instruction level.
      .attr("__module__") = "beamstep._core";
}

}  // namespace

Resampling resampling_named(const std::string& name) {
  return named<Resampling>(name, "resampling", {"bootstrap", "subsample", "complementary_pairs"});
}

void bind_inputs(py::module_& module) {
  py::register_local_exception<NonFiniteValue>(module, "NonFiniteValueError", PyExc_ValueError)
      .attr("__module__") = "beamstep._core";
  bind_summary(module);
  const py::none none;
  const py::tuple empty;
  py::class_<HeldData>(module, "Data", py::module_local())
      .def(py::init(&make_data), py::kw_only(), "family"_a, "x"_a = none, "y"_a = none,
           "event"_a = none, "weights"_a = none, "offset"_a = none, "start"_a = none,
           "strata"_a = none, "summary"_a = none, "term_of_column"_a = none, "forced"_a = empty,
           "excluded"_a = empty, "prerequisites"_a = empty, "requirements"_a = empty,
           "never_together"_a = empty, "costs"_a = empty, "budget"_a = none, "signs"_a = empty,
           "term_names"_a = empty, "weight_type"_a = none, "clusters"_a = none,
           "dispersion"_a = none, "design_effects"_a = none, "power"_a = none);
  py::class_<Control>(module, "Control", py::module_local())
      .def(py::init(&make_control), py::kw_only(), "threads"_a = 1, "progress"_a = none,
           "memory_limit"_a = Control().memory_limit);
  py::class_<Scoring>(module, "Scoring", py::module_local())
      .def(py::init([](const std::string& criterion, double gamma, const std::string& separation) {
             return Scoring{
                 named<Criterion>(criterion, "criterion", {"aic", "aicc", "bic", "ebic", "ebicc"}),
                 gamma, named<Separation>(separation, "separation", {"keep", "exclude"})};
           }),
           py::kw_only(), "criterion"_a, "ebic_gamma"_a, "separation"_a);
  py::class_<PathOptions>(module, "PathOptions", py::module_local())
      .def(py::init<std::optional<int>, double, double, std::optional<int>, Scoring>(),
           py::kw_only(), "K"_a, "eps"_a, "delta"_a, "L"_a, "scoring"_a);
  py::class_<DrawOptions>(module, "DrawOptions", py::module_local())
      .def(py::init(&make_draws), py::kw_only(), "resampling"_a, "B"_a, "fraction"_a, "seed"_a,
           "strata"_a = none, "clusters"_a = none, "block_length"_a = 0, "resamples"_a = empty)
      .def_property_readonly("count", &draw_count);
}

}  // namespace beamstep::bindings

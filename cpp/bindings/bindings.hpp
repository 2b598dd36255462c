// What the binding files share. python/beamstep/_core.pyi describes the module.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "beamstep/beamstep.hpp"

namespace beamstep::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

template <class Value>
using Contiguous = py::array_t<Value, py::array::c_style | py::array::forcecast>;

/// Data, and the arrays that it borrows.
struct HeldData {
  Data data;
  std::vector<py::object> arrays;
};

template <class Value>
py::array_t<Value> to_array(const std::vector<Value>& values, std::vector<py::ssize_t> shape = {}) {
  if (shape.empty()) shape.push_back(static_cast<py::ssize_t>(values.size()));
  // Given the values, pybind11 would make a view and then a second array to copy it into.
  py::array_t<Value> array(std::move(shape));
  std::copy_n(values.begin(), array.size(), array.mutable_data());
  return array;
}

/// None gives an empty vector.
template <class Value>
std::vector<Value> to_vector(const py::handle& values) {
  if (values.is_none()) return {};
  const auto array = py::cast<Contiguous<Value>>(values);
  return {array.data(), array.data() + array.size()};
}

/// Runs `call` without the GIL.
template <class Call>
auto released(const Call& call) {
  const py::gil_scoped_release release;
  return call();
}

Resampling resampling_named(const std::string& name);

void freeze(py::handle value);

py::dict to_dict(const std::vector<Model>& models);
py::dict to_dict(const Forest& forest);
/// The terms and scores of to_dict()'s models.
Forest forest_of(const py::dict& models);
/// (the columns in use, rows x (1 + those columns) x predictors)
py::tuple to_table(const std::vector<Coefficients>& path);

void bind_inputs(py::module_& module);
void bind_baselines(py::module_& module);
void bind_inference(py::module_& module);
void bind_pooled(py::module_& module);
void bind_survival(py::module_& module);

}  // namespace beamstep::bindings

// Intervals after selection, and the checksum that says whether borrowed rows are still the same.
#include <array>
#include <cstring>

#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

py::dict selective_to_dict(const Selective& selective) {
  std::vector<int> targets;
  std::vector<int> dimensions;
  std::vector<double> estimates;
  std::vector<double> errors;
  std::vector<double> pieces;
  std::vector<int> starts{0};
  for (const Truncation& each : selective.truncations) {
    targets.push_back(each.target);
    dimensions.push_back(each.dimensions);
    estimates.push_back(each.estimate);
    errors.push_back(each.standard_error);
    pieces.insert(pieces.end(), each.pieces.begin(), each.pieces.end());
    starts.push_back(static_cast<int>(pieces.size()));
  }
  return py::dict("refusal"_a = selective.refusal, "is_unfinished"_a = selective.is_unfinished,
                  "freedom"_a = selective.freedom, "multiplicity"_a = selective.multiplicity,
                  "targets"_a = to_array(targets), "dimensions"_a = to_array(dimensions),
                  "estimates"_a = to_array(estimates), "standard_errors"_a = to_array(errors),
                  "pieces"_a = to_array(pieces), "piece_starts"_a = to_array(starts));
}

// The arrays may come from a damaged file.
Selective selective_of(const py::dict& arrays) {
  const auto dimensions = to_vector<int>(arrays["dimensions"]);
  const auto estimates = to_vector<double>(arrays["estimates"]);
  const auto errors = to_vector<double>(arrays["standard_errors"]);
  const auto pieces = to_vector<double>(arrays["pieces"]);
  const auto starts = to_vector<Index>(arrays["piece_starts"]);
  const std::size_t count = dimensions.size();
  if (estimates.size() != count || errors.size() != count || starts.size() != count + 1 ||
      !std::is_sorted(starts.begin(), starts.end()) || starts.front() != 0 ||
      starts.back() != static_cast<Index>(pieces.size())) {
    throw py::value_error("the truncations' arrays do not match");
  }
  Selective result{{}, {}, arrays["freedom"].cast<double>(), arrays["multiplicity"].cast<double>()};
  for (std::size_t i = 0; i < count; ++i) {
    result.truncations.push_back({0,
                                  dimensions[i],
                                  estimates[i],
                                  errors[i],
                                  {pieces.begin() + starts[i], pieces.begin() + starts[i + 1]}});
  }
  return result;
}

// Fletcher's two running sums, in lanes, so that it runs at the speed of memory. The high half of
// each value is folded into the low, or else an even number of changed signs would cancel.
std::uint64_t checksum(const py::array& values) {
  if (values.ndim() != 2 || values.itemsize() != sizeof(std::uint64_t)) {
    throw py::value_error("a checksum takes a matrix of 8-byte values");
  }
  constexpr py::ssize_t lanes = 8;
  constexpr py::ssize_t size = sizeof(std::uint64_t);
  const int inner = std::abs(values.strides(0)) < std::abs(values.strides(1)) ? 0 : 1;
  const py::ssize_t length = values.shape(inner);
  const py::ssize_t stride = values.strides(inner);
  const py::ssize_t runs = values.shape(1 - inner);
  const py::ssize_t run_stride = values.strides(1 - inner);
  const char* start = static_cast<const char*>(values.data());
  const py::gil_scoped_release release;
  std::array<std::uint64_t, lanes> sums{};
  std::array<std::uint64_t, lanes> totals{};
  const auto add = [&](py::ssize_t lane, const char* address) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, address, size);
    totals[lane] += sums[lane] += bits ^ (bits >> 32U);
  };
  for (py::ssize_t run = 0; run < runs; ++run) {
    const char* first = start + run * run_stride;
    py::ssize_t i = 0;
    for (; stride == size && i + lanes <= length; i += lanes) {
      for (py::ssize_t lane = 0; lane < lanes; ++lane) add(lane, first + (i + lane) * size);
    }
    for (; i < length; ++i) add(0, first + i * stride);
  }
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15U;
  std::uint64_t result = 0;
  for (py::ssize_t lane = 0; lane < lanes; ++lane) {
    result = (result * odd + sums[lane]) * odd + totals[lane];
  }
  return result;
}

}  // namespace

void bind_inference(py::module_& module) {
  module.def(
      "condition_on_selection",
      [](const HeldData& held, const py::dict& models, int position, const Control& control,
         const PathOptions& search, bool by_size, bool exact, double Delta,
         std::optional<double> most_work) {
        const Forest forest = forest_of(models);
        const SelectionRule rule{search, by_size, exact, Delta, most_work};
        return selective_to_dict(released(
            [&] { return condition_on_selection(held.data, forest, position, rule, control); }));
      },
      "data"_a, "models"_a, "position"_a, "control"_a, py::kw_only(), "search"_a, "by_size"_a,
      "exact"_a, "Delta"_a, "most_work"_a);
  module.def("selective_intervals", [](const py::dict& arrays, double level) {
    std::vector<double> values;
    for (const Interval& each : selective_intervals(selective_of(arrays), level)) {
      values.insert(values.end(), {each.lower, each.upper, each.p_value});
    }
    return to_array(values, {static_cast<py::ssize_t>(values.size() / 3), 3});
  });
  module.def("checksum", &checksum);
}

}  // namespace beamstep::bindings

#include "beamstep/pooled.hpp"

#include <algorithm>

#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

using RowNumbers = Contiguous<Index>;

py::dict to_tables(std::vector<PooledCandidate> candidates) {
  std::vector<int> sizes;
  std::vector<double> penalties;
  std::vector<double> priors;
  std::vector<Coefficients> means;
  std::vector<Coefficients> shares;  // laid out as coefficients are, with 1 for the intercept
  for (PooledCandidate& candidate : candidates) {
    sizes.push_back(candidate.size);
    penalties.push_back(candidate.penalty);
    priors.push_back(candidate.prior);
    candidate.inclusion.insert(candidate.inclusion.begin(), 1.0);
    shares.push_back({candidate.mean.columns, 1, std::move(candidate.inclusion)});
    means.push_back(std::move(candidate.mean));
  }
  const py::tuple path = to_table(means);
  const py::object inclusion = to_table(shares)[1];
  return py::dict(
      "sizes"_a = to_array(sizes), "penalties"_a = to_array(penalties),
      "priors"_a = to_array(priors), "columns"_a = path[0], "coefficients"_a = path[1],
      "inclusion"_a = inclusion[py::make_tuple(py::ellipsis(), py::slice(1, {}, {}), 0)]);
}

// The inverse of to_tables, but for the sizes and penalties, which pooling does not read.
std::vector<PooledCandidate> to_candidates(const py::handle& tables) {
  const std::vector<int> columns = to_vector<int>(tables["columns"]);
  const std::vector<double> priors = to_vector<double>(tables["priors"]);
  const auto values = py::cast<Contiguous<double>>(tables["coefficients"]);
  const auto shares = py::cast<Contiguous<double>>(tables["inclusion"]);
  const auto count = static_cast<Index>(priors.size());
  const auto width = static_cast<Index>(columns.size());
  if (values.ndim() != 3 || values.shape(0) != count || values.shape(1) != width + 1 ||
      shares.size() != count * width) {
    throw py::value_error("the candidates' tables differ in shape");
  }
  const Index predictors = values.shape(2);
  std::vector<PooledCandidate> candidates(count);
  for (Index c = 0; c < count; ++c) {
    Coefficients& mean = candidates[c].mean;
    const double* row = values.data() + c * (width + 1) * predictors;
    mean = {{}, static_cast<int>(predictors), {row, row + predictors}};
    candidates[c].prior = priors[c];
    for (Index j = 0; j < width; ++j) {
      const double share = shares.data()[c * width + j];
      if (share == 0) continue;
      mean.columns.push_back(columns[j]);
      mean.values.insert(mean.values.end(), row + (j + 1) * predictors, row + (j + 2) * predictors);
      candidates[c].inclusion.push_back(share);
    }
  }
  return candidates;
}

// The relaxed candidates follow the subsets in one table, since they have the same columns.
py::dict to_parts(PooledBeam beam) {
  const std::size_t relaxed = beam.relaxed.size();
  std::move(beam.relaxed.begin(), beam.relaxed.end(), std::back_inserter(beam.subsets));
  py::list parts;
  parts.append(to_tables(std::move(beam.subsets)));
  if (!beam.ridge.empty()) parts.append(to_tables(std::move(beam.ridge)));
  return py::dict("parts"_a = parts, "relaxed"_a = relaxed, "lowest"_a = to_array(beam.lowest),
                  "highest"_a = to_array(beam.highest));
}

PooledBeam to_beam(const py::handle& found) {
  const py::sequence parts = found["parts"];
  PooledBeam beam;
  beam.subsets = to_candidates(parts[0]);
  if (parts.size() > 1) beam.ridge = to_candidates(parts[1]);
  beam.lowest = to_vector<double>(found["lowest"]);
  beam.highest = to_vector<double>(found["highest"]);
  return beam;
}

py::dict to_weighting(const PooledModel& model) {
  return py::dict("weights"_a = to_array(model.weights), "lower"_a = to_array(model.lower_fences),
                  "upper"_a = to_array(model.upper_fences), "dispersion"_a = model.dispersion);
}

}  // namespace

void bind_pooled(py::module_& module) {
  module.def("pooled_beam", [](const HeldData& held, int width, std::optional<int> max_size,
                               bool with_ridge, const Control& control) {
    return to_parts(
        released([&] { return pooled_beam(held.data, {width, max_size, with_ridge}, control); }));
  });
  module.def("pool", [](const py::dict& found, const HeldData& held,
                        const std::optional<py::list>& folds, const Control& control) {
    PooledBeam beam = to_beam(found);
    if (!folds)
      return to_weighting(released([&] { return pool(std::move(beam), held.data, control); }));
    std::vector<PooledFold> all;
    for (const py::handle each : *folds) {
      const auto fold = py::cast<py::tuple>(each);
      all.push_back(
          {to_beam(fold[0]), to_vector<Index>(fold[1]), py::cast<const HeldData&>(fold[2]).data.x});
    }
    return to_weighting(released([&] { return pool(std::move(beam), held.data, all, control); }));
  });
  module.def("cross_validate_pooled",
             [](const HeldData& held, const std::vector<std::pair<RowNumbers, RowNumbers>>& rows,
                int width, std::optional<int> max_size, bool with_ridge, const Control& control) {
               std::vector<Split> splits;
               for (const auto& [training, held_out] : rows) {
                 splits.push_back({to_vector<Index>(training), to_vector<Index>(held_out)});
               }
               PooledModel model = released([&] {
                 return cross_validate(held.data, splits, {width, max_size, with_ridge}, control);
               });
               const py::dict weighting = to_weighting(model);
               return py::make_tuple(to_parts(std::move(model.beam)), weighting);
             });
}

}  // namespace beamstep::bindings

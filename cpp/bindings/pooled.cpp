#include "beamstep/pooled.hpp"

#include "bindings.hpp"

namespace beamstep::bindings {
namespace {

py::dict to_tables(std::vector<PooledCandidate> candidates) {
  std::vector<int> sizes;
  std::vector<double> penalties;
  std::vector<Coefficients> means;
  std::vector<Coefficients> shares;  // laid out as coefficients are, with 1 for the intercept
  for (PooledCandidate& candidate : candidates) {
    sizes.push_back(candidate.size);
    penalties.push_back(candidate.penalty);
    candidate.inclusion.insert(candidate.inclusion.begin(), 1.0);
    shares.push_back({candidate.mean.columns, 1, std::move(candidate.inclusion)});
    means.push_back(std::move(candidate.mean));
  }
  return py::dict("sizes"_a = to_array(sizes), "penalties"_a = to_array(penalties),
                  "path"_a = to_table(means), "inclusion"_a = to_table(shares)[1]);
}

}  // namespace

void bind_pooled(py::module_& module) {
  module.def("pooled_beam", [](const HeldData& held, int width, int max_size, bool with_ridge,
                               const Control& control) {
    const PooledOptions options{width, max_size, with_ridge};
    PooledBeam found = released([&] { return pooled_beam(held.data, options, control); });
    py::list parts;
    parts.append(to_tables(std::move(found.subsets)));
    if (with_ridge) parts.append(to_tables(std::move(found.ridge)));
    return parts;
  });
}

}  // namespace beamstep::bindings

// The pooled beam's public functions.
#include "beamstep/pooled.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "beamstep/fit.hpp"
#include "methods/pooled/candidates.hpp"
#include "methods/pooled/pooling.hpp"
#include "resampling/random.hpp"

namespace beamstep {
using namespace detail;
namespace {

PooledBeam search_all_rows(const Problem& problem, const PooledOptions& options,
                           const Monitor& monitor) {
  PooledBeam beam = find_candidates(Sample(problem), options, monitor);
  if (problem.data().summary) return beam;
  const MatrixView& x = problem.data().x;
  beam.lowest.assign(x.columns, infinity);
  beam.highest.assign(x.columns, -infinity);
  // In tiles, which stay in the cache whichever way x is laid out.
  constexpr Index tile = 32;
  const Span<Index> rows = problem.rows();
  for (Index first = 0; first < rows.size(); first += tile) {
    monitor.check();
    for (Index j = 0; j < x.columns; ++j) {
      double lowest = beam.lowest[j];
      double highest = beam.highest[j];
      for (const Index row : rows.part(first, tile)) {
        lowest = std::min(lowest, x(row, j));
        highest = std::max(highest, x(row, j));
      }
      beam.lowest[j] = lowest;
      beam.highest[j] = highest;
    }
  }
  return beam;
}

PooledBeam search_fold(const Problem& problem, const std::vector<Index>& training,
                       const PooledOptions& options, const Monitor& monitor) {
  std::vector<int> times(problem.data().x.rows);
  for (const Index row : training) {
    require(row >= 0 && row < problem.data().x.rows, "a fold trains on row ", row, ", but x has ",
            problem.data().x.rows, " rows");
    ++times[row];
  }
  const VectorView frequencies = problem.response().frequencies;
  std::vector<Index> counts;
  for (const Index row : problem.rows()) {
    counts.push_back(times[row] * (frequencies.empty() ? 1 : static_cast<Index>(frequencies[row])));
  }
  try {
    const Sample sample(problem, counts);
    if (sample.distinct_rows() < 2) throw StartFailure("there are fewer than two distinct rows");
    return find_candidates(sample, options, monitor);
  } catch (const StartFailure& failure) {
    refuse("a fold's ", training.size(), " training rows can't be used: ", failure.what());
  }
}

}  // namespace

PooledBeam pooled_beam(const Data& data, const PooledOptions& options, const Control& control) {
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  return search_all_rows(problem, settled(problem, options), monitor);
}

PooledModel pool(PooledBeam beam, const Data& validation, const Control& control) {
  std::vector<PooledFold> whole{
      {beam, std::vector<Index>(std::max<Index>(validation.y.size, 0)), {}}};
  std::iota(whole[0].held_out.begin(), whole[0].held_out.end(), 0);
  return pool(std::move(beam), validation, whole, control);
}

PooledModel pool(PooledBeam beam, const Data& data, const std::vector<PooledFold>& folds,
                 const Control& control) {
  return pool_folds(std::move(beam), data, folds, Monitor(control));
}

PooledModel cross_validate(const Data& data, const std::vector<Split>& splits,
                           const PooledOptions& options, const Control& control) {
  require(!data.summary, "cross-validation needs the rows, and not their summary");
  const Monitor monitor(control);
  const Problem problem(data, monitor);
  const PooledOptions each = settled(problem, options);
  const int count = count_of(splits);
  const double share = 1.0 / (count + 1);
  // First and alone, so that a fault of the data is not blamed on a fold.
  PooledBeam beam = search_all_rows(problem, each, monitor.part(share));

  // Even the smallest search is worth a thread, but each keeps a few copies of its rows.
  constexpr double search_work = 1e8;
  const double bytes =
      4.0 * sizeof(double) * static_cast<double>(data.x.rows + 1000) * problem.columns();
  int workers = monitor.workers_for(count, search_work * count);
  while (workers > 1 && !monitor.has_memory(workers * bytes)) --workers;
  const Monitor part = monitor.part(share, workers);
  std::vector<PooledFold> folds(count);
  monitor.parallel_for(count, workers, [&](Index f, int) {
    folds[f] = {search_fold(problem, splits[f].training, each, part), splits[f].held_out, {}};
  });
  return pool_folds(std::move(beam), data, folds, monitor);
}

std::vector<Split> random_folds(const Data& data, int count, std::uint64_t seed) {
  const FamilyRules& family = rules_of(data.family);
  const CheckedResponse response(family, data, data.y.size);
  require(data.clusters.empty() || count_of(data.clusters) == data.y.size, "clusters has ",
          data.clusters.size(), " labels for ", data.y.size, " rows");
  std::map<Index, std::vector<Index>> by_cluster;
  for (const Index row : response.rows) {
    by_cluster[data.clusters.empty() ? row : data.clusters[row]].push_back(row);
  }
  std::vector<std::vector<Index>> units;
  for (auto& cluster : by_cluster) units.push_back(std::move(cluster.second));
  require(count >= 2 && count <= count_of(units), "there must be between 2 and ", units.size(),
          " folds, not ", count);
  Random random(seed);
  for (Index i = count_of(units) - 1; i > 0; --i) std::swap(units[i], units[random.below(i + 1)]);
  if (family.needs_event || family.has_classes || data.family == Family::binomial) {
    const VectorView strata = family.needs_event ? response.event : response.y;
    std::stable_sort(units.begin(), units.end(),
                     [&](const auto& a, const auto& b) { return strata[a[0]] < strata[b[0]]; });
  }
  std::vector<Split> splits(count);
  for (int f = 0; f < count; ++f) {
    for (int i = 0; i < count_of(units); ++i) {
      append<Index>(i % count == f ? splits[f].held_out : splits[f].training, units[i]);
    }
  }
  return splits;
}

std::vector<double> predict_pooled(Family family, const PooledModel& model, const MatrixView& x,
                                   VectorView offset) {
  require(model.lower_fences.size() == model.upper_fences.size(), "the fences must come in pairs");
  require(x.rows >= 0 && x.columns >= 0 && (x.values != nullptr || x.rows == 0 || x.columns == 0),
          "x has no values");
  std::vector<double> held(x.rows * x.columns);
  for (Index row = 0; row < x.rows; ++row) {
    for (Index j = 0; j < x.columns; ++j) {
      double& value = held[row * x.columns + j] = x(row, j);
      if (j >= count_of(model.lower_fences) || !std::isfinite(value)) continue;
      value = std::min(std::max(value, model.lower_fences[j]), model.upper_fences[j]);
    }
  }
  return predict(family, {model.coefficients},
                 MatrixView::row_major(held.data(), x.rows, x.columns), offset);
}

}  // namespace beamstep

#include "c/translate.hpp"

#include <map>

#include "support/checks.hpp"
#include "support/span.hpp"

namespace beamstep::detail::c {
namespace {

// Enumerations cross by their numbers.
static_assert(BEAMSTEP_ORDINAL == static_cast<int>(Family::ordinal));
static_assert(BEAMSTEP_EBICC == static_cast<int>(Criterion::ebicc));
static_assert(BEAMSTEP_EXCLUDE_SEPARATED == static_cast<int>(Separation::exclude));
static_assert(BEAMSTEP_COMPLEMENTARY_PAIRS == static_cast<int>(Resampling::complementary_pairs));
static_assert(BEAMSTEP_MODEL_LIMIT == static_cast<int>(StopReason::model_limit));

constexpr int none = BEAMSTEP_NONE;

template <class Number>
std::optional<Number> unless_none(Number value) {
  return value == none ? std::nullopt : std::optional(value);
}

Scoring scoring_from_c(const beamstep_scoring& scoring) {
  return {static_cast<Criterion>(scoring.criterion), scoring.ebic_gamma,
          static_cast<Separation>(scoring.separation)};
}

beamstep_scoring scoring_to_c(const Scoring& scoring) {
  return {static_cast<int>(scoring.criterion), scoring.ebic_gamma,
          static_cast<int>(scoring.separation)};
}

std::vector<std::pair<int, int>> pairs_from_c(beamstep_integers list, const char* name) {
  const std::vector<int> values = from_c(list, name);
  require(values.size() % 2 == 0, name, " holds pairs, so its count must be even");
  std::vector<std::pair<int, int>> pairs;
  for (std::size_t i = 0; i < values.size(); i += 2) pairs.emplace_back(values[i], values[i + 1]);
  return pairs;
}

}  // namespace

std::vector<int> from_c(beamstep_integers list, const char* name) {
  require(list.count >= 0, name, " has a negative count");
  require(list.values != nullptr || list.count == 0, name, " has a count, but no values");
  return {list.values, list.values + list.count};
}

MatrixView from_c(const beamstep_matrix& x) {
  // A forgotten stride would otherwise repeat one row or column without a word.
  require((x.row_stride != 0 || x.rows <= 1 || x.columns == 0) &&
              (x.column_stride != 0 || x.columns <= 1 || x.rows == 0),
          "x needs its row_stride and column_stride");
  return {x.values, x.rows, x.columns, x.row_stride, x.column_stride};
}

VectorView from_c(const double* values, Index rows) { return {values, values ? rows : 0}; }

Data from_c(const beamstep_data* data) {
  if (!data) refuse("data is NULL");
  Data result;
  result.family = static_cast<Family>(data->family);
  result.x = from_c(data->x);
  result.y = from_c(data->y, data->x.rows);
  result.event = from_c(data->event, data->x.rows);
  result.weights = from_c(data->weights, data->x.rows);
  result.offset = from_c(data->offset, data->x.rows);
  result.start = from_c(data->start, data->x.rows);
  result.strata = from_c(data->strata, data->x.rows);
  if (data->power != 0) result.power = data->power;
  result.term_of_column = from_c(data->term_of_column, "term_of_column");
  result.forced = from_c(data->forced, "forced");
  result.excluded = from_c(data->excluded, "excluded");
  result.prerequisites = pairs_from_c(data->prerequisites, "prerequisites");
  result.requirements = pairs_from_c(data->requirements, "requirements");
  std::map<int, std::vector<int>> groups;
  for (const auto& [group, term] : pairs_from_c(data->never_together, "never_together")) {
    groups[group].push_back(term);
  }
  for (const auto& group : groups) result.never_together.push_back(group.second);
  require(data->cost_count >= 0 && (data->costs != nullptr) == (data->cost_count > 0),
          "costs and cost_count go together");
  result.costs.assign(data->costs, data->costs + data->cost_count);
  if (data->costs || data->budget != 0) result.budget = data->budget;
  result.signs = pairs_from_c(data->signs, "signs");
  result.weight_type = static_cast<WeightType>(data->weight_type);
  result.clusters = from_c(data->clusters, "clusters");
  if (data->dispersion != 0) result.dispersion = data->dispersion;
  return result;
}

Control from_c(const beamstep_control* control) {
  Control result;
  if (!control) return result;
  if (control->threads != 0) result.threads = control->threads == none ? 0 : control->threads;
  if (control->memory_limit != 0) result.memory_limit = control->memory_limit;
  if (control->progress) {
    result.progress = [control](double done) {
      return control->progress(done, control->context) != 0;
    };
  }
  return result;
}

MultiPathOptions from_c(const beamstep_multipath_options& options) {
  return {{unless_none(options.K), options.eps, options.delta, unless_none(options.L),
           scoring_from_c(options.scoring)},
          {static_cast<Resampling>(options.resampling),
           options.B,
           unless_none(options.resample_fraction),
           options.seed,
           from_c(options.strata, "strata"),
           from_c(options.clusters, "clusters"),
           options.block_length,
           {}},
          {options.Delta, options.tau}};
}

SelectOptions from_c(const beamstep_select_options& options) {
  SelectOptions result;
  static_cast<MultiPathOptions&>(result) = from_c(options.multipath);
  result.plausible.keeps_best = true;
  result.max_models = options.max_models;
  result.effort = options.effort;
  return result;
}

BeamOptions from_c(const beamstep_beam_options& options) {
  return {options.width, unless_none(options.max_size), scoring_from_c(options.scoring)};
}

BestSubsetOptions from_c(const beamstep_best_subset_options& options) {
  return {unless_none(options.max_size), options.n_best, unless_none(options.time_limit),
          scoring_from_c(options.scoring)};
}

Coefficients from_c(const beamstep_model& model) {
  require(
      model.coefficients != nullptr,
      "the model has no coefficients: use a plausible model, or give its terms to beamstep_fit");
  require(model.predictors >= 1, "the model's predictors must be at least 1");
  Coefficients result{from_c(model.columns, "columns"), model.predictors, {}};
  const double* values = model.shrunk ? model.shrunk : model.coefficients;
  result.values.assign(values, values + (Index{model.columns.count} + 1) * model.predictors);
  return result;
}

beamstep_multipath_options to_c(const MultiPathOptions& options) {
  const auto& [paths, draws, plausible] = options;
  return {paths.K.value_or(none),
          paths.eps,
          paths.delta,
          paths.L.value_or(none),
          scoring_to_c(paths.scoring),
          static_cast<int>(draws.resampling),
          draws.B,
          draws.fraction.value_or(none),
          draws.seed,
          {},
          {},
          draws.block_length,
          plausible.Delta,
          plausible.tau};
}

beamstep_beam_options to_c(const BeamOptions& options) {
  return {options.width, options.max_size.value_or(none), scoring_to_c(options.scoring)};
}

beamstep_best_subset_options to_c(const BestSubsetOptions& options) {
  return {options.max_size.value_or(none), options.n_best, options.time_limit.value_or(none),
          scoring_to_c(options.scoring)};
}

beamstep_integers to_c(const std::vector<int>& list) { return {list.data(), count_of(list)}; }

beamstep_model to_c(const Model& model, Family family) {
  const Coefficients& coefficients = model.coefficients;
  return {static_cast<int>(family),
          to_c(model.terms),
          model.parameters,
          model.log_likelihood,
          model.deviance,
          model.score,
          model.aic,
          model.bic,
          model.perfect ? 1 : 0,
          to_c(coefficients.columns),
          coefficients.predictors,
          coefficients.values.empty() ? nullptr : coefficients.values.data(),
          model.unbounded ? 1 : 0,
          coefficients.shrunk.empty() ? nullptr : coefficients.shrunk.data()};
}

}  // namespace beamstep::detail::c

// The forest finds good models, and exact search proves that it has them all. Where the proof would
// take too long, the list is closed under adding, dropping and swapping a term.
#include "beamstep/select.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "methods/design_effects.hpp"
#include "methods/path_search.hpp"
#include "methods/select/groups.hpp"
#include "search/exact/search.hpp"
#include "search/neighbours/neighbours.hpp"

namespace beamstep {
namespace detail {
namespace {

// The closure may extend this many sets of few terms: fewer than the published method's 100 draws
// do.
constexpr double closure_budget = 20'000;
// The sets of one round, and their columns in all, which bounds the scorer's memory.
constexpr double most_sets_a_round = 2000;
constexpr double most_columns_a_round = 4e6;

class Selection {
 public:
  Selection(const Sample& sample, const SelectOptions& options, const Monitor& monitor)
      : sample_(sample),
        problem_(sample.problem()),
        options_(options),
        monitor_(monitor),
        max_size_(options.paths.K.value_or(exact::unlimited)),
        list_(options.plausible.Delta, options.max_models),
        neighbours_(sample, options.paths.scoring, monitor.part(0)) {}

  GoodModels run() {
    Forest forest = grow_forest(sample_, options_.paths, monitor_.part(0.1));
    const std::vector<Model> seeds = with_pilot(forest.models);
    forest.stop_reason = complete(seeds);
    const bool is_proven = forest.stop_reason != StopReason::work_limit;
    for (const Model& model : seeds) {
      if (!is_proven) list_.add(model);
    }
    if (!is_proven) close();
    if (list_.is_cut()) forest.stop_reason = StopReason::model_limit;

    ModelList rivals(infinity, exact::unlimited);
    const std::vector<ModelList::Entry*> wanted = list_.wanted();
    const Model& best = wanted[0]->model;
    const auto keep = [&](const Model& model) {
      const bool is_beyond = model.score > list_.ceiling() && count_of(model.terms) <= max_size_;
      if (is_beyond) list_.add(model).is_kept = true;
    };
    for (const Model& model : forest.models) keep(model);
    neighbours_.visit(
        bases_of(best.terms), [&] { return best.score + rival_window; },
        [&](Neighbours::Found found) { keep(rivals.add(std::move(found.model)).model); });

    for (const ModelList::Entry* entry : wanted)
      forest.K = std::max(forest.K, count_of(entry->model.terms));
    forest.larger_is_better = rivals.best_score() < best.score - 2 * tie_at(best.score) &&
                              count_of(best.terms) == max_size_;
    forest.models = list_.models();
    return {std::move(forest),
            needed_groups(wanted, rivals, problem_.terms(), problem_.constraints())};
  }

 private:
  // A forest stops at the first step that does not pay. Where many real terms each add little,
  // later steps would, so a narrow beam goes on regardless. Returns both searches' models, best
  // first.
  std::vector<Model> with_pilot(std::vector<Model> models) const {
    constexpr int pilot_width = 5;
    KeepRule rule = path_rule(problem_, options_.paths);
    rule = {rule.steps, -infinity, infinity, pilot_width};
    FrontierSearch search(problem_, rule, options_.paths.scoring, monitor_.part(0.1));
    const Tree& tree = search.run(sample_);
    if (!options_.paths.K && tree.nodes.back().size == rule.steps) follow_clear_gains(search, tree);
    append<Model>(models, search.forest(false).models);
    std::stable_sort(models.begin(), models.end(),
                     [](auto& a, auto& b) { return a.score < b.score; });
    return models;
  }

  // Lists what the exact search finds, and says how it ended.
  StopReason complete(const std::vector<Model>& seeds) {
    exact::Goal goal;
    goal.Delta = options_.plausible.Delta;
    goal.scoring = options_.paths.scoring;
    goal.max_models = std::min(options_.max_models, exact::unlimited - 2) + 1;
    std::vector<std::vector<int>> sets;
    for (const Model& seed : seeds) {
      if (seed.score <= seeds[0].score + goal.Delta) sets.push_back(seed.terms);
    }
    const double work = options_.effort * exact::work_of_a_second;
    exact::Completion found = exact::complete(sample_, goal, sets, work, monitor_.part(0.6));
    // Only a search of every size can tell whether the user's K leaves out a good model.
    const std::vector<Model>& models = found.forest.models;
    const bool is_too_large = !models.empty() && count_of(models.back().terms) > max_size_;
    if (is_too_large) {
      goal.max_size = max_size_;
      found = exact::complete(sample_, goal, sets, work, monitor_.part(0));
    }
    for (Model& model : found.forest.models) list_.add(std::move(model));
    if (!found.finished) return StopReason::work_limit;
    return is_too_large ? StopReason::size_reached : StopReason::exhausted;
  }

  // The sets whose children are the model's neighbours: itself, and itself less each term.
  std::vector<std::vector<int>> bases_of(const std::vector<int>& terms) const {
    std::set<std::vector<int>> bases{terms};
    for (const int term : terms) bases.insert(problem_.constraints().without(terms, term));
    return {bases.begin(), bases.end()};
  }

  // Visits the wanted models, best first, until none is left or the budget is spent.
  void close() {
    const double room =
        std::min(most_sets_a_round, most_columns_a_round / (problem_.columns() + 1));
    std::set<std::vector<int>> extended;
    for (double spent = 0; spent < closure_budget;) {
      std::vector<std::vector<int>> sets;
      for (ModelList::Entry* entry : list_.wanted()) {
        if (count_of(sets) > room || spent >= closure_budget) break;
        if (std::exchange(entry->is_visited, true)) continue;
        for (std::vector<int>& base : bases_of(entry->model.terms)) {
          if (!extended.insert(base).second) continue;
          spent += 1 + count_of(base) / 2.0;  // its own fit, and those on the way to it
          sets.push_back(std::move(base));
        }
      }
      if (sets.empty()) return;
      neighbours_.visit(
          sets, [&] { return list_.ceiling(); },
          [&](Neighbours::Found found) {
            if (count_of(found.model.terms) <= max_size_)
              list_.add(std::move(found.model), found.shrunk_loss);
          });
    }
  }

  const Sample& sample_;
  const Problem& problem_;
  const SelectOptions& options_;
  Monitor monitor_;
  int max_size_;
  ModelList list_;
  Neighbours neighbours_;
};

GoodModels good_models_of(const Problem& problem, const SelectOptions& options,
                          const Monitor& monitor) {
  check_thresholds(options.plausible);
  require(options.max_models >= 1, "max_models must be at least 1, but is ", options.max_models);
  require(options.effort >= 0, "effort must not be negative, but is ", options.effort);
  const Sample sample(problem);
  return Selection(sample, options, monitor).run();
}

}  // namespace
}  // namespace detail

GoodModels good_models(const Data& data, const SelectOptions& options, const Control& control) {
  const detail::Monitor monitor(control);
  return detail::good_models_of(detail::ScoredProblem(data, monitor, options.draws.clusters),
                                options, monitor);
}

SelectResult select(const Data& data, const SelectOptions& options, const Control& control) {
  const detail::Monitor monitor(control);
  const detail::ScoredProblem problem(data, monitor, options.draws.clusters);
  GoodModels found = detail::good_models_of(problem, options, monitor.part(0.5));
  SelectResult result{
      detail::filter_by_draws(problem, std::move(found.forest), options, monitor.part(0.5)),
      std::move(found.groups)};
  const Plausible unfiltered = plausible_models(result.forest, {}, options.plausible);
  result.complete = result.forest.stop_reason == StopReason::exhausted &&
                    result.plausible.models.size() == unfiltered.models.size();
  return result;
}

}  // namespace beamstep

#include "search/exact/search.hpp"

#include <algorithm>
#include <utility>

#include "search/exact/greedy.hpp"
#include "search/exact/least_squares/relaxation.hpp"
#include "search/exact/likelihood/relaxation.hpp"
#include "search/exact/threads.hpp"

namespace beamstep::detail::exact {
namespace {

// Past these, one step of the tree, or the fits of the answer alone, would take too long.
constexpr int most_columns = 5000;
constexpr int most_sizes = 200;
// In multiply-adds. A search that ends within this needs neither threads nor the beam.
constexpr double work_alone = 2e7;
// A set-up of more multiply-adds than this may be interrupted, so a beam runs before it.
constexpr double long_set_up = 2e8;
// Seconds past the deadline in which a search may stop between two nodes, and keep its bound.
constexpr double grace = 0.05;
// The first beam of a search for the best models has this many steps: enough for most.
constexpr int usual_steps = 8;

struct OutOfTime {};

int candidate_columns(const Sample& sample) {
  const Terms& terms = sample.problem().terms();
  return count_of(terms.model_columns(terms.candidates()));
}

// The triangular factor of all the columns.
double cost_of_set_up(const Sample& sample) {
  const double columns = candidate_columns(sample);
  const auto rows = static_cast<double>(sample.size());
  return rows * columns * std::min(rows, columns);
}

// A thread holds up to two matrices for each size.
double bytes_a_thread(const Sample& sample, const Goal& goal) {
  const int columns = candidate_columns(sample);
  const bool is_quadratic = sample.problem().family().is_least_squares();
  const auto storage =
      Bordered::storage(is_quadratic ? columns : std::min(columns, most_bounded_columns));
  return 2.0 * sizeof(double) * (goal.max_size + 1) * static_cast<double>(storage);
}

void limit_size(const Sample& sample, Goal& goal) {
  if (sample.distinct_rows() < 2) throw StartFailure("there are fewer than two distinct rows");
  goal.max_size = std::min(goal.max_size, count_of(sample.problem().terms().candidates()));
  goal.max_size = static_cast<int>(std::min<double>(sample.distinct_rows() - 2, goal.max_size));
}

/// One problem, and the tree searches that work on it.
template <class Bounding>
class Solver {
 public:
  /// `working` may interrupt the search, and `monitor` outlasts that.
  Solver(const Sample& sample, const Goal& goal, const Monitor& working, const Monitor& monitor)
      : working_(working),
        monitor_(monitor),
        fitter_(sample, working),
        incumbents_(within_reach(goal), {goal.scoring, fitter_.dimensions(), sample.problem()},
                    monitor) {
    searches_.reserve(working.threads());
    add_thread();
    if (incumbents_.penalty(0, fitter_.space().starting_rank()) == infinity) {
      throw StartFailure("the starting model has no valid fit: there are too few rows for it");
    }
    offer({});
  }

  TreeSearch<Bounding>& first() { return searches_[0]; }
  double work() { return first().relaxation().work(); }
  Incumbents& incumbents() { return incumbents_; }
  void offer(const std::vector<int>& terms) {
    if (count_of(terms) <= incumbents_.goal().max_size) first().relaxation().offer_model(terms);
  }

  /// Returns whether the tree was exhausted.
  bool explore_on(int threads, const Deadline& deadline) {
    while (count_of(searches_) < threads) add_thread();
    return explore_together(searches_, deadline, working_, monitor_);
  }

  /// No model scores lower.
  double score_bound() {
    double bound = infinity;
    for (TreeSearch<Bounding>& search : searches_) bound = std::min(bound, search.least_score());
    return std::min(bound, incumbents_.best_score()) / incumbents_.effects().unit();
  }

  Forest forest() {
    Forest forest;
    for (const Incumbents::Entry& entry : incumbents_.ranked()) {
      monitor_.check();
      Model& model = forest.models.emplace_back(incumbents_.describe(entry));
      if (incumbents_.goal().with_coefficients) {
        model.coefficients = fitter_.coefficients(entry.terms, monitor_);
      }
    }
    return forest;
  }

 private:
  Goal within_reach(Goal goal) const {
    goal.max_size = std::min(goal.max_size, count_of(fitter_.space().reachable()));
    return goal;
  }
  void add_thread() {
    searches_.emplace_back(fitter_, incumbents_, working_.part(0, working_.threads()));
  }

  const Monitor& working_;
  const Monitor& monitor_;
  const typename Bounding::Fitter fitter_;
  Incumbents incumbents_;
  std::vector<TreeSearch<Bounding>> searches_;
};

template <class Bounding>
Forest search_with(const Sample& sample, const Goal& goal, const Deadline& deadline,
                   const Monitor& monitor) {
  const double bytes = bytes_a_thread(sample, goal);
  monitor.require_memory(bytes, "use a smaller max_size, or fewer columns");
  int threads = monitor.threads();
  while (!monitor.has_memory(threads * bytes)) --threads;
  // A small problem takes only moments to set up, and to run the beam.
  const bool is_small = cost_of_set_up(sample) * Bounding::cost_of_a_model <= long_set_up;
  const Monitor working = !deadline.is_set() || is_small ? monitor : monitor.interrupted_by([&] {
    if (deadline.has_passed(grace)) throw OutOfTime();
  });

  Goal of_beam = goal;
  of_beam.max_size = std::min(goal.max_size, most_sizes);
  const bool beam_is_first = deadline.is_set() && cost_of_set_up(sample) > long_set_up;
  Forest beam;
  bool beam_is_offered = false;
  std::optional<Solver<Bounding>> solver;
  const auto offer_beam = [&] {
    // Best first, so that the rest meet a low cutoff.
    std::vector<const Model*> order;
    for (const Model& model : beam.models) order.push_back(&model);
    std::stable_sort(order.begin(), order.end(),
                     [](auto a, auto b) { return a->score < b->score; });
    for (const Model* model : order) solver->offer(model->terms);
    beam_is_offered = true;
  };

  double bound = -infinity;
  bool finished = false;
  try {
    if (beam_is_first) lengthen_beam(sample, of_beam, 2, working.part(0), beam);
    solver.emplace(sample, goal, working, monitor);
    if (beam_is_first) offer_beam();
    solver->first().begin_at_root();
    if (deadline.is_set()) bound = solver->score_bound();
    monitor.advance(solver->first().explore(work_alone * Bounding::cost_of_a_model));
    if (!solver->first().is_idle() && !beam_is_first) {
      of_beam.with_coefficients = false;
      const int steps = goal.Delta < infinity ? usual_steps : most_sizes;
      lengthen_beam(sample, of_beam, steps, working.part(0), beam);
      offer_beam();
    }
    finished = solver->first().is_idle() || solver->explore_on(threads, deadline);
    bound = solver->score_bound();
  } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): what was found stands
  }

  Forest forest;
  if (solver && (beam_is_offered || !beam_is_first)) {
    forest = solver->forest();
  } else {
    forest = beam.models.empty() ? wanted_from_beam(sample, goal, 0, 1, monitor) : std::move(beam);
  }
  forest.stop_reason = finished ? StopReason::exhausted : StopReason::time_limit;
  forest.score_bound = bound;
  return forest;
}

// Whether even a search with good bounds could not finish, or one without them would have to try
// too many subsets.
bool is_hopeless(const Sample& sample, const Goal& goal, double work) {
  constexpr int most_hopeful_columns = 250;
  const int columns = candidate_columns(sample);
  if (columns > most_columns || cost_of_set_up(sample) > work) return true;
  if (columns <= most_hopeful_columns && columns < sample.distinct_rows()) return false;
  Subsets all;
  all.free_terms = count_of(sample.problem().terms().candidates());
  // At best, the last two terms of a subset cost a multiply-add.
  return all.count_subsets(goal.max_size) > work;
}

template <class Bounding>
Completion complete_with(const Sample& sample, const Goal& goal,
                         const std::vector<std::vector<int>>& seeds, double work,
                         const Monitor& monitor) {
  Solver<Bounding> solver(sample, goal, monitor, monitor);
  const double set_up = cost_of_set_up(sample);
  const auto left = [&] { return work - set_up - solver.work(); };
  for (const std::vector<int>& seed : seeds) {
    if (left() > 0) solver.offer(seed);
  }
  solver.first().begin_at_root();
  while (!solver.first().is_idle() && left() > 0) {
    monitor.check();
    monitor.advance(solver.first().explore(std::min<double>(left(), 10 * work_between_checks)));
  }
  Completion completion{{}, solver.first().is_idle(), solver.incumbents().is_cut(), work - left()};
  completion.forest = solver.forest();
  completion.forest.stop_reason =
      completion.finished ? StopReason::exhausted : StopReason::time_limit;
  completion.forest.score_bound = solver.score_bound();
  return completion;
}

}  // namespace

Forest search(const Sample& sample, Goal goal, const Deadline& deadline, const Monitor& monitor) {
  limit_size(sample, goal);
  const Constraints& constraints = sample.problem().constraints();
  // One step of a wide beam is exact, and needs no products of pairs of columns.
  if (goal.max_size <= 1 && !constraints.has_signs()) {
    const int terms = count_of(sample.problem().terms().candidates());
    Forest forest =
        wanted_from_beam(sample, goal, goal.max_size, std::min(goal.n_best, terms + 1), monitor);
    forest.stop_reason = StopReason::exhausted;
    forest.score_bound = infinity;
    for (const Model& model : forest.models)
      forest.score_bound = std::min(forest.score_bound, model.score);
    return forest;
  }
  const int columns = candidate_columns(sample);
  require(columns <= most_columns, "an exact search takes at most ", most_columns,
          " columns, but there are ", columns, ": exclude some, or use beam_search");
  require(goal.Delta < infinity || goal.max_size <= most_sizes, "an exact search gives at most ",
          most_sizes, " sizes, but ", goal.max_size, " are asked for: set max_size");
  return sample.problem().family().is_least_squares()
             ? search_with<LeastSquaresRelaxation>(sample, goal, deadline, monitor)
             : search_with<LikelihoodRelaxation>(sample, goal, deadline, monitor);
}

Completion complete(const Sample& sample, Goal goal, const std::vector<std::vector<int>>& seeds,
                    double work, const Monitor& monitor) {
  limit_size(sample, goal);
  // The rows may be copied, and reduced twice over.
  const double rows_bytes =
      4.0 * sizeof(double) * static_cast<double>(sample.size()) * candidate_columns(sample);
  if (is_hopeless(sample, goal, work) ||
      !monitor.has_memory(rows_bytes + bytes_a_thread(sample, goal))) {
    Completion none;
    none.forest.stop_reason = StopReason::time_limit;
    return none;
  }
  return sample.problem().family().is_least_squares()
             ? complete_with<LeastSquaresRelaxation>(sample, goal, seeds, work, monitor)
             : complete_with<LikelihoodRelaxation>(sample, goal, seeds, work, monitor);
}

}  // namespace beamstep::detail::exact

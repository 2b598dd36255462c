#include "search/neighbours/neighbours.hpp"

#include <algorithm>
#include <utility>

#include "scorers/estimate.hpp"

namespace beamstep::detail {
namespace {

// The ceiling is asked again after this many parents, so that a flood of models lowers it in time.
constexpr int parents_at_once = 32;

// Each set with its commonest terms first, so that the sets share long prefixes. Sorted.
std::vector<std::vector<int>> paths_to(std::vector<std::vector<int>> sets, int terms) {
  std::vector<int> uses(terms);
  for (const std::vector<int>& set : sets) {
    for (const int term : set) ++uses[term];
  }
  for (std::vector<int>& set : sets) {
    std::stable_sort(set.begin(), set.end(), [&](int a, int b) { return uses[a] > uses[b]; });
  }
  std::sort(sets.begin(), sets.end());
  return sets;
}

}  // namespace

Neighbours::Neighbours(const Sample& sample, const Scoring& scoring, const Monitor& monitor)
    : sample_(sample),
      problem_(sample.problem()),
      scoring_(scoring),
      monitor_(monitor),
      scorer_(make_scorer(problem_, scoring.separation, monitor)) {}

void Neighbours::visit(const std::vector<std::vector<int>>& sets,
                       const std::function<double()>& ceiling,
                       const std::function<void(Found)>& take) {
  const std::vector<std::vector<int>> paths = paths_to(sets, problem_.terms().count());
  int steps = 0;
  for (const std::vector<int>& path : paths) steps = std::max(steps, count_of(path) + 1);
  penalty_ = Penalty(scoring_, scorer_->begin(sample_, {steps, infinity}), problem_);
  tree_ = {{Node{scorer_->start(penalty_)}}, {}};

  for (std::vector<Prefix> level{{0, paths}}; !level.empty();) {
    scorer_->keep(tree_);
    const double cost = scorer_->begin_step(tree_);
    for (Index first = 0; first < count_of(level); first += parents_at_once) {
      const Index count = std::min<Index>(parents_at_once, count_of(level) - first);
      const int workers = monitor_.workers_for(count, cost * static_cast<double>(count));
      const double limit = ceiling();
      monitor_.parallel_for(count, workers, [&](Index item, int worker) {
        monitor_.check();
        extend(worker, level[first + item], limit, monitor_.part(0, workers));
      });
      for (Index item = first; item < first + count; ++item) {
        for (Found& found : std::exchange(level[item].found, {})) take(std::move(found));
      }
    }
    std::vector<Prefix> next;
    tree_.deepest = count_of(tree_.nodes);
    for (const Prefix& prefix : level) {
      for (const auto& [child, own_paths] : prefix.longer) {
        const std::vector<int> terms = with_term(tree_.terms_of(prefix.node), child.term);
        next.push_back({count_of(tree_.nodes), own_paths});
        tree_.nodes.push_back({child, prefix.node, count_of(terms), count_of(tree_.term_pool)});
        append<int>(tree_.term_pool, terms);
      }
    }
    level = std::move(next);
  }
}

void Neighbours::extend(int worker, Prefix& prefix, double ceiling, const Monitor& monitor) {
  const Node& node = tree_.nodes[prefix.node];
  const Span<int> held = tree_.terms_of(prefix.node);
  // The tree's scores lack the surcharges, which are added as a model is reported.
  ceiling = ceiling * penalty_.unit() - penalty_.surcharge(held);
  const auto is_wanted = [&](const Child& child) {
    return child.score + penalty_.surcharge({&child.term, 1}) <= ceiling;
  };
  const std::vector<int>& candidates = problem_.terms().candidates();
  const bool is_set = count_of(prefix.paths[0]) == node.size;
  const Penalty penalty = penalty_.for_size(node.size + 1);
  std::vector<int> blocked(held.begin(), held.end());
  if (is_set) problem_.constraints().block(held, blocked);
  Request request{prefix.node, is_set ? blocked : candidates,
                  penalty,     is_set ? ceiling : -infinity,
                  infinity,    false,
                  false};
  std::vector<Child> children;
  scorer_->propose(worker, tree_, request, monitor, children);
  if (!is_set) children.clear();

  // A perfect fit's children gain nothing, so the scorer proposes none. Their penalty may yet fit.
  const double floor =
      node.score - penalty_.for_size(node.size)(node.rank) + penalty(node.rank + 1);
  for (const int term :
       is_set&& node.perfect&& floor <= ceiling ? Span<int>(candidates) : Span<int>()) {
    if (std::count(blocked.begin(), blocked.end(), term) > 0) continue;
    Child& child = children.emplace_back();
    child.term = term;
    child.score = floor;
    child.verdict = Verdict::bounded;
  }
  for (Child& child : children) {
    if (child.verdict == Verdict::bounded && is_wanted(child)) {
      monitor.check();
      scorer_->resolve(worker, tree_, request, child);
    }
    if (is_wanted(child)) report(worker, with_term(held, child.term), child, prefix, monitor);
  }
  if (node.size == 0 && is_set && node.score <= ceiling) report(worker, {}, node, prefix, monitor);

  request.ceiling = infinity;
  for (Index first = is_set ? 1 : 0, last = first; first < prefix.paths.size(); first = last) {
    const int term = prefix.paths[first][node.size];
    while (last < prefix.paths.size() && prefix.paths[last][node.size] == term) ++last;
    Child child = scorer_->leap(worker, request, problem_.terms().columns_of(term));
    child.term = term;
    if (child.verdict != Verdict::scored || child.rank <= node.rank) continue;
    prefix.longer.emplace_back(child, prefix.paths.part(first, last - first));
    if (count_of(prefix.paths[first]) == node.size + 1 && is_wanted(child)) {
      report(worker, with_term(held, term), child, prefix, monitor);
    }
  }
}

void Neighbours::report(int worker, std::vector<int> terms, const Child& child, Prefix& prefix,
                        const Monitor& monitor) {
  if (child.verdict != Verdict::scored) return;
  const Constraints& constraints = problem_.constraints();
  if (constraints.is_signed(terms) &&
      !constraints.signs_hold(
          estimate_model(sample_, problem_.terms().model_columns(terms), monitor).coefficients)) {
    return;
  }
  Model model;
  model.score = (child.score + penalty_.surcharge(terms)) / penalty_.unit();
  model.perfect = child.perfect;
  model.unbounded = child.unbounded;
  penalty_.describe(child.rank, scorer_->describe(Node{child}, model), model);
  const double loss = child.unbounded && !terms.empty() ? scorer_->shrunk_loss(worker, child) : 0;
  model.terms = std::move(terms);
  prefix.found.push_back({std::move(model), static_cast<float>(loss)});
}

}  // namespace beamstep::detail

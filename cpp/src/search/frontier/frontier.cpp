#include "search/frontier/frontier.hpp"

#include <algorithm>
#include <utility>

namespace beamstep::detail {
namespace {

// What a kept model costs by the time that it is a Model, and a candidate while it is in the pool.
double bytes_for(double models, int size, double pooled) {
  return models * (sizeof(Node) + sizeof(Model) + 32.0 * size) + pooled * 4 * sizeof(Pool::Entry);
}

// To know whether the width cuts any model, look for one more than it holds.
std::optional<Index> width_sought(const KeepRule& rule) {
  if (!rule.width) return std::nullopt;
  return Index{*rule.width} + (rule.keeps_counts && rule.eps ? 1 : 0);
}

}  // namespace

void Siblings::note(const Child& child) {
  if (child.verdict != Verdict::scored || child.score > request_.ceiling) return;
  request_.ceiling = std::min(request_.ceiling, child.score + request_.window);
  if (!rule_.width) return;
  scores_.insert(std::upper_bound(scores_.begin(), scores_.end(), child.score), child.score);
  if (const Index last = Index{*rule_.width} - (rule_.eps ? 0 : 1); count_of(scores_) > last) {
    const double worst = scores_[last];
    request_.ceiling = std::min(request_.ceiling, worst + request_.penalty.tie(worst));
  }
}

FrontierSearch::FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                               const Monitor& monitor)
    : FrontierSearch(problem, rule, scoring, monitor,
                     make_scorer(problem, scoring.separation, monitor)) {}

FrontierSearch::FrontierSearch(const Problem& problem, const KeepRule& rule, const Scoring& scoring,
                               const Monitor& monitor, std::unique_ptr<Scorer> scorer)
    : problem_(problem),
      rule_(rule),
      scoring_(scoring),
      monitor_(monitor),
      scorer_(std::move(scorer)),
      workspaces_(monitor.threads()) {
  check_scoring(scoring);
  rule_.delta *= problem.effects().common;
  if (rule_.eps) *rule_.eps *= problem.effects().common;
  // With one survivor a step, only a parent's best child can matter.
  if (rule_.width == 1 && !rule_.eps) rule_.delta = 0;
  for (const int leader : problem.constraints().leaders()) {
    companions_.push_back(problem.constraints().companions({}, leader));
    longest_leap_ = std::max(longest_leap_, count_of(companions_.back()) + 1);
  }
}

const Tree& FrontierSearch::run(const Sample& sample) {
  start(sample);
  int size = 0;
  while (size < rule_.steps && take_step(size + 1)) {
    ++size;
    monitor_.advance(1.0 / rule_.steps);
  }
  monitor_.advance(rule_.steps == 0 ? 1 : 1 - static_cast<double>(size) / rule_.steps);
  return tree_;
}

bool FrontierSearch::look_ahead() {
  const KeepRule own = std::exchange(rule_, {0, rule_.eps, 0, 1});
  const bool found = take_step(tree_.nodes.back().size + 1);
  rule_ = own;
  return found;
}

void FrontierSearch::start(const Sample& sample) {
  if (sample.distinct_rows() < 2) throw StartFailure("there are fewer than two distinct rows");
  const int terms = count_of(problem_.terms().candidates());
  const Plan plan{std::min(rule_.steps, terms), rule_.width ? *rule_.width : infinity,
                  rule_.keeps_counts};
  penalty_ = Penalty(scoring_, scorer_->begin(sample, plan), problem_);
  const Child root = scorer_->start(penalty_);
  if (root.verdict != Verdict::scored) {
    throw StartFailure(
        "the starting model has no valid fit: there are too few rows for it, or its forced terms "
        "separate the classes");
  }
  outline_.steps.clear();
  outline_.rejected = 0;
  outline_.stop_reason = StopReason::size_reached;
  tree_.nodes.assign(1, Node{root});
  tree_.term_pool.clear();
  tree_.deepest = 0;
  sample_ = &sample;
  tree_.first_model = problem_.constraints().is_signed({}) && !reported_signs_hold({}) ? 1 : 0;
  penalties_.clear();
  waiting_.reset(width_sought(rule_));
  scorer_->keep(tree_);
}

// Returns whether the search can go on.
bool FrontierSearch::take_step(int size) {
  // Where only leaps go further, a size has no models, and the next has no parents.
  const bool has_parents = tree_.nodes.back().size == size - 1;
  const int first = has_parents ? tree_.deepest : count_of(tree_.nodes);
  int open = 0;
  for (int node = first; node < count_of(tree_.nodes); ++node) open += ends_path(node) ? 0 : 1;
  if ((open == 0 && waiting_.empty()) || size > count_of(problem_.terms().candidates())) {
    outline_.stop_reason = open == 0 ? StopReason::perfect_fit : StopReason::no_terms_left;
    return false;
  }
  while (longest_leap_ > 0 && count_of(penalties_) < size + longest_leap_) {
    penalties_.push_back(penalty_.for_size(count_of(penalties_)));
  }

  for (Workspace& workspace : workspaces_) workspace.candidates = 0;
  Span<const Pool::Entry*> ranked;
  bool are_models = true;
  if (has_parents) {
    const double cost = scorer_->begin_step(tree_);
    ranked = rank_children(size, cost);
    // While nothing has given the forced terms their signs, the search goes on without them.
    if (ranked.empty() && waiting_.empty() && tree_.first_model == count_of(tree_.nodes)) {
      are_models = false;
      waives_forced_signs_ = true;
      ranked = rank_children(size, cost);
      waives_forced_signs_ = false;
    }
    outline_.rejected += pool_.rejected();
  }
  ranked = waiting_.merge(size, ranked, tree_, problem_.constraints());
  const Span<const Pool::Entry*> survivors = ranked.part(0, rule_.width.value_or(ranked.size()));
  Step step{open, 0, survivors.size(), rule_.eps && survivors.size() < ranked.size()};
  for (const Workspace& workspace : workspaces_) step.candidates += workspace.candidates;
  outline_.steps.push_back(step);
  if (survivors.empty()) {
    if (!waiting_.empty()) return true;
    outline_.stop_reason =
        step.candidates == 0 ? StopReason::no_terms_left : StopReason::no_improvement;
    return false;
  }
  keep(size, survivors);
  if (!are_models) tree_.first_model = count_of(tree_.nodes);
  return true;
}

// Extends the last frontier. `cost` is that of one parent.
Span<const Pool::Entry*> FrontierSearch::rank_children(int size, double cost) {
  const int first = tree_.deepest;
  const int parents = count_of(tree_.nodes) - first;
  pool_.reset(tree_, width_sought(rule_));
  const Penalty penalty = penalty_.for_size(size);
  // Threads share the parents, or where those are too few to share evenly, each parent's work.
  workers_ = parents < 2 * monitor_.threads() && parents % monitor_.threads() != 0
                 ? 1
                 : monitor_.workers_for(parents, cost * parents);
  const Monitor each = monitor_.part(0, workers_);
  monitor_.parallel_for(parents, workers_, [&](Index item, int worker) {
    if (cost > work_between_checks || item % 64 == 0) monitor_.check();
    const int parent = first + static_cast<int>(item);
    if (!ends_path(parent)) extend(worker, parent, penalty, each);
  });
  return pool_.ranked(penalty,
                      [this](auto tied, Index position) { return break_tie(tied, position); });
}

std::unique_lock<std::mutex> FrontierSearch::lock_pool() {
  return workers_ > 1 ? std::unique_lock(pool_mutex_) : std::unique_lock<std::mutex>();
}

void FrontierSearch::block_terms(int parent, Workspace& workspace) const {
  const Span<int> held = tree_.terms_of(parent);
  std::vector<int>& blocked = workspace.blocked;
  blocked.assign(held.begin(), held.end());
  problem_.constraints().block(held, blocked);
  workspace.candidates += count_of(problem_.terms().candidates()) - count_of(blocked);
}

void FrontierSearch::extend(int worker, int parent, const Penalty& penalty,
                            const Monitor& monitor) {
  Workspace& workspace = workspaces_[worker];
  block_terms(parent, workspace);
  plan_leaps(parent, workspace);
  const bool must_improve = rule_.eps && parent >= tree_.first_model;
  const double improved = must_improve ? tree_.nodes[parent].score - *rule_.eps : infinity;
  const auto ceiling = [&] { return std::min(improved, pool_.cut() + penalty.tie(pool_.cut())); };
  Request request{parent, workspace.blocked, penalty, 0, 0, rule_.keeps_counts};
  request.window = rule_.delta + 2 * penalty.tie(tree_.nodes[parent].score);
  request.scores_are_final = !problem_.constraints().has_signs() && !penalty.has_surcharges();
  if (rule_.eps && !workspace.leaders.empty()) {
    request.ceiling = improved;  // leaps are measured against the best child, even one that is cut
  } else {
    const auto lock = lock_pool();
    request.ceiling = ceiling();
  }
  std::vector<Child>& children = workspace.children;
  children.clear();
  propose(worker, request, monitor);
  if (children.empty() && tree_.nodes[parent].perfect) extend_perfect(worker, request);
  if (children.empty() && workspace.leaders.empty()) return;
  if (!request.scores_are_final && !tree_.nodes[parent].perfect) judge_scored(worker, request);

  double best = infinity;
  bool any_bounded = false;
  for (const Child& child : children) {
    if (child.verdict == Verdict::scored) best = std::min(best, child.score);
    any_bounded = any_bounded || child.verdict == Verdict::bounded;
  }
  if (any_bounded) best = resolve_bounded(worker, request, best);
  if (!workspace.leaders.empty()) {
    best = take_leaps(worker, request, best <= improved ? best : infinity);
  }

  const double near_best = best + rule_.delta + penalty.tie(best);
  const auto lock = lock_pool();
  for (const Child& child : children) {
    if (child.verdict == Verdict::scored && child.score <= std::min(ceiling(), near_best)) {
      pool_.record(parent, child, true);
    } else if (child.verdict == Verdict::rejected) {
      pool_.record(parent, child, false);
    }
  }
  monitor_.require_memory(bytes_for(0, 0, static_cast<double>(pool_.size() + waiting_.size())),
                          narrower_search);
}

// Scorers know nothing of surcharges, which come off their ceilings and go onto their scores.
void FrontierSearch::propose(int worker, Request request, const Monitor& monitor) {
  std::vector<Child>& children = workspaces_[worker].children;
  const double inherited = penalty_.surcharge(tree_.terms_of(request.parent));
  request.ceiling -= inherited;
  scorer_->propose(worker, tree_, request, monitor, children);
  if (!penalty_.has_surcharges()) return;
  for (Child& child : children) {
    const double own = penalty_.surcharge({&child.term, 1});
    child.score += inherited + own;
    child.guess += own;
  }
}

void FrontierSearch::resolve(int worker, Request request, Child& child) {
  const double surcharge =
      penalty_.surcharge(tree_.terms_of(request.parent)) + penalty_.surcharge({&child.term, 1});
  request.ceiling -= surcharge;
  scorer_->resolve(worker, tree_, request, child);
  child.score += surcharge;
}

// Fits, most promising first, the bounded children that could survive. Each fit can only lower
// the ceiling for the rest. Returns the best score among the children.
double FrontierSearch::resolve_bounded(int worker, Request request, double best) {
  std::vector<Child>& children = workspaces_[worker].children;
  const auto bounded = std::partition(children.begin(), children.end(), [&](const Child& child) {
    return child.verdict != Verdict::bounded || child.score > request.ceiling;
  });
  std::sort(bounded, children.end(),
            [](const Child& a, const Child& b) { return a.guess < b.guess; });
  request.ceiling = std::min(request.ceiling, best + request.window);
  Siblings siblings(rule_, request);
  for (auto child = bounded; child != children.end(); ++child) {
    if (child->score > request.ceiling) continue;
    {
      const auto lock = lock_pool();
      if (const Pool::Entry* known = pool_.find(request.parent, child->term)) {
        // Anything that might be kept is fitted from the parent that it is credited to, so that
        // its last digits do not depend on which thread came first.
        if ((known->survives && known->parent < request.parent) ||
            known->child.verdict == Verdict::forbidden ||
            known->child.score > request.ceiling + request.penalty.tie(request.ceiling)) {
          const int term = child->term;
          *child = known->child;
          child->term = term;
        }
      }
    }
    if (child->verdict == Verdict::bounded && child->score <= request.ceiling) {
      monitor_.check();
      resolve(worker, request, *child);
      if (!request.scores_are_final && child->score <= request.ceiling) {
        judge(worker, request.parent, {&child->term, 1}, *child);
      }
      const auto lock = lock_pool();
      if (child->verdict != Verdict::aliased) pool_.record(request.parent, *child, false);
    }
    if (child->verdict != Verdict::scored) continue;
    best = std::min(best, child->score);
    siblings.note(*child);
  }
  return best;
}

// In a beam, the children of a perfect fit are perfect too, and those of least rank tie. Only the
// `width` most promising of them are tried.
void FrontierSearch::extend_perfect(int worker, const Request& request) {
  const int least_rank = tree_.nodes[request.parent].rank + 1;
  if (request.penalty(least_rank) == infinity) return;
  Request unlimited = request;
  unlimited.ceiling = infinity;
  int tied = 0;
  std::vector<int> terms = problem_.terms().candidates();
  scorer_->sort_by_promise(worker, terms);
  for (const int term : terms) {
    if (tied == rule_.width) break;
    if (std::count(request.blocked.begin(), request.blocked.end(), term) > 0) continue;
    monitor_.check();
    Child& child = workspaces_[worker].children.emplace_back();
    child.term = term;
    resolve(worker, unlimited, child);
    judge(worker, request.parent, {&term, 1}, child);
    tied += child.verdict == Verdict::scored && child.rank == least_rank ? 1 : 0;
  }
}

// The data, and not the order of the columns, rank separated models. A tie that the width does not
// cut needs no ranking, unless the user will read it. In single precision, copies still tie.
std::vector<float> FrontierSearch::break_tie(Span<const Pool::Entry*> tied, Index position) {
  const bool is_cut = rule_.width && position + tied.size() > *rule_.width;
  const auto is_unbounded = [](const Pool::Entry* entry) { return entry->child.unbounded; };
  if (!(is_cut || rule_.keeps_counts) || !std::all_of(tied.begin(), tied.end(), is_unbounded))
    return {};
  std::vector<float> losses(tied.size());
  monitor_.parallel_for(tied.size(), workers_, [&](Index item, int worker) {
    losses[item] = static_cast<float>(scorer_->shrunk_loss(worker, tied[item]->child));
  });
  return losses;
}

void FrontierSearch::keep(int size, Span<const Pool::Entry*> survivors) {
  monitor_.require_memory(
      bytes_for(static_cast<double>(tree_.nodes.size()) + survivors.size(), size, 0),
      narrower_search);
  tree_.deepest = count_of(tree_.nodes);
  auto first_term = static_cast<Index>(tree_.term_pool.size());
  tree_.term_pool.resize(first_term + Index{size} * survivors.size());
  for (const Pool::Entry* entry : survivors) {
    const int term = entry->child.term;
    int* terms = &tree_.term_pool[first_term];
    if (tree_.nodes[entry->parent].size == size - 1) {
      // The parent's terms, with the new one sunk into its place.
      const int* held = tree_.terms_of(entry->parent).begin();
      int carried = term;
      for (int position = 0; position < size - 1; ++position) {
        terms[position] = std::min(carried, held[position]);
        carried = std::max(carried, held[position]);
      }
      terms[size - 1] = carried;
    } else {
      std::copy_n(terms_reached(tree_, problem_.constraints(), entry->parent, term).begin(), size,
                  terms);
    }
    Node& node = tree_.nodes.emplace_back();
    static_cast<Child&>(node) = entry->child;
    node.parent = entry->parent;
    node.size = size;
    node.first_term = first_term;
    node.hash = entry->hash;
    first_term += size;
  }
  scorer_->keep(tree_);
}

Forest FrontierSearch::forest(bool with_coefficients) {
  require_models();
  Forest forest = outline_;
  forest.design_effects = problem_.effects();
  forest.models.resize(tree_.nodes.size() - tree_.first_model);
  for (int position = tree_.first_model; position < count_of(tree_.nodes); ++position) {
    const Node& node = tree_.nodes[position];
    Model& model = forest.models[position - tree_.first_model];
    append(model.terms, tree_.terms_of(position));
    model.parent = std::max(node.parent - tree_.first_model, -1);
    model.score = node.score / penalty_.unit();
    model.perfect = node.perfect;
    model.unbounded = node.unbounded;
    penalty_.describe(node.rank, scorer_->describe(node, model), model);
    if (!with_coefficients) continue;
    monitor_.check();
    model.coefficients = coefficients(position);
  }
  return forest;
}

}  // namespace beamstep::detail

// The parts of the frontier search that only constraints call for: signs, and leaps.
//
// A model with a wrong sign is never a step on the way. Little is lost by that, since the loss is
// convex: of the signed terms of a model that counts, drop the one that is missed least, and the
// others keep their signs. Only a forced term cannot be dropped, hence Tree::first_model.
#include <algorithm>

#include "scorers/estimate.hpp"
#include "search/frontier/frontier.hpp"

namespace beamstep::detail {

// Whether the search's own slopes settle the signs, and if so, how.
std::optional<bool> FrontierSearch::signs_by(const Slopes& slopes) const {
  const Terms& terms = problem_.terms();
  bool is_clear = true;
  const double* value = slopes.values.data();
  for (const int column : slopes.columns) {
    const bool is_waived =
        waives_forced_signs_ && !holds(terms.candidates(), terms.term_of(column));
    const int sign = is_waived ? 0 : problem_.constraints().sign_of(column);
    for (int k = 0; k < slopes.predictors; ++k, ++value) {
      if (sign * *value < -slopes.accuracy) return false;
      is_clear = is_clear && (sign == 0 || sign * *value >= slopes.accuracy);
    }
  }
  return is_clear ? std::optional(true) : std::nullopt;
}

// Where a column is aliased, or a coefficient unbounded or next to 0, the slopes depend on the path
// to the model. The fit that the user will read then decides.
bool FrontierSearch::reported_signs_hold(Span<int> terms) const {
  const std::vector<int> columns = problem_.terms().model_columns(terms);
  Coefficients fit;
  try {
    fit = estimate_model(*sample_, columns, monitor_.part(0, monitor_.threads())).coefficients;
  } catch (const std::invalid_argument&) {
    return false;
  }
  const auto hold = [&](const std::vector<double>& values) {
    if (values.empty()) return true;
    const std::vector<double> slopes(values.begin() + fit.predictors, values.end());
    return signs_by({fit.columns, slopes, fit.predictors, 0}).value_or(false);
  };
  return hold(fit.values) && hold(fit.shrunk);
}

void FrontierSearch::judge(int worker, int parent, Span<int> added, Child& child) {
  const Constraints& constraints = problem_.constraints();
  const Span<int> held = tree_.terms_of(parent);
  if (child.verdict != Verdict::scored) return;
  if (!constraints.is_signed(added) && !constraints.is_signed(held)) return;

  const Terms& terms = problem_.terms();
  Workspace& workspace = workspaces_[worker];
  list_columns(added, workspace.columns);
  int columns = count_of(terms.forced_columns()) + count_of(workspace.columns);
  for (const int term : held) columns += terms.columns_of(term).size();
  std::optional<bool> is_right;
  if (child.rank == 1 + columns &&
      scorer_->slopes(worker, child, workspace.columns, workspace.slopes)) {
    is_right = signs_by(workspace.slopes);
  }
  if (!is_right) {
    std::vector<int> all(held.begin(), held.end());
    append(all, added);
    std::sort(all.begin(), all.end());
    is_right = reported_signs_hold(all);
  }
  if (!*is_right) child.verdict = Verdict::forbidden;
}

// Judges the scored children, best first, until the rest could not survive, and drops those.
void FrontierSearch::judge_scored(int worker, Request request) {
  std::vector<Child>& children = workspaces_[worker].children;
  const auto first = std::partition(children.begin(), children.end(), [](const Child& child) {
    return child.verdict != Verdict::scored;
  });
  const auto is_worse = [](const Child& a, const Child& b) { return a.score > b.score; };
  std::make_heap(first, children.end(), is_worse);
  auto last = children.end();
  for (Siblings siblings(rule_, request); last != first && first->score <= request.ceiling;) {
    std::pop_heap(first, last--, is_worse);
    judge(worker, request.parent, {&last->term, 1}, *last);
    siblings.note(*last);
  }
  children.erase(first, last);
}

void FrontierSearch::require_models() const {
  if (tree_.first_model < count_of(tree_.nodes)) return;
  throw StartFailure("the search found no model in which the forced terms have their signs");
}

// They must show the signs that they were judged by.
Coefficients FrontierSearch::coefficients(int node) {
  Coefficients own = scorer_->coefficients(tree_, node);
  if (problem_.constraints().signs_hold(own)) return own;
  return estimate_model(*sample_, problem_.terms().model_columns(tree_.terms_of(node)), monitor_)
      .coefficients;
}

void FrontierSearch::list_columns(Span<int> terms, std::vector<int>& columns) const {
  columns.clear();
  for (const int term : terms) append(columns, problem_.terms().columns_of(term));
}

// Lists the leaps that are open to the parent.
void FrontierSearch::plan_leaps(int parent, Workspace& workspace) const {
  workspace.leaders.clear();
  if (waives_forced_signs_ || tree_.nodes[parent].perfect) return;
  const Constraints& constraints = problem_.constraints();
  const Span<int> held = tree_.terms_of(parent);
  for (int position = 0; position < count_of(companions_); ++position) {
    const int leader = constraints.leaders()[position];
    list_companions(position, held, workspace.added);
    if (!workspace.added.empty() && held.size() + count_of(workspace.added) < rule_.steps &&
        constraints.may_lead(held, leader, workspace.added)) {
      workspace.leaders.push_back(position);
    }
  }
  workspace.candidates += count_of(workspace.leaders);
}

void FrontierSearch::list_companions(int position, Span<int> held, std::vector<int>& out) const {
  out.clear();
  for (const int term : companions_[position]) {
    if (!holds(held, term)) out.push_back(term);
  }
}

Child FrontierSearch::score_leap(int worker, int parent, Span<int> added, double ceiling) {
  const Penalty& penalty = penalties_[tree_.nodes[parent].size + added.size()];
  std::vector<int>& columns = workspaces_[worker].columns;
  list_columns(added, columns);
  const double surcharge = penalty.surcharge(tree_.terms_of(parent)) + penalty.surcharge(added);
  Child child =
      scorer_->leap(worker, {parent, {}, penalty, ceiling - surcharge, 0, false}, columns);
  child.score += surcharge;
  if (child.verdict == Verdict::scored && child.score > ceiling) child.verdict = Verdict::bounded;
  judge(worker, parent, added, child);
  return child;
}

// As in a single step, each term must add rank to those that could be there without it. In a
// multi-path search the leader, which is last, must also improve on its companions.
bool FrontierSearch::is_sound_leap(int worker, int parent, Span<int> added, const Child& leap) {
  const Constraints& constraints = problem_.constraints();
  const int parent_rank = tree_.nodes[parent].rank;
  const auto rank_with = [&](Span<int> terms) {
    return terms.empty() ? parent_rank : score_leap(worker, parent, terms, -infinity).rank;
  };
  list_columns(added, workspaces_[worker].columns);
  if (leap.rank < parent_rank + count_of(workspaces_[worker].columns)) {
    for (const int term : added) {
      std::vector<int> others = constraints.without(added, term);
      const int rank = rank_with(others);
      others.push_back(term);
      if (rank_with(others) <= rank) return false;
    }
  }
  // Where they need the leader in turn, the companions are no model.
  if (!rule_.eps ||
      count_of(constraints.without(added, added[added.size() - 1])) < added.size() - 1) {
    return true;
  }
  const double needed = leap.score + *rule_.eps;
  return score_leap(worker, parent, added.part(0, added.size() - 1), needed).verdict !=
         Verdict::scored;
}

// In a multi-path search, moves of different lengths are compared by their gain for each term: a
// leap's pace is the score of a single step that gains as much. Returns the best of `best` and the
// paces.
double FrontierSearch::take_leaps(int worker, const Request& request, double best) {
  Workspace& workspace = workspaces_[worker];
  const Node& from = tree_.nodes[request.parent];
  const double window = rule_.eps ? request.window : infinity;
  struct Taken {
    Pool::Entry entry;
    int length;
    double pace;
  };
  std::vector<Taken> taken;
  const auto hand_over = [&](const Taken& leap) {
    const auto lock = lock_pool();
    waiting_.add(from.size + leap.length, leap.entry);
  };
  for (const int position : workspace.leaders) {
    std::vector<int>& added = workspace.added;
    list_companions(position, tree_.terms_of(request.parent), added);
    added.push_back(problem_.constraints().leaders()[position]);
    const int length = count_of(added);
    double ceiling = std::min(request.ceiling, from.score + length * (best + window - from.score));
    if (!rule_.eps) {
      const auto lock = lock_pool();
      const double cut = waiting_.cut(from.size + length);
      ceiling = cut + request.penalty.tie(cut);
    }
    if (count_of(workspace.columns) > 8 || position % 16 == 15) monitor_.check();
    Child child = score_leap(worker, request.parent, added, ceiling);
    if (child.verdict != Verdict::scored || !is_sound_leap(worker, request.parent, added, child)) {
      continue;
    }
    child.term = added.back();
    Taken leap{{child, from.hash, request.parent, true},
               length,
               from.score + (child.score - from.score) / length};
    for (const int term : added) leap.entry.hash ^= Pool::hash_of(term);
    if (rule_.eps) {
      best = std::min(best, leap.pace);
      taken.push_back(leap);
    } else {
      hand_over(leap);
    }
  }
  for (const Taken& leap : taken) {
    if (leap.pace <= best + rule_.delta + request.penalty.tie(best)) hand_over(leap);
  }
  return best;
}

}  // namespace beamstep::detail

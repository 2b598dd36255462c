#include "scorers/irls/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "scorers/estimate.hpp"
#include "scorers/irls/basis.hpp"
#include "scorers/irls/restarts.hpp"

namespace beamstep::detail {
namespace {

constexpr int terms_at_once = 48;
constexpr int long_column = 20'000;  // rows: a batch then takes longer than starting a thread
// The search stops once the loss has converged, when slopes may still err by this share.
constexpr double newton_slope_accuracy = 1e-4;

}  // namespace

IrlsScorer::IrlsScorer(const Problem& problem, Separation separation, const Monitor& monitor,
                       bool screening)
    : problem_(problem),
      separation_(separation),
      monitor_(monitor),
      screening_(screening),
      used_columns_(problem.terms().model_columns(problem.terms().candidates())),
      workspaces_(monitor.threads()) {
  std::sort(used_columns_.begin(), used_columns_.end());
  for (const int term : problem.terms().candidates()) {
    widest_term_ = std::max<Index>(widest_term_, problem.terms().columns_of(term).size());
  }
}

Dimensions IrlsScorer::begin(const Sample& sample, const Plan& plan) {
  const Index widest = count_of(problem_.terms().forced_columns()) + plan.steps * widest_term_;
  sample_ = &sample;
  design_.assign(sample, used_columns_, std::min<Index>(widest, count_of(used_columns_)), monitor_);
  kept_.clear();
  for (Workspace& workspace : workspaces_) {
    workspace.newton.use(design_.likelihood(), monitor_);
    workspace.fits.clear();
    workspace.leaps.clear();
  }
  return design_.likelihood().dimensions();
}

Child IrlsScorer::start(const Penalty& penalty) {
  return fit_orthogonally(0, {{}, design_.starting_coefficients(0)},
                          problem_.terms().forced_columns(), penalty);
}

// A leap's handle is negative.
IrlsScorer::Fitted& IrlsScorer::fit_of(const Child& child) {
  const Index workers = count_of(workspaces_);
  const Index position = child.handle < 0 ? -1 - child.handle : child.handle;
  Workspace& owner = workspaces_[position % workers];
  return (child.handle < 0 ? owner.leaps : owner.fits)[position / workers];
}

void IrlsScorer::keep(const Tree& tree) {
  for (int node = tree.deepest; node < count_of(tree.nodes); ++node) {
    kept_.push_back(std::move(fit_of(tree.nodes[node])));
  }
  for (Workspace& workspace : workspaces_) workspace.fits.clear();
}

double IrlsScorer::begin_step(const Tree& tree) {
  const Likelihood& likelihood = design_.likelihood();
  const double unknowns = tree.nodes.back().rank * likelihood.predictors();
  return static_cast<double>(likelihood.length()) * (count_of(used_columns_) + 20) *
         likelihood.predictors() * (2 * unknowns + 20);
}

void IrlsScorer::visit(int node, Workspace& workspace) const {
  const Likelihood& likelihood = design_.likelihood();
  Parent& parent = workspace.parent;
  parent.fitted = &kept_[node];
  design_.pointers(parent.fitted->columns, parent.design);
  parent.max_norms.assign(likelihood.has_intercept() ? 1 : 0, 1.0);
  for (const int j : parent.fitted->columns) parent.max_norms.push_back(design_.max_norm(j));
  parent.point.evaluation.dispersion = {parent.fitted->dispersion};
  workspace.newton.locate(parent.design, parent.fitted->coefficients, parent.point);
  workspace.newton.linearise(parent.design, parent.point.evaluation, parent.equations);
  workspace.newton.allow_for_cancellation(parent.point.evaluation, parent.design, parent.equations);
  parent.metric.design = parent.design;
  parent.metric.max_norms = parent.max_norms;
  parent.metric.choose(likelihood, workspace.newton, parent.point.evaluation, parent.equations);
}

void IrlsScorer::propose(int worker, const Tree& tree, const Request& request,
                         const Monitor& monitor, std::vector<Child>& children) {
  Workspace& own = workspaces_[worker];
  own.newton.use(design_.likelihood(), monitor);
  visit(request.parent, own);
  if (tree.nodes[request.parent].perfect) return;
  const Parent& parent = own.parent;
  std::vector<int> blocked(request.blocked.begin(), request.blocked.end());
  std::sort(blocked.begin(), blocked.end());
  const std::vector<int>& candidates = problem_.terms().candidates();
  own.terms.clear();
  std::set_difference(candidates.begin(), candidates.end(), blocked.begin(), blocked.end(),
                      std::back_inserter(own.terms));

  // When threads share one parent, this is the only worker, and the other workspaces are free.
  children.resize(own.terms.size());
  // Long columns come in smaller batches, so that threads can share even a few terms.
  const int at_once =
      design_.likelihood().length() > long_column ? terms_at_once / 4 : terms_at_once;
  const Index batches = (count_of(own.terms) + at_once - 1) / at_once;
  const double work = static_cast<double>(design_.likelihood().length()) * count_of(own.terms) *
                      (count_of(parent.equations.step) + 12);
  const int helpers = worker == 0 ? monitor.workers_for(batches, work) : 1;
  const Monitor alone = monitor.part(0, monitor.threads());
  monitor.parallel_for(batches, helpers, [&](Index batch, int helper) {
    if (work > 100 * work_between_checks) monitor.check();
    screen(parent, request, Span<int>(own.terms).part(batch * at_once, at_once),
           helpers > 1 ? alone : monitor, workspaces_[worker + helper], &children[batch * at_once]);
  });
  own.newton.use(design_.likelihood(), monitor);
}

// A term that adds one coefficient is bounded here, by the cheapest bound that rules it out. Any
// other only gets a guess at its score, and is bounded at the first step of its fit.
void IrlsScorer::screen(const Parent& parent, const Request& request, Span<int> terms,
                        const Monitor& monitor, Workspace& workspace, Child* children) const {
  const Likelihood& likelihood = design_.likelihood();
  workspace.newton.use(likelihood, monitor);
  const auto is_simple = [&](int term) {
    const Span<int> columns = problem_.terms().columns_of(term);
    return likelihood.predictors() == 1 && columns.size() == 1 && design_.max_norm(columns[0]) > 0;
  };
  workspace.pointers.clear();
  workspace.max_norms.clear();
  for (const int term : terms) {
    if (!is_simple(term)) continue;
    const int column = problem_.terms().columns_of(term)[0];
    workspace.pointers.push_back(design_.column(column));
    workspace.max_norms.push_back(design_.max_norm(column));
  }
  Screen& screen = workspace.screen;
  if (!workspace.pointers.empty()) {
    screen.solve(likelihood, parent.metric, workspace.pointers, workspace.max_norms, monitor);
  }

  const bool bounds = screening_ && likelihood.bound();
  const auto raise_bound = [&](Child& child, double gain) {
    const double loss = safe_bound(likelihood, parent.point.evaluation.loss, gain);
    child.score = likelihood.minus_two_log_likelihood(2 * loss) + request.penalty(child.rank);
  };
  const double dispersion = likelihood.dispersion_at(parent.point.evaluation.loss);
  int position = 0;
  for (const int term : terms) {
    Child& child = *children++;
    if (!is_simple(term)) {
      extend(parent, problem_.terms().columns_of(term), workspace);
      const Equations& equations = workspace.extension.equations;
      child = unfitted(parent, term, count_of(workspace.extension.columns), equations.decrement,
                       equations.is_sound(), request.penalty);
      if (bounds && equations.is_sound() && child.verdict == Verdict::bounded) {
        raise_bound(child, workspace.newton.first_gain_bound(workspace.extension.design,
                                                             parent.point, equations));
      }
      continue;
    }
    const int own = position++;
    child = unfitted(parent, term, 1, screen.decrement(own), screen.is_sound(own), request.penalty);
    if (!bounds || !screen.is_sound(own) || child.verdict != Verdict::bounded) continue;
    const double rough = screen.rough_gain(likelihood, parent.metric, own);
    raise_bound(child, rough);
    // Where not even the promised gain rules the child out, its siblings' fits may do so first.
    const double promised = screen.decrement(own) / 2;
    if (child.score > request.ceiling ||
        (rough < infinity &&
         child.score + 2 * (rough - promised) / dispersion <= request.ceiling)) {
      continue;
    }
    raise_bound(child, std::min(rough, screen.close_gain(likelihood, parent.metric, own,
                                                         workspace.pointers[own])));
  }
}

Child IrlsScorer::unfitted(const Parent& parent, int term, int added, double decrement, bool sound,
                           const Penalty& penalty) const {
  Child child;
  child.term = term;
  child.rank = 1 + count_of(parent.fitted->columns) + added;
  child.score = -infinity;
  const double own_penalty = penalty(child.rank);
  child.guess = (std::isfinite(decrement) ? -decrement : 0) + own_penalty;
  child.verdict = sound && own_penalty == infinity ? Verdict::rejected : Verdict::bounded;
  if (added == 0) child.verdict = Verdict::aliased;
  return child;
}

// Borders the parent's Cholesky factor with the columns.
void IrlsScorer::extend(const Parent& parent, Span<int> columns, Workspace& workspace) const {
  Extension& extension = workspace.extension;
  extension.columns.clear();
  extension.design = parent.design;
  for (const int j : columns) {
    if (design_.max_norm(j) == 0) continue;
    extension.columns.push_back(j);
    extension.design.push_back(design_.column(j));
  }
  const Columns own =
      Columns(extension.design).part(count_of(parent.design), count_of(extension.columns));
  const int known = count_of(parent.equations.step);
  const int size = known + own.size() * design_.likelihood().predictors();
  Equations& equations = extension.equations;
  equations.upper.assign_zero(size, size);
  for (int j = 0; j < known; ++j) {
    std::copy_n(parent.equations.upper.column(j), j + 1, equations.upper.column(j));
  }
  equations.gradient = parent.equations.gradient;
  equations.gradient.resize(size);
  equations.staleness = 0;
  if (!own.empty()) {
    const Evaluation& evaluation = parent.point.evaluation;
    Newton& newton = workspace.newton;
    const bool is_wide = own.size() > 8;
    newton.add_information(evaluation, is_wide ? parent.design : extension.design, own, false,
                           equations.upper.column(known), equations.upper.stride());
    if (is_wide) {
      newton.add_information(evaluation, own, own, true, &equations.upper(known, known),
                             equations.upper.stride());
    }
    newton.gradient_of(evaluation, own, &equations.gradient[known]);
  }
  equations.solve(known, parent.equations.pivot_ratio);
  workspace.newton.allow_for_cancellation(parent.point.evaluation, own, equations);
}

void IrlsScorer::resolve(int worker, const Tree& /*tree*/, const Request& request, Child& child) {
  const int term = child.term;
  fit_child(worker, request, problem_.terms().columns_of(term), child);
  child.term = term;
}

Child IrlsScorer::leap(int worker, const Request& request, Span<int> columns) {
  Child child;
  fit_child(worker, request, columns, child);
  if (child.verdict != Verdict::scored) return child;
  Workspace& workspace = workspaces_[worker];
  child.handle = -1 - (Index{count_of(workspace.leaps)} * count_of(workspaces_) + worker);
  workspace.leaps.push_back(std::move(workspace.fits.back()));
  workspace.fits.pop_back();
  return child;
}

bool IrlsScorer::slopes(int /*worker*/, const Child& child, Span<int> /*columns*/, Slopes& out) {
  const Fitted& fitted = fit_of(child);
  out.predictors = design_.likelihood().predictors();
  out.columns = fitted.columns;
  out.values.assign(fitted.coefficients.end() - Index{count_of(fitted.columns)} * out.predictors,
                    fitted.coefficients.end());
  out.accuracy = newton_slope_accuracy;
  for (const double value : out.values) {
    out.accuracy = std::max(out.accuracy, newton_slope_accuracy * std::abs(value));
  }
  return !child.unbounded;
}

void IrlsScorer::fit_child(int worker, const Request& request, Span<int> columns, Child& child) {
  const Likelihood& likelihood = design_.likelihood();
  Workspace& workspace = workspaces_[worker];
  const Parent& parent = workspace.parent;
  Extension& extension = workspace.extension;
  extend(parent, columns, workspace);

  const int added = count_of(extension.columns);
  const double penalty = request.penalty(1 + count_of(parent.fitted->columns) + added);
  if (added > 0 && extension.equations.is_sound() && penalty < infinity) {
    workspace.coefficients = parent.fitted->coefficients;
    workspace.coefficients.resize(extension.equations.step.size());
    Solution solution = workspace.newton.minimise(
        extension.design, parent.point, extension.equations, workspace.coefficients,
        screening_ ? likelihood.deviance_at(request.ceiling - penalty) / 2 : infinity);
    if (solution.outcome == Outcome::exceeds) {
      child.score = likelihood.minus_two_log_likelihood(2 * solution.loss) + penalty;
      child.rank = 1 + count_of(parent.fitted->columns) + added;
      child.verdict = Verdict::bounded;
      return;
    }
    if (solution.outcome != Outcome::failed) {
      find_lower_minimum(likelihood, workspace.newton, extension.design, solution,
                         workspace.coefficients);
      Fitted fitted{parent.fitted->columns, workspace.coefficients, 1, parent.fitted->shrunk};
      append<int>(fitted.columns, extension.columns);
      child = store(worker, std::move(fitted), solution, penalty);
      return;
    }
  }
  child = fit_orthogonally(worker, *parent.fitted, extension.columns, request.penalty);
  if (child.rank <= 1 + count_of(parent.fitted->columns)) child.verdict = Verdict::aliased;
}

// The careful way, for columns that may be aliased.
Child IrlsScorer::fit_orthogonally(int worker, Fitted from, Span<int> more,
                                   const Penalty& penalty) {
  const Likelihood& likelihood = design_.likelihood();
  const int held = count_of(from.columns);
  append(from.columns, more);
  const Basis basis(likelihood, design_.with_intercept(from.columns), monitor_);
  Fitted fitted;
  for (const int position : basis.kept()) {
    if (position > 0) fitted.columns.push_back(from.columns[position - 1]);
  }
  Child unfitted;
  unfitted.rank = count_of(basis.kept());
  const bool is_root = kept_.empty();
  if (penalty(unfitted.rank) == infinity || (!is_root && unfitted.rank <= held + 1))
    return unfitted;

  Newton& newton = workspaces_[worker].newton;
  const auto minimise_from = [&](std::vector<double> start) {
    start.resize(static_cast<std::size_t>(basis.design().size()) * likelihood.predictors());
    fitted.coefficients = basis.from_columns(start);
    return newton.minimise_from(basis.design(), fitted.coefficients, {from.dispersion});
  };
  Solution solution = minimise_from(from.coefficients);
  // A parent far out along a separating direction can be a worse start than none.
  if (solution.outcome == Outcome::failed)
    solution = minimise_from(design_.starting_coefficients(0));
  find_lower_minimum(likelihood, newton, basis.design(), solution, fitted.coefficients);
  fitted.coefficients = basis.to_columns(fitted.coefficients);
  // The basis rounds the equal values of an indicator apart. Far out along a separating direction
  // that noise can promise gains for ever, which the columns themselves do not.
  if (solution.outcome == Outcome::failed) {
    std::vector<const double*> columns;
    design_.pointers(fitted.columns, columns);
    fitted.coefficients = design_.starting_coefficients(count_of(fitted.columns));
    solution = newton.minimise_from(columns, fitted.coefficients, {from.dispersion});
    find_lower_minimum(likelihood, newton, columns, solution, fitted.coefficients);
  }
  return store(worker, std::move(fitted), solution, penalty(unfitted.rank));
}

Child IrlsScorer::store(int worker, Fitted fitted, const Solution& solution, double penalty) {
  Child child;
  child.rank = 1 + count_of(fitted.columns);
  child.perfect = solution.outcome == Outcome::separated;
  if (solution.outcome == Outcome::failed ||
      (child.perfect && separation_ == Separation::exclude)) {
    return child;
  }
  child.verdict = Verdict::scored;
  child.unbounded = child.perfect || solution.drifts;
  child.deviance = 2 * solution.loss;
  child.score = design_.likelihood().minus_two_log_likelihood(child.deviance) + penalty;
  std::vector<Fitted>& fits = workspaces_[worker].fits;
  child.handle = Index{count_of(fits)} * count_of(workspaces_) + worker;
  fitted.dispersion = solution.dispersion;
  fits.push_back(std::move(fitted));
  return child;
}

double IrlsScorer::shrunk_loss(int worker, const Child& child) {
  Fitted& fitted = fit_of(child);
  return workspaces_[worker].penalised.shrink(design_, fitted.columns, fitted.shrunk,
                                              monitor_.part(0, monitor_.threads()));
}

// A column alone would gain about (x'r)^2 / precision, since the prior holds most of the curvature.
void IrlsScorer::sort_by_promise(int worker, std::vector<int>& terms) {
  Workspace& workspace = workspaces_[worker];
  const Likelihood& likelihood = design_.likelihood();
  workspace.coefficients = workspace.parent.fitted->shrunk;
  workspace.penalised.shrink(design_, workspace.parent.fitted->columns, workspace.coefficients,
                             monitor_.part(0, monitor_.threads()));
  const Matrix& residual = workspace.penalised.evaluation().residual;
  std::vector<float> promises(problem_.terms().count());  // copies of a column then tie
  for (const int term : terms) {
    const Span<int> columns = problem_.terms().columns_of(term);
    double promise = 0;
    for (const int j : columns) {
      for (int k = 0; design_.max_norm(j) > 0 && k < likelihood.predictors(); ++k) {
        const double slope = dot(design_.column(j), residual.column(k), likelihood.length());
        promise += slope * slope / weak_precision(likelihood, design_.column(j));
      }
    }
    promises[term] = static_cast<float>(promise / columns.size());
  }
  std::stable_sort(terms.begin(), terms.end(),
                   [&](int a, int b) { return promises[a] > promises[b]; });
}

double IrlsScorer::describe(const Node& node, Model& model) const {
  model.deviance = node.deviance * design_.likelihood().deviance_unit();
  return design_.likelihood().minus_two_log_likelihood(node.deviance);
}

Coefficients IrlsScorer::coefficients(const Tree& tree, int node) {
  std::vector<int> all = problem_.terms().model_columns(tree.terms_of(node));
  const Fitted& fitted = kept_[node];
  if (tree.nodes[node].unbounded) {
    // The search stopped at the first proof of separation, and has no shrunk fit.
    return estimate_by_newton(*sample_, all, monitor_).coefficients;
  }
  return design_.original_units(std::move(all), fitted.columns, fitted.coefficients);
}

}  // namespace beamstep::detail

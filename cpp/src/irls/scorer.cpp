#include "irls/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "fitting/estimate.hpp"
#include "irls/basis.hpp"

namespace beamstep::detail {
namespace {

constexpr int terms_at_once = 24;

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
  }
  return design_.likelihood().dimensions();
}

Child IrlsScorer::start(const Penalty& penalty) {
  return fit_orthogonally(0, {{}, design_.starting_coefficients(0)},
                          problem_.terms().forced_columns(), penalty);
}

void IrlsScorer::keep(const Tree& tree) {
  const Index workers = count_of(workspaces_);
  for (int node = tree.deepest; node < count_of(tree.nodes); ++node) {
    const Index handle = tree.nodes[node].handle;
    kept_.push_back(std::move(workspaces_[handle % workers].fits[handle / workers]));
  }
  for (Workspace& workspace : workspaces_) workspace.fits.clear();
}

double IrlsScorer::begin_step(const Tree& tree) {
  const Likelihood& likelihood = design_.likelihood();
  const double unknowns = tree.nodes.back().rank * likelihood.predictors();
  return static_cast<double>(likelihood.length()) * (count_of(used_columns_) + 20) *
         likelihood.predictors() * (2 * unknowns + 20);
}

void IrlsScorer::propose(int worker, const Tree& /*tree*/, const Request& request,
                         const Monitor& monitor, std::vector<Child>& children) {
  Workspace& own = workspaces_[worker];
  Parent& parent = own.parent;
  parent.fitted = &kept_[request.parent];
  design_.pointers(parent.fitted->columns, parent.design);
  parent.point.tangent.dispersion = parent.fitted->dispersion;
  own.newton.locate(parent.design, parent.fitted->coefficients, parent.point);
  own.newton.linearise(parent.design, parent.point.tangent, parent.equations);

  std::vector<int> blocked(request.blocked.begin(), request.blocked.end());
  std::sort(blocked.begin(), blocked.end());
  const std::vector<int>& candidates = problem_.terms().candidates();
  own.terms.clear();
  std::set_difference(candidates.begin(), candidates.end(), blocked.begin(), blocked.end(),
                      std::back_inserter(own.terms));

  // When threads share one parent, this is the only worker, and the other workspaces are free.
  children.resize(own.terms.size());
  const Index batches = (count_of(own.terms) + terms_at_once - 1) / terms_at_once;
  const double work = static_cast<double>(design_.likelihood().length()) * count_of(own.terms) *
                      (count_of(parent.equations.step) + 12);
  const int helpers = worker == 0 ? monitor.workers_for(batches, work) : 1;
  monitor.parallel_for(batches, helpers, [&](Index batch, int helper) {
    if (work > 1e7) monitor.check();
    Workspace& workspace = workspaces_[worker + helper];
    const Span<int> terms = Span<int>(own.terms).part(batch * terms_at_once, terms_at_once);
    extend(parent, terms, workspace);
    for (int position = 0; position < terms.size(); ++position) {
      solve_child(parent, position, workspace);
      Child& child = children[batch * terms_at_once + position];
      child = bound_child(parent, position, request.penalty, workspace);
      child.term = terms[position];
    }
  });
}

void IrlsScorer::extend(const Parent& parent, Span<int> terms, Workspace& workspace) const {
  Extension& extension = workspace.extension;
  extension.columns.clear();
  extension.pointers.clear();
  extension.starts.assign(1, 0);
  for (const int term : terms) {
    for (const int j : problem_.terms().columns_of(term)) {
      if (design_.reach(j) == 0) continue;
      extension.columns.push_back(j);
      extension.pointers.push_back(design_.column(j));
    }
    extension.starts.push_back(count_of(extension.columns));
  }
  const Index added = Index{count_of(extension.columns)} * design_.likelihood().predictors();
  const Tangent& tangent = parent.point.tangent;
  extension.information.assign_zero(count_of(parent.equations.step), added);
  extension.gradient.resize(added);
  workspace.newton.add_information(tangent, parent.design, extension.pointers, false,
                                   extension.information.column(), extension.information.stride());
  workspace.newton.gradient_of(tangent, extension.pointers, extension.gradient.data());
}

// Borders the parent's Cholesky factor with one term's columns.
void IrlsScorer::solve_child(const Parent& parent, int position, Workspace& workspace) const {
  Extension& extension = workspace.extension;
  Equations& equations = extension.equations;
  const int predictors = design_.likelihood().predictors();
  const int start = extension.starts[position];
  const Columns own =
      Columns(extension.pointers).part(start, extension.starts[position + 1] - start);
  const int known = count_of(parent.equations.step);
  const int size = known + own.size() * predictors;
  const bool same_shape = position > 0 && equations.upper.columns() == size;
  if (!same_shape) {
    equations.upper.reshape(size, size);
    for (int j = 0; j < known; ++j) {
      std::copy_n(parent.equations.upper.column(j), j + 1, equations.upper.column(j));
    }
    equations.gradient = parent.equations.gradient;
    equations.gradient.resize(size);
  }
  for (int j = known; j < size; ++j) {
    const int source = start * predictors + j - known;
    std::copy_n(extension.information.column(source), known, equations.upper.column(j));
    std::fill_n(equations.upper.column(j) + known, size - known, 0.0);
    equations.gradient[j] = extension.gradient[source];
  }
  if (!own.empty()) {
    workspace.newton.add_information(parent.point.tangent, own, own, true,
                                     &equations.upper(known, known), equations.upper.stride());
  }
  equations.solve(known, parent.equations.health);
}

// The step changes a linear predictor by at most sum |step| x reach, which needs no pass over rows.
Child IrlsScorer::bound_child(const Parent& parent, int position, const Penalty& penalty,
                              const Workspace& workspace) const {
  const Likelihood& likelihood = design_.likelihood();
  const Extension& extension = workspace.extension;
  const Equations& equations = extension.equations;
  const std::vector<int>& held = parent.fitted->columns;
  const int start = extension.starts[position];
  const int added = extension.starts[position + 1] - start;
  Child child;
  child.rank = 1 + count_of(held) + added;
  child.verdict = added == 0 ? Verdict::aliased : Verdict::bounded;
  child.score = -infinity;
  const double loss = parent.point.tangent.loss;
  const double own_penalty = penalty(child.rank);
  child.deviance =
      2 * loss - (std::isfinite(equations.decrement) ? equations.decrement : 0) + own_penalty;
  if (added == 0 || !equations.is_sound()) return child;
  if (own_penalty == infinity) child.verdict = Verdict::rejected;
  if (!screening_ || !likelihood.is_exponential()) return child;

  const int predictors = likelihood.predictors();
  const int intercepts = likelihood.has_intercept() ? 1 : 0;
  double reach = 0;
  for (int k = 0; k < predictors; ++k) {
    const double* step = equations.step.data() + k;
    double total = intercepts == 1 ? std::abs(*step) : 0;
    for (int a = 0; a < count_of(held) + added; ++a) {
      const int j = a < count_of(held) ? held[a] : extension.columns[start + a - count_of(held)];
      total += std::abs(step[Index{a + intercepts} * predictors]) * design_.reach(j);
    }
    reach = std::max(reach, total);
  }
  const double gain = exponential_gain_bound(equations.decrement, likelihood.fall_within(reach));
  child.score =
      likelihood.minus_two_log_likelihood(2 * safe_bound(likelihood, loss, gain)) + own_penalty;
  return child;
}

void IrlsScorer::resolve(int worker, const Tree& /*tree*/, const Request& request, Child& child) {
  const Likelihood& likelihood = design_.likelihood();
  Workspace& workspace = workspaces_[worker];
  const Parent& parent = workspace.parent;
  Extension& extension = workspace.extension;
  const int term = child.term;
  extend(parent, {&term, 1}, workspace);
  solve_child(parent, 0, workspace);

  const double penalty = request.penalty(child.rank);
  if (extension.equations.is_sound() && penalty < infinity) {
    workspace.design = parent.design;
    append<const double*>(workspace.design, extension.pointers);
    workspace.coefficients = parent.fitted->coefficients;
    workspace.coefficients.resize(extension.equations.step.size());
    const double base = likelihood.minus_two_log_likelihood(0) + penalty;
    const Solution solution = workspace.newton.minimise(
        workspace.design, parent.point, extension.equations, workspace.coefficients,
        screening_ ? (request.ceiling - base) / 2 : infinity);
    if (solution.outcome == Outcome::exceeds) {
      child.score = 2 * solution.loss + base;
      return;
    }
    if (solution.outcome != Outcome::failed) {
      Fitted fitted{parent.fitted->columns, workspace.coefficients};
      append<int>(fitted.columns, extension.columns);
      child = store(worker, std::move(fitted), solution, penalty);
      child.term = term;
      return;
    }
  }
  child = fit_orthogonally(worker, *parent.fitted, extension.columns, request.penalty);
  if (child.rank <= 1 + count_of(parent.fitted->columns)) child.verdict = Verdict::aliased;
  child.term = term;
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
    Point point;
    point.tangent.dispersion = from.dispersion;
    newton.locate(basis.design(), fitted.coefficients, point);
    Equations equations;
    newton.linearise(basis.design(), point.tangent, equations);
    return newton.minimise(basis.design(), point, equations, fitted.coefficients, infinity);
  };
  Solution solution = minimise_from(from.coefficients);
  // A parent far out along a separating direction can be a worse start than none.
  if (solution.outcome == Outcome::failed)
    solution = minimise_from(design_.starting_coefficients(0));
  fitted.coefficients = basis.to_columns(fitted.coefficients);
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
  child.deviance = 2 * solution.loss;
  child.score = design_.likelihood().minus_two_log_likelihood(child.deviance) + penalty;
  std::vector<Fitted>& fits = workspaces_[worker].fits;
  child.handle = Index{count_of(fits)} * count_of(workspaces_) + worker;
  fitted.dispersion = solution.dispersion;
  fits.push_back(std::move(fitted));
  return child;
}

double IrlsScorer::describe(const Node& node, Model& model) const {
  model.deviance = node.deviance;
  return design_.likelihood().minus_two_log_likelihood(node.deviance);
}

Coefficients IrlsScorer::coefficients(const Tree& tree, int node) {
  std::vector<int> all = problem_.terms().model_columns(tree.terms_of(node));
  const int predictors = design_.likelihood().predictors();
  const Fitted& fitted = kept_[node];
  if (tree.nodes[node].perfect) {
    // The search stopped at the first proof of separation, whose predictions are still timid.
    const Estimate limit = estimate_by_newton(*sample_, fitted.columns, monitor_);
    return problem_.original_units(std::move(all), limit.columns, limit.values.data(), predictors);
  }
  const std::vector<double> values = design_.completed(fitted.columns, fitted.coefficients);
  return problem_.original_units(std::move(all), fitted.columns, values.data(), predictors);
}

}  // namespace beamstep::detail

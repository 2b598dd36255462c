#include "scorers/gaussian/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "linear/scan.hpp"
#include "problem/factor.hpp"
#include "problem/streaming.hpp"

namespace beamstep::detail {
namespace {

// Up to this error growth, coefficients and totals from cross-products keep 12 digits.
constexpr double benign_growth = 2e3;
// A score errs by about n x growth x 2e-16. Up to this n x growth, that stays below a tie.
constexpr double tolerated_score_error = 2e6;
// Up to this rows x steps^2, orthogonal factors cost next to nothing. What the user reads then gets
// their last digits, unless cross-products have lost under two.
constexpr double trivial_work = 1e4;
constexpr double slight_growth = 30;
// Once the RSS may err by this share, children can no longer be ranked by it.
constexpr double tolerated_residual_error = 1e-4;
// Columns that are likely to enter soon ride along on a pass over the data that is due anyway.
constexpr int least_guessed_columns = streamed_left > 4 ? 3 : 9;

}  // namespace

LeastSquaresScorer::LeastSquaresScorer(const Problem& problem, const Monitor& monitor)
    : problem_(problem),
      response_(problem.response_column()),
      monitor_(monitor),
      gram_(problem, monitor),
      rows_(gram_.length()),
      workspaces_(monitor.threads()) {
  for (const int term : problem.terms().candidates()) {
    if (problem.terms().columns_of(term).size() > 1) wide_terms_.push_back(term);
  }
  int longest_move = 1;
  for (const int leader : problem.constraints().leaders()) {
    const std::vector<int> companions = problem.constraints().companions({}, leader);
    longest_move = std::max(longest_move, count_of(companions) + 1);
    std::vector<int>& columns = leap_columns_.emplace_back();
    append(columns, problem.terms().columns_of(leader));
    for (const int term : companions) append(columns, problem.terms().columns_of(term));
    std::sort(columns.begin(), columns.end());
  }
  layers_.resize(longest_move + 1);
}

Dimensions LeastSquaresScorer::begin(const Sample& sample, const Plan& plan) {
  gram_.begin(sample, plan);
  if (!leap_columns_.empty()) gram_.relate(leap_columns_);
  steps_ = plan.steps;
  width_ = plan.width;
  tolerated_growth_ = std::max(benign_growth, tolerated_score_error / sample.observations());
  coefficient_growth_ = benign_growth;
  if (plan.is_reported && static_cast<double>(sample.size()) * steps_ * steps_ <= trivial_work) {
    tolerated_growth_ = coefficient_growth_ = slight_growth;
  }
  rows_.clear();
  row_bytes_ = 0;
  layers_[0].residuals.reshape(gram_.length(), 3);
  layers_[0].first_node = 0;

  for (Workspace& each : workspaces_) each.ceiling = not_a_number;
  Workspace& workspace = workspaces_[0];
  const Residuals residuals = workspace.residuals = Residuals::in(layers_[0].residuals, 0);
  const int intercept = problem_.intercept_column();
  follow_links(-1, workspace.chain);
  start_residuals(gram_, response_, residuals);
  links_.assign(1, {rows_.take(), intercept, -1, 1});
  eliminate(gram_, intercept, response_, residuals, residuals, links_[0].row, workspace.chain);

  if (residuals.variance[response_] * benign_growth > std::abs(residuals.magnitude[response_])) {
    const double weight = gram_(intercept, intercept);
    likelihood_ = GaussianProfile(sample, weight, gram_(intercept, response_) / weight,
                                  residuals.variance[response_]);
  } else {
    likelihood_ = GaussianProfile(sample, regress(workspace.chain, {}).factor(), 2);
  }
  return likelihood_.dimensions();
}

Child LeastSquaresScorer::start(const Penalty& penalty) {
  Workspace& workspace = workspaces_[0];
  const std::vector<int>& forced = problem_.terms().forced_columns();
  Child root = score_block(forced, penalty, workspace);
  if (root.verdict == Verdict::bounded) root = score_exactly(forced, penalty, workspace);
  if (root.verdict != Verdict::scored) return root;
  for (int a = 1; a < root.rank; ++a) links_.push_back({rows_.take(), -1, a - 1, a + 1});
  enter(forced, root.rank - 1, workspace.residuals, 1, workspace);
  last_link_.assign(1, root.rank - 1);
  return root;
}

double LeastSquaresScorer::begin_step(const Tree& tree) {
  const int first = tree.deepest;
  const int last = count_of(tree.nodes);
  const int size = tree.nodes[first].size;
  const auto length = static_cast<double>(gram_.length());
  double cost = length * (3 * tree.nodes[first].rank + 30);
  for (const int term : wide_terms_) {
    const double width = problem_.terms().columns_of(term).size();
    cost += 3000 + width * width * (tree.nodes[first].rank + 4 * width);
  }
  if (size == 0) return cost;

  const auto gained = [&](int node) {
    return tree.nodes[node].rank - tree.nodes[tree.nodes[node].parent].rank;
  };
  Index rows = 0;
  for (int node = first; node < last; ++node) rows += gained(node);
  row_bytes_ += sizeof(double) * length * static_cast<double>(rows);
  monitor_.require_memory(
      gram_.bytes() + row_bytes_ +
          3 * sizeof(double) * length * (last - first) * std::min(count_of(layers_), size + 1),
      narrower_search);
  fetch_columns(tree);
  Layer& layer = layers_[size % count_of(layers_)];
  layer.residuals.reshape(gram_.length(), 3 * Index{last - first});
  layer.first_node = first;
  for (int node = first; node < last; ++node) {
    int previous = last_link_[tree.nodes[node].parent];
    for (int a = 0; a < gained(node); ++a) {
      links_.push_back({rows_.take(), -1, previous, links_[previous].depth + 1});
      previous = count_of(links_) - 1;
    }
    last_link_.push_back(previous);
  }
  return cost;
}

Residuals LeastSquaresScorer::residuals_of(const Tree& tree, int node) {
  Layer& layer = layers_[tree.nodes[node].size % count_of(layers_)];
  return Residuals::in(layer.residuals, node - layer.first_node);
}

// The columns that a model has beyond its parent's.
Span<int> LeastSquaresScorer::added_columns(const Tree& tree, int node,
                                            Workspace& workspace) const {
  const Node& model = tree.nodes[node];
  if (node == 0) return {};
  if (model.size == tree.nodes[model.parent].size + 1)
    return problem_.terms().columns_of(model.term);
  workspace.added.clear();
  for (const int term : tree.terms_of(node)) {
    if (holds(tree.terms_of(model.parent), term)) continue;
    append(workspace.added, problem_.terms().columns_of(term));
  }
  return workspace.added;
}

void LeastSquaresScorer::fetch_columns(const Tree& tree) {
  const Terms& terms = problem_.terms();
  std::vector<int> wanted;
  for (int node = tree.deepest; node < count_of(tree.nodes); ++node) {
    for (const int column : added_columns(tree, node, workspaces_[0])) {
      if (!gram_.has(column)) wanted.push_back(column);
    }
  }
  if (wanted.empty()) return;

  // The runners-up among the best model's siblings are the likeliest to enter next.
  const Node& best = tree.nodes[tree.deepest];
  const Residuals at = residuals_of(tree, best.parent);
  std::vector<std::pair<double, int>> guesses;
  for (const int term : terms.candidates()) {
    const int j = terms.columns_of(term)[0];
    if (gram_.has(j) || at.is_explained(j) || !(at.variance[j] > 0)) continue;
    guesses.emplace_back(-at.covariance[j] * at.covariance[j] / at.variance[j], j);
  }
  // The guesses fill the kernel's last strip of columns, if enough steps are left to use them.
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  const int strips = (count_of(wanted) + least_guessed_columns + streamed_left - 1) / streamed_left;
  const double usable = std::max(steps_ - best.size - 1, 0) * (2 + std::min(width_, 10.0));
  int count = std::min(count_of(guesses), strips * streamed_left - count_of(wanted));
  if (usable < count) count = static_cast<int>(usable);
  std::partial_sort(guesses.begin(), guesses.begin() + count, guesses.end());
  for (int i = 0; i < count; ++i) wanted.push_back(guesses[i].second);
  gram_.fetch(std::move(wanted));
}

void LeastSquaresScorer::follow_links(int last, CholeskyRows& chain) const {
  const int depth = last < 0 ? 0 : links_[last].depth;
  chain.rows.resize(depth);
  chain.pivots.resize(depth);
  const double** rows = chain.rows.data();
  int* pivots = chain.pivots.data();
  for (int a = depth - 1; a >= 0; --a) {
    const Link& link = links_[last];
    rows[a] = link.row;
    pivots[a] = link.pivot;
    last = link.previous;
  }
}

// A model's own rows are computed only now that it is about to be extended.
void LeastSquaresScorer::visit(const Tree& tree, int node, Workspace& workspace) {
  const Node& model = tree.nodes[node];
  workspace.residuals = residuals_of(tree, node);
  follow_links(last_link_[std::max(model.parent, 0)], workspace.chain);
  if (node == 0) return;
  const int gained = model.rank - tree.nodes[model.parent].rank;
  enter(added_columns(tree, node, workspace), gained, residuals_of(tree, model.parent),
        last_link_[node] - gained + 1, workspace);
}

// Eliminates the `gained` columns that add rank.
void LeastSquaresScorer::enter(Span<int> columns, int gained, Residuals before, int first_link,
                               Workspace& workspace) {
  Span<int> entering = columns;
  if (gained < columns.size()) {
    workspace.entering.clear();
    for (const int j : columns) {
      if (!before.is_explained(j)) workspace.entering.push_back(j);
    }
    if (count_of(workspace.entering) != gained) {
      // Those that add rank come first, should rounding have the two counts differ.
      const Regression exact = regress(workspace.chain, columns);
      workspace.entering.assign(columns.begin(), columns.end());
      std::stable_partition(workspace.entering.begin(), workspace.entering.end(), [&](int j) {
        return std::count(exact.columns().begin(), exact.columns().end(), j) > 0;
      });
    }
    entering = Span<int>(workspace.entering).part(0, gained);
  }
  for (int a = 0; a < gained; ++a) {
    Link& link = links_[first_link + a];
    link.pivot = entering[a];
    eliminate(gram_, link.pivot, response_, a == 0 ? before : workspace.residuals,
              workspace.residuals, link.row, workspace.chain);
  }
}

void LeastSquaresScorer::propose(int worker, const Tree& tree, const Request& request,
                                 const Monitor& monitor, std::vector<Child>& children) {
  Workspace& workspace = workspaces_[worker];
  visit(tree, request.parent, workspace);
  if (tree.nodes[request.parent].perfect) return;
  const Residuals at = workspace.residuals;
  if (at.magnitude[response_] < infinity && at.magnitude[response_] * rounding_margin >
                                                tolerated_residual_error * at.variance[response_]) {
    const Regression exact = regress(workspace.chain, {});
    renew_response(gram_.rows(), exact, at, monitor);
  }
  // The parent's own columns are explained, so only the other blocked terms need closing.
  Request others = request;
  others.blocked = request.blocked.part(tree.nodes[request.parent].size, request.blocked.size());
  propose_columns(others, workspace, children);
  for (const int term : wide_terms_) {
    if (std::count(request.blocked.begin(), request.blocked.end(), term) > 0) continue;
    const Span<int> columns = problem_.terms().columns_of(term);
    if (columns.size() > 32) monitor.check();
    Child child = score_block(columns, request.penalty, workspace);
    child.term = term;
    if (child.rank > tree.nodes[request.parent].rank) children.push_back(child);
  }
}

// A child must come near the best of its siblings, be within the width, and stay under the ceiling.
double LeastSquaresScorer::least_useful_gain(const Request& request, double penalty, SureGains sure,
                                             Workspace& workspace) const {
  const Residuals at = workspace.residuals;
  if (penalty == infinity || !(at.magnitude[response_] < infinity)) return 0;
  const double squares = at.variance[response_];
  // The RSS that scores `margin` above a gain. exp(x) <= 1 + x + x^2 up to x = 1.
  const auto above = [&](double gain, double margin) {
    const double x = margin / likelihood_.dimensions().observations;
    return std::max(squares - gain, likelihood_.floor()) * (x <= 1 ? 1 + x + x * x : std::exp(x));
  };
  double limit = request.scores_are_final ? above(sure.best, request.window) : infinity;
  if (request.scores_are_final && sure.beyond_width > 0) {
    const double score =
        likelihood_.minus_two_log_likelihood(squares - sure.beyond_width) + penalty;
    limit = std::min(limit, above(sure.beyond_width, 2 * request.penalty.tie(score)));
  }
  if (workspace.ceiling != request.ceiling - penalty) {
    workspace.ceiling = request.ceiling - penalty;
    workspace.ceiling_squares = likelihood_.squares_at(workspace.ceiling);
  }
  limit = std::min(limit, workspace.ceiling_squares);
  return std::max(0.0, squares - limit * (1 + rounding_margin));
}

// The single-column terms are compared on the scale of the RSS, and only those that pass are
// worth a logarithm.
void LeastSquaresScorer::propose_columns(const Request& request, Workspace& workspace,
                                         std::vector<Child>& children) {
  const Terms& terms = problem_.terms();
  const int rank = count_of(workspace.chain.pivots) + 1;
  const double penalty = request.penalty(rank);
  if (penalty == infinity && !request.list_rejected) return;
  const auto set_open = [&](Span<int> some, double value) {
    for (const int term : some) {
      const Span<int> columns = terms.columns_of(term);
      if (columns.size() == 1) workspace.open(columns[0]) = value;
    }
  };
  if (workspace.open.rows() == 0) {
    workspace.open.assign_zero(gram_.length());
    workspace.gains.reshape(gram_.length());
    set_open(terms.candidates(), 1);
  }
  const Residuals at = workspace.residuals;
  double* gains = workspace.gains.column();
  set_open(request.blocked, 0);
  const SureGains sure =
      bound_gains(at, response_, workspace.open.column(), gram_.length(), width_, gains);
  set_open(request.blocked, 1);

  const double squares = at.variance[response_];
  const double least_gain = least_useful_gain(request, penalty, sure, workspace);
  const auto passes = [&](Packet gain) { return gain >= least_gain; };
  for_each_where(gains, gram_.length(), passes, [&](int j) {
    Child child;
    if (gains[j] == infinity) {
      child = score_exactly({&j, 1}, request.penalty, workspace);
      if (child.rank < rank) return;
    } else {
      const double slope = at.covariance[j] / at.variance[j];
      child = score(squares - slope * at.covariance[j],
                    at.magnitude[response_] + slope * slope * at.magnitude[j], rank, penalty);
    }
    child.term = terms.term_of(j);
    children.push_back(child);
  });
}

Child LeastSquaresScorer::score(double squares, double magnitude, int rank, double penalty) const {
  Child child;
  child.rank = rank;
  if (penalty == infinity) return child;
  const bool accurate = magnitude <= tolerated_growth_ * squares ||
                        squares + rounding_margin * magnitude <= likelihood_.floor();
  child.verdict = accurate ? Verdict::scored : Verdict::bounded;
  child.deviance = child.guess = squares;
  child.perfect = squares <= likelihood_.floor();
  const double least = accurate ? squares : squares - rounding_margin * magnitude;
  child.score = likelihood_.minus_two_log_likelihood(least) + penalty;
  return child;
}

// Factors the residual cross-products of the columns that can enter, and of the response, into
// workspace.block. Returns whether the factor can be trusted.
bool LeastSquaresScorer::factor_block(Span<int> columns, Workspace& workspace) const {
  const Residuals at = workspace.residuals;
  if (at.magnitude[response_] == infinity) return false;
  std::vector<int>& live = workspace.entering;
  live.clear();
  for (const int j : columns) {
    if (!at.is_explained(j)) live.push_back(j);
  }
  const int width = count_of(live);
  const int depth = count_of(workspace.chain.rows);
  Matrix& rows = workspace.block_rows;
  Matrix& block = workspace.block;
  rows.assign_zero(depth, width);
  block.assign_zero(width + 1, width + 1);
  for (int a = 0; a < depth; ++a) {
    for (int j = 0; j < width; ++j) rows(a, j) = workspace.chain.rows[a][live[j]];
  }
  const std::vector<const double*> pointers = rows.pointers();
  add_products(pointers, pointers, padded(depth), nullptr, {block.column(), block.stride(), true});
  workspace.errors.resize(width + 1);
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i <= j; ++i) block(i, j) = gram_(live[j], live[i]) - block(i, j);
    block(j, width) = at.covariance[live[j]];
    workspace.errors[j] = at.magnitude[live[j]];
  }
  block(width, width) = at.variance[response_];
  workspace.errors[width] = at.magnitude[response_];
  cholesky(block, 0, width + 1);
  return !(error_growth(block, width + 1, workspace.errors.data()) * suspect_variance >= 1);
}

Child LeastSquaresScorer::score_block(Span<int> columns, const Penalty& penalty,
                                      Workspace& workspace) {
  if (!factor_block(columns, workspace)) return score_exactly(columns, penalty, workspace);
  return score_factored(penalty, workspace);
}

Child LeastSquaresScorer::score_factored(const Penalty& penalty, const Workspace& workspace) const {
  const int width = count_of(workspace.entering);
  const int depth = count_of(workspace.chain.rows);
  const double squares = workspace.block(width, width) * workspace.block(width, width);
  return score(squares, workspace.errors[width] * squares, depth + width, penalty(depth + width));
}

Regression LeastSquaresScorer::regress(const CholeskyRows& chain, Span<int> more) {
  std::vector<int> columns(chain.pivots.begin() + 1, chain.pivots.end());
  append(columns, more);
  Matrix factor = orthogonal_factor(gram_.rows(), regression_columns(problem_, columns),
                                    monitor_.part(0, monitor_.threads()));
  return {std::move(factor), columns, monitor_};
}

// Also marks the columns that prove to be aliased, which spares the parent's descendants.
Child LeastSquaresScorer::score_exactly(Span<int> columns, const Penalty& penalty,
                                        Workspace& workspace) {
  const Regression exact = regress(workspace.chain, columns);
  for (const int j : columns) {
    if (std::count(exact.columns().begin(), exact.columns().end(), j) == 0) {
      workspace.residuals.mark_explained(j);
    }
  }
  return score(exact.squares(), 0, exact.rank(), penalty(exact.rank()));
}

void LeastSquaresScorer::resolve(int worker, const Tree& tree, const Request& request,
                                 Child& child) {
  const int term = child.term;
  const Regression exact = regress(workspaces_[worker].chain, problem_.terms().columns_of(term));
  // A model fits at least as well as its parent, whatever rounding says at the floor.
  const Node& parent = tree.nodes[request.parent];
  child =
      score(parent.perfect ? 0 : exact.squares(), 0, exact.rank(), request.penalty(exact.rank()));
  if (child.rank <= parent.rank) child.verdict = Verdict::aliased;
  child.term = term;
}

double LeastSquaresScorer::describe(const Node& node, Model& model) const {
  model.deviance = likelihood_.deviance(node.deviance);
  return likelihood_.minus_two_log_likelihood(node.deviance);
}

// The parent's part of the factor is read from its rows, and the model's own part is added to it.
Coefficients LeastSquaresScorer::coefficients(const Tree& tree, int node) {
  const Node& model = tree.nodes[node];
  Workspace& workspace = workspaces_[0];
  CholeskyRows& chain = workspace.chain;
  follow_links(last_link_[std::max(model.parent, 0)], chain);
  const Span<int> own = added_columns(tree, node, workspace);
  std::vector<int> all = problem_.terms().model_columns(tree.terms_of(node));

  std::vector<int>& order = workspace.entering = chain.pivots;
  for (const int j : own) {
    if (gram_(j, j) > 0) order.push_back(j);
  }
  const int rank = count_of(order);
  if (rank == model.rank) {
    order.push_back(response_);
    const int depth = count_of(chain.rows);
    Matrix& upper = workspace.block;
    upper.reshape(rank + 1, rank + 1);
    workspace.errors.resize(rank + 1);
    bool sound = true;
    for (int j = 0; j <= rank; ++j) {
      double* column = upper.column(j);
      if (j < depth) {
        for (int i = 0; i <= j; ++i) column[i] = chain.rows[i][order[j]];
      } else {
        for (int i = 0; i <= j; ++i) column[i] = gram_(order[i], order[j]);
        cholesky(upper, j, j + 1);
      }
      sound = sound && (j == rank ||
                        gram_.diagonal()[order[j]] <= coefficient_growth_ * column[j] * column[j]);
    }
    double* solution = upper.column(rank);
    solve(upper, rank, solution);
    double cancelling = 0;
    for (int j = 0; j < rank; ++j) {
      cancelling += solution[j] * solution[j] * gram_.diagonal()[order[j]];
    }
    if (sound && cancelling <= coefficient_growth_ * gram_(response_, response_)) {
      return problem_.original_units(std::move(all), {&order[1], rank - 1}, solution, 1);
    }
  }
  const Regression exact = regress(chain, own);
  return problem_.original_units(std::move(all), exact.columns(), exact.solution().data(), 1);
}

}  // namespace beamstep::detail

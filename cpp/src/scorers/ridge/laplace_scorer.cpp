#include "scorers/ridge/laplace_scorer.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

// A child that promises this much less than the best would have no weight, and is not fitted.
constexpr double hopeless_gap = 6;
// Past this size the beam narrows in proportion. Large subsets differ little, and cost the most.
constexpr double last_full_size = 2;

}  // namespace

LaplaceScorer::LaplaceScorer(RidgeProblem& ridge, const RidgeLikelihood& family, bool stops_early,
                             const Monitor& monitor)
    : RidgeScorer(ridge, stops_early, monitor), family_(family), fitters_(monitor.threads()) {}

Dimensions LaplaceScorer::begin(const Sample& sample, const Plan& plan) {
  RidgeScorer::begin(sample, plan);
  width_ = plan.width;
  return family_.likelihood().dimensions();
}

Child LaplaceScorer::start(const Penalty& penalty) {
  Child root = RidgeScorer::start(penalty);
  root.score = 0;
  fits_.assign(1, family_.start());
  scores_.assign(1, 0.0);
  return root;
}

const Evaluation& LaplaceScorer::evaluation_of(const Tree& tree, int node) const {
  const int parity = tree.nodes[node].size % 2;
  return node == 0 ? family_.start_evaluation() : evaluations_[parity][node - first_nodes_[parity]];
}

double LaplaceScorer::score_of(const RidgeFit& fit) const {
  const RidgeFit& leader = fits_[leader_];
  return scores_[leader_] + 2 * (fit.loss - leader.loss) / overstatement_ + fit.log_determinant -
         leader.log_determinant;
}

void LaplaceScorer::fit_frontier(const Tree& tree) {
  const int first = tree.deepest;
  const int count = count_of(tree.nodes) - first;
  const int parity = tree.nodes[first].size % 2;
  const double rows = static_cast<double>(family_.likelihood().length());
  const double predictors = family_.likelihood().predictors();
  // Two frontiers of evaluations, and the residuals and gradients of one.
  monitor_.require_memory(
      sizeof(double) * count * predictors * (rows * (predictors + 8) + ridge_.response()),
      "use a smaller width");
  std::vector<Evaluation>& evaluations = evaluations_[parity];
  evaluations.resize(std::max<std::size_t>(evaluations.size(), count));
  first_nodes_[parity] = first;
  fits_.resize(tree.nodes.size());
  scores_.resize(tree.nodes.size());
  const int workers =
      monitor_.workers_for(count, 30 * count * rows * predictors * (tree.nodes[first].rank + 20));
  const Monitor each = monitor_.part(0, workers);
  monitor_.parallel_for(count, workers, [&](Index item, int worker) {
    const int node = first + static_cast<int>(item);
    const int parent = tree.nodes[node].parent;
    fits_[node] = fits_[parent];
    family_.lay_out(members_[node].chain.pivots, penalty_, fitters_[worker]);
    family_.fit(evaluation_of(tree, parent), fits_[node], evaluations[item], fitters_[worker],
                each);
    scores_[node] = score_of(fits_[node]);
  });
}

double LaplaceScorer::begin_step(const Tree& tree) {
  if (has_stopped_) return 0;
  const Likelihood& likelihood = family_.likelihood();
  const int first = tree.deepest;
  const int predictors = likelihood.predictors();
  leader_ =
      static_cast<int>(std::min_element(scores_.begin() + first, scores_.end()) - scores_.begin());
  overstatement_ = family_.overstatement().at(evaluation_of(tree, leader_));
  cut_ = infinity;
  promises_.clear();

  // With the coupling C = R'R, a gradient g counts as g'C^-1 g, the square of R^-T g.
  const Matrix& upper = family_.coupling().upper;
  whitened_.reshape(likelihood.rows(), Index{count_of(tree.nodes) - first} * predictors);
  const std::vector<const double*> pointers = whitened_.pointers();
  for (int node = first, column = 0; node < count_of(tree.nodes); ++node) {
    std::vector<const double*> parts;
    std::vector<double> factors;
    for (int k = 0; k < predictors; ++k, ++column) {
      parts.assign(pointers.begin() + column - k, pointers.begin() + column);
      parts.push_back(evaluation_of(tree, node).residual.column(k));
      factors.resize(k + 1);
      for (int l = 0; l <= k; ++l) factors[l] = (l < k ? -upper(l, k) : 1) / upper(k, k);
      combine(nullptr, parts, factors.data(), likelihood.length(), whitened_.column(column));
    }
  }
  gradients_.assign_zero(ridge_.response(), whitened_.columns());
  add_products(pointers, family_.columns(), likelihood.length(), nullptr,
               {gradients_.column(), gradients_.stride()}, monitor_);
  // A child's promise depends on its parent, so the parents must come in order, on one thread.
  return 0;
}

void LaplaceScorer::propose(int worker, const Tree& tree, const Request& request,
                            const Monitor& /*monitor*/, std::vector<Child>& children) {
  if (has_stopped_) return;
  const Residuals& at = members_[request.parent].residuals;
  const int predictors = family_.likelihood().predictors();
  const int columns = ridge_.response();
  const double* gradients = gradients_.column(Index{request.parent - tree.deepest} * predictors);
  const double ratio = family_.curvature_ratio(evaluation_of(tree, request.parent));
  const double own = score_of(fits_[request.parent]);
  Workspace& workspace = workspaces_[worker];
  const auto offer = [&](int term, double score, int added) {
    cut_ = std::min(cut_, score + hopeless_gap);
    Child& child = children.emplace_back();
    child.score = score;
    child.term = term;
    child.rank = tree.nodes[request.parent].rank + added;
    child.verdict = Verdict::scored;
  };

  using Array = Eigen::Map<Eigen::ArrayXd>;
  using ConstArray = Eigen::Map<const Eigen::ArrayXd>;
  workspace.scores.assign_zero(columns, 2);
  Array scores(workspace.scores.column(0), columns);
  Array growth(workspace.scores.column(1), columns);  // of the precision, from prior to posterior
  const ConstArray inverse_ridges(inverse_ridges_.column(), columns);
  for (int k = 0; k < predictors; ++k) {
    scores += ConstArray(gradients + k * gradients_.stride(), columns).square();
  }
  growth = 1 + ratio * (ConstArray(at.variance, columns) * inverse_ridges - 1).max(0.0);
  scores = own - scores * inverse_ridges / (growth * overstatement_) + predictors * growth.log();
  for (const int term : request.blocked) scores[ridge_.terms().columns_of(term)[0]] = infinity;
  for (int j = 0; j < columns; ++j) {
    if (scores[j] <= cut_ && lone_term_[j] >= 0 && can_enter(at, j)) {
      offer(lone_term_[j], scores[j], 1);
    }
  }
  for (const int term : wide_terms_) {
    find_live(members_[request.parent], term, request, workspace);
    if (workspace.live.empty()) continue;
    offer(term, own + change_by_term(request.parent, gradients, ratio, workspace),
          count_of(workspace.live));
  }

  drop_unpromising(tree.nodes[request.parent].size + 1, children);
}

// Keeps the children that are among the best so far in this step.
void LaplaceScorer::drop_unpromising(int size, std::vector<Child>& children) {
  for (const Child& child : children) promises_.push_back(child.score);
  const double room = std::ceil(width_ * std::min(1.0, last_full_size / size));
  if (count_of(promises_) > room) {
    const auto last = promises_.begin() + static_cast<Index>(room) - 1;
    std::nth_element(promises_.begin(), last, promises_.end());
    cut_ = std::min(cut_, *last + tie_at(*last));
    promises_.erase(last + 1, promises_.end());
  }
  const auto is_beyond = [&](const Child& child) { return !(child.score <= cut_); };
  children.erase(std::remove_if(children.begin(), children.end(), is_beyond), children.end());
}

// The change in the score that the columns workspace.live promise together.
double LaplaceScorer::change_by_term(int parent, const double* gradients, double ratio,
                                     Workspace& workspace) const {
  const std::vector<int>& live = workspace.live;
  const int width = count_of(live);
  Matrix& block = workspace.block;
  ridge_.residual_products(members_[parent].chain, members_[parent].residuals, live,
                           workspace.scratch, block);
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i <= j; ++i) block(i, j) *= ratio;
    block(j, j) += (1 - ratio) / inverse_ridges_(live[j]);
  }
  cholesky(block, width, monitor_);
  double change = 0;
  double* gradient = block.column(width);
  for (int k = 0; k < family_.likelihood().predictors(); ++k) {
    for (int j = 0; j < width; ++j) gradient[j] = gradients[k * gradients_.stride() + live[j]];
    solve_transposed(block, width, gradient);
    for (int j = 0; j < width; ++j) {
      change += std::log(block(j, j) * block(j, j) * inverse_ridges_(live[j])) -
                gradient[j] * gradient[j] / overstatement_;
    }
  }
  return change;
}

double LaplaceScorer::square_of(const double* coefficients) const {
  const Matrix& coupling = family_.coupling().matrix;
  double total = 0;
  for (Index k = 0; k < coupling.columns(); ++k) {
    for (Index l = 0; l < coupling.columns(); ++l) {
      total += coefficients[l] * coupling(l, k) * coefficients[k];
    }
  }
  return total;
}

void LaplaceScorer::solve(int node, RidgeSolution& out) const {
  const std::vector<int>& pivots = members_[node].chain.pivots;
  out.columns.assign(pivots.begin() + 1, pivots.end());
  out.values = fits_[node].coefficients;
}

}  // namespace beamstep::detail

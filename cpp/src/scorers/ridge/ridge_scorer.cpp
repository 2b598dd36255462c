#include "scorers/ridge/ridge_scorer.hpp"

#include <algorithm>
#include <cmath>

#include "linear/simd.hpp"
#include "linear/triangle.hpp"

namespace beamstep::detail {
namespace {

// Cross-products know a residual sum of squares to about this share of the total.
constexpr double squares_rounding = 1e-14;
// A search that may stop early does so at a size that scores this far above an earlier one.
constexpr double stopping_margin = 10;

}  // namespace

RidgeScorer::RidgeScorer(RidgeProblem& ridge, bool stops_early, const Monitor& monitor)
    : ridge_(ridge),
      monitor_(monitor),
      stops_early_(stops_early),
      least_squares_(squares_rounding * ridge.spread(ridge.response())),
      lone_term_(ridge.response(), -1),
      inverse_ridges_(ridge.gram().length(), 1),
      workspaces_(monitor.threads()) {
  for (const int term : ridge.terms().candidates()) {
    const Span<int> columns = ridge.terms().columns_of(term);
    if (columns.size() > 1) {
      wide_terms_.push_back(term);
    } else {
      lone_term_[columns[0]] = term;
    }
  }
}

Dimensions RidgeScorer::begin(const Sample& /*sample*/, const Plan& /*plan*/) {
  for (int j = 0; j < ridge_.response(); ++j) {
    inverse_ridges_(j) = ridge_.spread(j) > 0 ? 1 / (penalty_ * ridge_.spread(j)) : 0;
  }
  row_bytes_ = 0;
  has_stopped_ = false;
  best_evidence_ = infinity;
  return ridge_.likelihood().dimensions();
}

Child RidgeScorer::start(const Penalty& /*penalty*/) {
  if (members_.empty()) members_.emplace_back();
  members_[0] = {ridge_.start(), ridge_.start_with(penalty_, residuals_[0]), 0};
  Child root;
  root.deviance = members_[0].residuals.variance[ridge_.response()];
  root.score = score(root.deviance, 0);
  root.rank = count_of(ridge_.start().pivots);
  if (ridge_.degrees_of_freedom() > 0) root.verdict = Verdict::scored;
  return root;
}

void RidgeScorer::keep(const Tree& tree) {
  const int first = tree.deepest;
  const int count = count_of(tree.nodes) - first;
  const int size = tree.nodes[first].size;
  if (size == 0) return note_evidence(tree);

  std::vector<Index> first_row(count + 1);
  for (int i = 0; i < count; ++i) {
    first_row[i + 1] = first_row[i] + ridge_.terms().columns_of(tree.nodes[first + i].term).size();
  }
  const Index length = ridge_.gram().length();
  const double new_entries = static_cast<double>(length) * static_cast<double>(first_row[count]);
  const double rank = tree.nodes[first].rank;
  row_bytes_ += sizeof(double) * (new_entries + 3 * rank * count);
  monitor_.require_memory(
      ridge_.gram().bytes() + row_bytes_ + 6.0 * sizeof(double) * length * count,
      "use a smaller width or max_size");
  fetch_columns(tree);

  if (count_of(rows_) < size) rows_.emplace_back();
  Matrix& rows = rows_[size - 1];
  rows.reshape(length, first_row[count]);
  Matrix& residuals = residuals_[size % 2];
  residuals.reshape(length, 3 * Index{count});
  members_.resize(std::max(members_.size(), tree.nodes.size()));
  monitor_.parallel_for(count, monitor_.workers_for(count, new_entries * rank), [&](Index i, int) {
    const Node& node = tree.nodes[first + i];
    Member& member = members_[first + i];
    member.residuals = Residuals::in(residuals, i);
    grow(members_[node.parent], ridge_.terms().columns_of(node.term), rows.column(first_row[i]),
         rows.stride(), member);
  });
  fit_frontier(tree);
  note_evidence(tree);
}

// A size pays log C(terms, size) for the search, up to that cost's peak. This is half of what equal
// priors on the sizes would charge, since the beam's best is not the only model of its size.
void RidgeScorer::note_evidence(const Tree& tree) {
  double best = infinity;
  for (int node = tree.deepest; node < count_of(tree.nodes); ++node) {
    best = std::min(best, evidence(tree, node));
  }
  const double terms = count_of(ridge_.terms().candidates());
  const int size = tree.nodes.back().size;
  for (int k = 0; k < size && 2 * k < terms - 1; ++k) {
    best += std::log((terms - k) / (k + 1));
  }
  best_evidence_ = std::min(best_evidence_, best);
  has_stopped_ = stops_early_ && best > best_evidence_ + stopping_margin;
}

double RidgeScorer::explained(int node) const {
  const std::vector<const double*>& rows = members_[node].chain.rows;
  double total = 0;
  for (std::size_t a = ridge_.start().rows.size(); a < rows.size(); ++a) {
    total += rows[a][ridge_.response()] * rows[a][ridge_.response()];
  }
  return total;
}

double RidgeScorer::relaxation(int node, const RidgeSolution& solution) const {
  const int predictors = solution.predictors();
  double penalty = 0;
  for (int a = count_of(ridge_.start().pivots); a <= count_of(solution.columns); ++a) {
    penalty += penalty_ * ridge_.spread(solution.columns[a - 1]) *
               square_of(&solution.values[Index{a} * predictors]);
  }
  // Orthogonal columns need 1 + penalty. More would magnify what collinear ones barely determine.
  const double curvature = explained(node) - penalty;
  return 1 + (penalty < penalty_ * curvature ? penalty / curvature : penalty_);
}

void RidgeScorer::fetch_columns(const Tree& tree) {
  std::vector<int> wanted;
  for (int node = tree.deepest; node < count_of(tree.nodes); ++node) {
    append(wanted, ridge_.terms().columns_of(tree.nodes[node].term));
  }
  ridge_.gram().fetch(std::move(wanted));
}

// At least one of the columns can enter, or the child would not have been proposed.
void RidgeScorer::grow(const Member& parent, Span<int> columns, double* rows, Index stride,
                       Member& member) {
  member.chain = parent.chain;
  member.log_determinant = parent.log_determinant;
  Residuals before = parent.residuals;
  for (const int j : columns) {
    if (!can_enter(before, j)) continue;
    monitor_.check();
    const double variance = before.variance[j];
    eliminate(ridge_.gram(), j, ridge_.response(), before, member.residuals, rows, member.chain);
    rows[j] = std::sqrt(variance);  // the Gram's diagonal lacks the ridge
    member.log_determinant += std::log(variance * inverse_ridges_(j));
    before = member.residuals;
    rows += stride;
  }
}

double RidgeScorer::begin_step(const Tree& tree) {
  double cost = 40.0 * static_cast<double>(ridge_.gram().length());
  for (const int term : wide_terms_) {
    const double width = ridge_.terms().columns_of(term).size();
    cost += 3000 + width * width * (tree.nodes[tree.deepest].rank + width);
  }
  return cost;
}

void RidgeScorer::propose(int worker, const Tree& tree, const Request& request,
                          const Monitor& monitor, std::vector<Child>& children) {
  if (has_stopped_) return;
  const Member& parent = members_[request.parent];
  const Residuals& at = parent.residuals;
  Workspace& workspace = workspaces_[worker];
  const auto offer = [&](int term, double score, double squares, int columns) {
    Child& child = children.emplace_back();
    child.score = score;
    child.deviance = squares;
    child.term = term;
    child.rank = tree.nodes[request.parent].rank + columns;
    child.verdict = Verdict::scored;
  };

  workspace.scores.reshape(ridge_.gram().length());
  double* scores = workspace.scores.column();
  score_columns(parent, request.ceiling, scores);
  for (const int term : request.blocked) scores[ridge_.terms().columns_of(term)[0]] = infinity;
  const int response = ridge_.response();
  for (int j = 0; j < response; ++j) {
    if (scores[j] < request.ceiling && lone_term_[j] >= 0 && can_enter(at, j)) {
      const double gain = at.covariance[j] * at.covariance[j] / at.variance[j];
      offer(lone_term_[j], scores[j], at.variance[response] - gain, 1);
    }
  }

  for (const int term : wide_terms_) {
    find_live(parent, term, request, workspace);
    const std::vector<int>& live = workspace.live;
    if (live.empty()) continue;
    const int width = count_of(live);
    Matrix& block = workspace.block;
    ridge_.residual_products(parent.chain, at, live, workspace.scratch, block);
    double log_determinant = parent.log_determinant;
    for (int j = 0; j < width; ++j) {
      if (j % 32 == 31) monitor.check();
      cholesky(block, j, j + 1);
      log_determinant += std::log(block(j, j) * block(j, j) * inverse_ridges_(live[j]));
    }
    cholesky(block, width, width + 1);
    const double squares = block(width, width) * block(width, width);
    offer(term, score(squares, log_determinant), squares, width);
  }
}

void RidgeScorer::find_live(const Member& parent, int term, const Request& request,
                            Workspace& workspace) const {
  workspace.live.clear();
  if (std::count(request.blocked.begin(), request.blocked.end(), term) > 0) return;
  for (const int j : ridge_.terms().columns_of(term)) {
    if (can_enter(parent.residuals, j)) workspace.live.push_back(j);
  }
}

// The score of each one-column child. It has no meaning where the column cannot enter.
void RidgeScorer::score_columns(const Member& parent, double ceiling, double* scores) const {
  const Residuals at = parent.residuals;
  const Packet squares = at.variance[ridge_.response()];
  const Packet degrees = ridge_.degrees_of_freedom();
  // Even at the least cost of any column, most are far above the ceiling and need no logarithm.
  Packet cheapest = infinity;
  for (Index j = 0; j < inverse_ridges_.rows(); j += lanes) {
    const Packet cost = load(at.variance + j) * load(inverse_ridges_.column() + j);
    cheapest = min(cheapest, select((load(at.magnitude + j) > 0.0) & (cost > 0.0), cost, infinity));
  }
  const double room = ceiling - parent.log_determinant - std::log(smallest(cheapest));
  const Packet most_left = (1 + 1e-9) * std::exp(room / ridge_.degrees_of_freedom());
  for (Index j = 0; j < inverse_ridges_.rows(); j += lanes) {
    const Packet variance = load(at.variance + j);
    const Packet covariance = load(at.covariance + j);
    const Packet left = max(squares - covariance * covariance / variance, least_squares_);
    if (!any(left < most_left)) {
      store(scores + j, infinity);
      continue;
    }
    const Packet cost = log(variance * load(inverse_ridges_.column() + j));
    store(scores + j, multiply_add(degrees, log(left), cost + parent.log_determinant));
  }
}

double RidgeScorer::score(double squares, double log_determinant) const {
  return ridge_.degrees_of_freedom() * std::log(std::max(squares, least_squares_)) +
         log_determinant;
}

double RidgeScorer::describe(const Node& node, Model& model) const {
  model.deviance = ridge_.likelihood().deviance(node.deviance);
  return node.score;
}

void RidgeScorer::solve(int node, RidgeSolution& out) const {
  ridge_.back_substitute(members_[node].chain, {}, nullptr, out);
}

Coefficients RidgeScorer::coefficients(const Tree& tree, int node) {
  RidgeSolution solution;
  solve(node, solution);
  return ridge_.sample().problem().original_units(ridge_.terms().model_columns(tree.terms_of(node)),
                                                  solution.columns, solution.values.data(),
                                                  solution.predictors());
}

}  // namespace beamstep::detail

#include "inference/expansion_scorer.hpp"

#include <cmath>

#include "linear/triangle.hpp"

namespace beamstep::detail {

Dimensions ExpansionScorer::begin(const Sample& /*sample*/, const Plan& /*plan*/) {
  used_rows_ = 0;
  rows_of_.clear();
  return expansion_.dimensions();
}

Child ExpansionScorer::child_of(double gain, int rank, const Penalty& penalty) const {
  Child child;
  child.rank = rank;
  child.score = expansion_.loss_of(full_gain_ - gain) + penalty(rank);
  child.verdict = child.score < infinity ? Verdict::scored : Verdict::rejected;
  return child;
}

Child ExpansionScorer::child_of(Span<int> columns, const Penalty& penalty) {
  const Submodel model(expansion_, with_parent(columns));
  return child_of(model.whiten(target_).squaredNorm(), model.rank(), penalty);
}

std::vector<int> ExpansionScorer::with_parent(Span<int> columns) const {
  std::vector<int> all = expansion_.model_columns(parent_terms_);
  append(all, columns);
  return all;
}

Child ExpansionScorer::start(const Penalty& penalty) {
  parent_terms_ = {};
  return child_of({}, penalty);
}

double ExpansionScorer::begin_step(const Tree& tree) {
  const Terms& terms = expansion_.problem().terms();
  const int nodes = count_of(tree.nodes);
  std::vector<int> columns;
  for (int node = tree.deepest; node < nodes; ++node) {
    for (const int term : tree.terms_of(node)) append(columns, terms.columns_of(term));
  }
  expansion_.prepare(columns);
  rows_of_.resize(nodes);
  // Each coefficient of a parent costs three passes, and the search's own work as much as 16 more.
  const int rows = tree.nodes.back().rank * expansion_.dimensions().predictors;
  const double cost = 4.0 * static_cast<double>(expansion_.size()) * (3 * rows + 16);
  expansion_.spend(cost * (nodes - tree.deepest));
  return cost;
}

// Extends the parent's Cholesky factor by the columns that the node adds.
void ExpansionScorer::factor_node(const Tree& tree, int node) {
  const int parent = tree.nodes[node].parent;
  std::vector<int>& own = rows_of_[node];
  std::vector<int> columns;
  if (parent < 0) {
    columns = expansion_.model_columns({});
  } else {
    own = rows_of_[parent];
    for (const int term : tree.terms_of(node)) {
      if (holds(tree.terms_of(parent), term)) continue;
      append(columns, expansion_.problem().terms().columns_of(term));
    }
  }
  for (const int pivot : expansion_.coefficients(columns)) {
    if (used_rows_ == count_of(rows_)) rows_.emplace_back();
    Row& row = rows_[used_rows_];
    row.products = expansion_.products(pivot);
    row.target = target_[pivot];
    for (const int earlier : own) {
      const double factor = rows_[earlier].products[pivot];
      row.products -= factor * rows_[earlier].products;
      row.target -= factor * rows_[earlier].target;
    }
    if (!(row.products[pivot] > least_pivot_share * expansion_.diagonal()[pivot])) continue;
    const double scale = 1 / std::sqrt(row.products[pivot]);
    row.products *= scale;
    row.target *= scale;
    own.push_back(used_rows_++);
  }
}

void ExpansionScorer::propose(int /*worker*/, const Tree& tree, const Request& request,
                              const Monitor& monitor, std::vector<Child>& children) {
  const Terms& terms = expansion_.problem().terms();
  const Vector& diagonal = expansion_.diagonal();
  monitor.require_memory(sizeof(double) * static_cast<double>(used_rows_ * expansion_.size()),
                         narrower_search);
  parent_terms_ = tree.terms_of(request.parent);
  factor_node(tree, request.parent);
  const std::vector<int>& own = rows_of_[request.parent];
  residuals_ = target_;
  variances_ = diagonal;
  double gain = 0;
  for (const int at : own) {
    const Row& row = rows_[at];
    residuals_ -= row.target * row.products;
    variances_ -= row.products.cwiseAbs2();
    gain += row.target * row.target;
  }

  is_blocked_.assign(terms.count(), 0);
  for (const int term : request.blocked) is_blocked_[term] = 1;
  const auto offer = [&](int term, double more, int added) {
    Child child = child_of(gain + more, expansion_.rank_of(count_of(own) + added), request.penalty);
    child.term = term;
    if (child.verdict == Verdict::scored && child.score <= request.ceiling)
      children.push_back(child);
  };
  // What one more coefficient must gain to reach the ceiling.
  const double room = request.ceiling - request.penalty(expansion_.rank_of(count_of(own) + 1));
  const double needed = full_gain_ - gain - expansion_.shortfall_at(room);
  for (const int term : terms.candidates()) {
    if (is_blocked_[term]) continue;
    const Matrix& whole = expansion_.block(term);
    if (whole.columns() == 0) {
      const int at = expansion_.coefficient(terms.columns_of(term)[0]);
      const double square = residuals_[at] * residuals_[at];
      if (square >= needed * variances_[at] && variances_[at] > least_pivot_share * diagonal[at]) {
        offer(term, square / variances_[at], 1);
      }
      continue;
    }
    const std::vector<int> added = expansion_.coefficients(terms.columns_of(term));
    const int count = count_of(added);
    expansion_.spend(2.0 * count * count * (count + count_of(own)));
    block_.assign(whole);
    Vector part(count);
    for (const int at : own) {
      for (int j = 0; j < count; ++j) part[j] = rows_[at].products[added[j]];
      for (int j = 0; j < count; ++j)
        Vector::Map(block_.column(j), j + 1) -= part[j] * part.head(j + 1);
    }
    const int kept = factor_dropping_aliased(block_, diagonal, added);
    part = residuals_(added);
    solve_transposed(block_, count, part.data());
    if (kept > 0) offer(term, part.squaredNorm(), kept);
  }
}

Child ExpansionScorer::leap(int /*worker*/, const Request& request, Span<int> columns) {
  return child_of(columns, request.penalty);
}

bool ExpansionScorer::slopes(int /*worker*/, const Child& /*child*/, Span<int> columns,
                             Slopes& out) {
  const Vector values = Submodel(expansion_, with_parent(columns)).solve(target_);
  out.columns = expansion_.problem().terms().model_columns(parent_terms_);
  append(out.columns, columns);
  out.predictors = expansion_.dimensions().predictors;
  out.values.assign(values.end() - Index{count_of(out.columns)} * out.predictors, values.end());
  out.accuracy = 0;
  return true;
}

}  // namespace beamstep::detail

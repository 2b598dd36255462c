// Scores a subset by its marginal likelihood when coefficient j has the prior N(0, sigma^2 / r_j),
// and the starting model's coefficients and log sigma have flat ones. Up to a constant,
//
//   -2 log likelihood = degrees of freedom x log(RSS + sum r_j b_j^2) + sum log(d_j / r_j),
//
// where the d_j are the squared pivots of X'X + diag(r). Elimination yields both parts.
#pragma once

#include <vector>

#include "scorers/ridge/ridge_problem.hpp"
#include "scorers/scorer.hpp"

namespace beamstep::detail {

class RidgeScorer : public Scorer {
 public:
  /// Searches must run on ridge.sample(). With `stops_early`, one ends once its larger models have
  /// become far less probable than a smaller one.
  RidgeScorer(RidgeProblem& ridge, bool stops_early, const Monitor& monitor);

  /// For the searches that follow.
  void set_penalty(double penalty) { penalty_ = penalty; }
  /// The posterior mode of a model of the last search.
  virtual void solve(int node, RidgeSolution& out) const;
  /// Its -2 log marginal likelihood, up to a constant.
  virtual double evidence(const Tree& tree, int node) const { return tree.nodes[node].score; }
  /// The factor on its departure from the starting model that undoes the ridge. With b'Pb the
  /// penalty and b'Hb the curvature along the departure, Newton's step gives 1 + b'Pb / b'Hb.
  double relaxation(int node, const RidgeSolution& solution) const;

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  void keep(const Tree& tree) override;
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  void resolve(int, const Tree&, const Request&, Child&) override {}  // no child is only bounded
  double describe(const Node& node, Model& model) const override;
  Coefficients coefficients(const Tree& tree, int node) override;

 protected:
  struct Member {
    CholeskyRows chain;
    Residuals residuals{};  // valid while the model or its children are the frontier
    double log_determinant = 0;
  };

  struct alignas(64) Workspace {
    Matrix scores;
    Matrix scratch;
    Matrix block;
    std::vector<int> live;
  };

  /// b'(H + P)b: twice the fall in the penalised loss from the starting model.
  virtual double explained(int node) const;
  /// b'b for one column's coefficients, in the metric of the prior.
  virtual double square_of(const double* coefficients) const {
    return *coefficients * *coefficients;
  }
  /// Fits the members of the last frontier, where elimination has not.
  virtual void fit_frontier(const Tree& /*tree*/) {}
  /// The columns of a term that can enter, in workspace.live. None if it is blocked.
  void find_live(const Member& parent, int term, const Request& request,
                 Workspace& workspace) const;

  void note_evidence(const Tree& tree);
  void fetch_columns(const Tree& tree);
  void grow(const Member& parent, Span<int> columns, double* rows, Index stride, Member& member);
  void score_columns(const Member& parent, double ceiling, double* scores) const;
  double score(double squares, double log_determinant) const;

  RidgeProblem& ridge_;
  Monitor monitor_;
  double penalty_ = 1;
  bool stops_early_;
  bool has_stopped_ = false;
  double best_evidence_ = infinity;
  double least_squares_;
  std::vector<int> wide_terms_;  // the candidates with several columns
  std::vector<int> lone_term_;   // by column: its term if that is a one-column candidate, or -1
  Matrix inverse_ridges_;

  std::vector<Member> members_;  // by node
  std::vector<Matrix> rows_;     // by size - 1
  Matrix residuals_[2];          // by the parity of the size
  double row_bytes_ = 0;
  std::vector<Workspace> workspaces_;
};

}  // namespace beamstep::detail

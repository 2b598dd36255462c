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

class RidgeScorer final : public Scorer {
 public:
  /// Searches must run on ridge.sample().
  RidgeScorer(RidgeProblem& ridge, const Monitor& monitor);

  /// For the searches that follow.
  void set_penalty(double penalty) { penalty_ = penalty; }
  /// The posterior mean of a model of the last search.
  void solve(int node, RidgeSolution& out) const;

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  void keep(const Tree& tree) override;
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  void resolve(int, const Tree&, const Request&, Child&) override {}  // no child is only bounded
  double describe(const Node& node, Model& model) const override;
  Coefficients coefficients(const Tree& tree, int node) override;

 private:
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

  void fetch_columns(const Tree& tree);
  void grow(const Member& parent, Span<int> columns, double* rows, Index stride, Member& member);
  void score_columns(const Member& parent, double ceiling, double* scores) const;
  double score(double squares, double log_determinant) const;

  RidgeProblem& ridge_;
  Monitor monitor_;
  double penalty_ = 1;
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

// Scores a subset by Laplace's approximation to its marginal likelihood under a ridge prior P:
//
//   -2 log likelihood = 2 (loss + b'Pb / 2) / overstatement + log det(H + P) - log det P.
//
// H is taken as the weighted cross-products times the rows' mean curvature, so the elimination of
// the gaussian scorer serves it. A child is ranked by the fall that one Newton step from its
// parent promises. Only those that the beam keeps are fitted, and they are then scored afresh.
#pragma once

#include <vector>

#include "scorers/ridge/ridge_likelihood.hpp"
#include "scorers/ridge/ridge_scorer.hpp"

namespace beamstep::detail {

class LaplaceScorer final : public RidgeScorer {
 public:
  LaplaceScorer(RidgeProblem& ridge, const RidgeLikelihood& family, bool stops_early,
                const Monitor& monitor);

  void solve(int node, RidgeSolution& out) const override;
  double evidence(const Tree& /*tree*/, int node) const override { return scores_[node]; }

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  double describe(const Node& node, Model& /*model*/) const override { return node.score; }

 private:
  double explained(int node) const override { return 2 * (fits_[0].loss - fits_[node].loss); }
  double square_of(const double* coefficients) const override;
  void fit_frontier(const Tree& tree) override;

  const Evaluation& evaluation_of(const Tree& tree, int node) const;
  void drop_unpromising(int size, std::vector<Child>& children);
  double score_of(const RidgeFit& fit) const;
  double change_by_term(int parent, const double* gradients, double ratio,
                        Workspace& workspace) const;

  const RidgeLikelihood& family_;
  double width_ = 0;
  std::vector<RidgeFit> fits_;              // by node
  std::vector<double> scores_;              // by node
  std::vector<Evaluation> evaluations_[2];  // of a frontier, by the parity of its size
  int first_nodes_[2] = {};                 // of those frontiers
  std::vector<RidgeLikelihood::Workspace> fitters_;

  // Of the present step. Scores are counted from its best parent's, since the overstatement moves.
  int leader_ = 0;
  double overstatement_ = 1;
  std::vector<double> promises_;  // the best children's scores
  double cut_ = infinity;         // no child above it is fitted
  Matrix whitened_;               // of each parent and predictor, with the coupling taken out
  Matrix gradients_;              // their products with every column
};

}  // namespace beamstep::detail

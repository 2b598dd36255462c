// The relaxation of every family that Newton's method fits.
//
// No subset of a node has less loss than all of its terms together. A quadratic expansion guesses
// that loss for next to nothing, and picks the term to branch on. Only where the guess would rule
// something out is a proof sought: first the expansion's own, and failing that Newton's steps. A
// family without a DualBound proves only by fitting to convergence.
#pragma once

#include <memory>
#include <vector>

#include "scorers/irls/screen.hpp"
#include "search/exact/likelihood/expansion.hpp"
#include "search/exact/relaxation.hpp"

namespace beamstep::detail::exact {

struct LikelihoodNode : Subsets {
  Iterate fixed_fit;         ///< the latest guess at the fixed terms' coefficients
  bool independent = false;  ///< all the columns are known to be so
  double least_loss = 0;     ///< proven of every subset

  /// Of all the terms. There is none where they separate, or are nearly as many as the rows.
  QuadraticFit quadratic;
  bool is_fitted = false;  ///< least_loss is the loss of these very terms, and cannot be raised
  /// Without a quadratic: by column, what it would gain if it joined the fixed terms. May be empty.
  std::vector<double> gains;

  /// Among perfect fits: all the terms under the ridge prior. It has no columns until needed.
  Iterate shrunk_fit;
  double least_shrunk_loss = 0;
  bool is_shrunk = false;  ///< that is the loss of these very terms

  double rebuilding_cost = 0;  ///< the work that the last one took
  double fallback_before = 0;  ///< as work_before, of the work on proofs that the quadratic failed

  void move_last(int term);
  void drop_last(const Monitor& monitor, double& work);
  void fix_last_of(LikelihoodNode& parent);
};

/// relaxation.hpp says what each public member does.
class LikelihoodRelaxation final : public Relaxation {
 public:
  using Fitter = LikelihoodFitter;
  using Node = LikelihoodNode;
  static constexpr double cost_of_a_model = 50;

  LikelihoodRelaxation(const Fitter& fitter, Incumbents& incumbents, const Monitor& monitor);

  void offer_model(const std::vector<int>& terms) override;
  void rebuild(Node& node);
  bool is_due_for_rebuilding(const Node& node) const;
  bool narrow(Node& node);
  bool offer_all(Node& node);
  int strongest_term(Node& node);
  void fix_last(Node& parent, Node& child);
  void offer_fixed(Node& node);
  void drop_last(Node& node) { node.drop_last(monitor_, work_); }
  static bool has_bounds(const Node& node) { return static_cast<bool>(node.quadratic); }
  static bool may_fit_perfectly(const Node& node) { return node.least_loss <= 0; }
  Fit perfect_fit(Node& node, int size);
  double least_score(Node& node);

 private:
  const Likelihood& likelihood() const { return fitter_.likelihood(); }
  double limit(const Node& node, int size) { return limits_(size, terms_.least_rank(node, size)); }
  double highest_limit(const Node& node, int least_size);
  bool deserves_bounds(const Node& node) const;
  bool find_basis(Node& node, std::vector<int>& basis, std::vector<int>& spare);
  void drop_aliased_columns(Node& node);
  void raise_bound(Node& node, double ceiling);
  void take_bound(Node& node, const Solution& solution) const;
  double guess_fixed(Node& node, double ceiling);
  bool may_reach(Iterate& iterate, double ceiling);
  void screen(Node& node);
  void shrink(Node& node);
  Solution minimise(Iterate& iterate, double ceiling);
  double cost_of_proving(int columns) const;
  void count_work();

  const Fitter& fitter_;
  Fitter::Workspace workspace_;
  FreeTerms terms_;
  double fallback_work_ = 0;
  bool last_was_perfect_ = false;  // of the fits that offer_model() made

  // The Cholesky factor of the last fixed terms. Those of the next node mostly begin alike.
  std::shared_ptr<const Expansion> factored_;
  std::vector<int> factored_slots_;
  Matrix factor_;

  Expansion::Buffers buffers_;
  Metric metric_;
  Screen screen_;
  Iterate iterate_;
  std::vector<int> slots_;
  std::vector<double> values_;
  std::vector<double> costs_;
  std::vector<const double*> candidates_;
  std::vector<double> max_norms_;
};

}  // namespace beamstep::detail::exact

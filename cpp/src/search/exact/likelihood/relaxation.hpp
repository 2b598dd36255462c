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
#include "search/exact/likelihood/node.hpp"
#include "search/exact/relaxation.hpp"

namespace beamstep::detail::exact {

/// relaxation.hpp says what each public member does.
class LikelihoodRelaxation final : public Relaxation {
 public:
  using Fitter = LikelihoodFitter;
  using Node = LikelihoodNode;
  static constexpr double cost_of_a_model = 50;

  LikelihoodRelaxation(const Fitter& fitter, Incumbents& incumbents, const Monitor& monitor);

  void offer_model(const std::vector<int>& terms) override;
  void rebuild(Node& node);
  bool is_due_for_rebuilding(const Node& node);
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
  bool is_guided(const Node& node);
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
  std::vector<const double*> candidates_;
  std::vector<double> max_norms_;
};

}  // namespace beamstep::detail::exact

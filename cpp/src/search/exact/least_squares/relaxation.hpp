// The relaxation of least squares: bounds on the RSS from cross-products.
#pragma once

#include <vector>

#include "search/exact/least_squares/bounds.hpp"
#include "search/exact/relaxation.hpp"

namespace beamstep::detail::exact {

/// relaxation.hpp says what each public member does.
class LeastSquaresRelaxation final : public Relaxation {
 public:
  using Fitter = LeastSquaresFitter;
  using Node = LeastSquaresNode;
  static constexpr double cost_of_a_model = 1;

  LeastSquaresRelaxation(const Fitter& fitter, Incumbents& incumbents, const Monitor& monitor);

  void offer_model(const std::vector<int>& terms) override;
  void rebuild(Node& node);
  bool is_due_for_rebuilding(const Node& node) const;
  bool narrow(Node& node) {
    work_ += cost_of_branching(node.columns()) + overhead_of_a_step * count_of(node.anchors);
    return node.least_size <= node.most_size && bounds_.narrow(node, limits_);
  }
  bool offer_all(Node& node);
  int strongest_term(Node& node);
  void fix_last(Node& parent, Node& child);
  void offer_fixed(Node& node);
  static void drop_last(Node& node) { node.drop_last(); }
  static bool has_bounds(const Node& node) { return node.invertible; }
  static bool may_fit_perfectly(const Node& node) { return node.perfect; }
  Fit perfect_fit(const Node& node, int size) const {
    return fitter_.fit_with({bounds_.least_rank(node, size), 0});
  }
  double least_score(Node& node);

 private:
  bool drop_aliased_columns(Node& node);
  void offer_singles(Node& node);
  void offer_pairs(Node& node);

  const Fitter& fitter_;
  Bounds bounds_;
  std::vector<int> positions_;
  Matrix block_;
};

}  // namespace beamstep::detail::exact

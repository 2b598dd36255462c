// Scores models on an Expansion, so that the frontier search can be repeated without the rows.
#pragma once

#include "inference/expansion.hpp"
#include "scorers/scorer.hpp"

namespace beamstep::detail {

/// For one worker. A score is its penalty plus Expansion::loss_of() its shortfall in gain.
class ExpansionScorer final : public Scorer {
 public:
  explicit ExpansionScorer(Expansion& expansion) : expansion_(expansion) {}

  /// Sets the u of the next search, and the gain that the expanded model has there.
  void aim(Vector target, double full_gain) {
    target_ = std::move(target);
    full_gain_ = full_gain;
  }

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  void keep(const Tree& /*tree*/) override {}
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  /// No child is ever just bounded.
  void resolve(int /*worker*/, const Tree& /*tree*/, const Request& /*request*/,
               Child& /*child*/) override {}
  Child leap(int worker, const Request& request, Span<int> columns) override;
  bool slopes(int worker, const Child& child, Span<int> columns, Slopes& out) override;
  /// Only the terms and scores of its searches are read.
  double describe(const Node& /*node*/, Model& /*model*/) const override { return not_a_number; }
  Coefficients coefficients(const Tree& /*tree*/, int /*node*/) override { return {}; }

 private:
  /// One row of R^-T G_S., and the same entry of R^-T u_S, for a node's factor R.
  struct Row {
    Vector products;
    double target = 0;
  };

  void factor_node(const Tree& tree, int node);
  Child child_of(double gain, int rank, const Penalty& penalty) const;
  Child child_of(Span<int> columns, const Penalty& penalty);
  std::vector<int> with_parent(Span<int> columns) const;

  Expansion& expansion_;
  Vector target_;
  double full_gain_ = 0;

  std::vector<Row> rows_;  // a node shares its parent's
  int used_rows_ = 0;
  std::vector<std::vector<int>> rows_of_;  // by node

  // Of the latest parent: what it leaves of u and of G's diagonal.
  Span<int> parent_terms_;
  Vector residuals_;
  Vector variances_;
  Matrix block_;
  std::vector<char> is_blocked_;
};

}  // namespace beamstep::detail

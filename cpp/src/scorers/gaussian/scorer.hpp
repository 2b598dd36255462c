// Incremental least squares. A model holds its new Cholesky rows and a link to its parent, so all
// of its children cost O(columns). Wherever cross-products have lost digits that could matter, a
// child is scored from an orthogonal factorisation instead.
#pragma once

#include <vector>

#include "linear/arena.hpp"
#include "scorers/gaussian/profile.hpp"
#include "scorers/gaussian/regression.hpp"
#include "scorers/gaussian/residuals.hpp"
#include "scorers/scorer.hpp"

namespace beamstep::detail {

class LeastSquaresScorer final : public Scorer {
 public:
  LeastSquaresScorer(const Problem& problem, const Monitor& monitor);

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  void keep(const Tree& /*tree*/) override {}
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  void resolve(int worker, const Tree& tree, const Request& request, Child& child) override;
  Child leap(int worker, const Request& request, Span<int> columns) override;
  bool slopes(int worker, const Child& child, Span<int> columns, Slopes& out) override;
  double describe(const Node& node, Model& model) const override;
  Coefficients coefficients(const Tree& tree, int node) override;

 private:
  /// A Cholesky row, and the one before it in its model.
  struct Link {
    double* row;
    int pivot;
    int previous;
    int depth;  ///< rows up to and with this one
  };

  /// The parent that one worker is extending.
  struct alignas(64) Workspace {
    CholeskyRows chain;
    Residuals residuals{};
    Matrix open;  // 1 at the column of each single-column candidate
    Matrix gains;
    Matrix block;
    Matrix block_rows;
    std::vector<int> entering;
    std::vector<int> added;
    double ceiling = not_a_number;  // the last one seen, and its RSS
    double ceiling_squares = 0;
    std::vector<double> errors;
  };

  void follow_links(int last, CholeskyRows& chain) const;
  Residuals residuals_of(const Tree& tree, int node);
  Span<int> added_columns(const Tree& tree, int node, Workspace& workspace) const;
  void fetch_columns(const Tree& tree);
  void visit(const Tree& tree, int node, Workspace& workspace);
  void enter(Span<int> columns, int gained, Residuals before, int first_link, Workspace& workspace);
  double least_useful_gain(const Request& request, double penalty, SureGains sure,
                           Workspace& workspace) const;
  void propose_columns(const Request& request, Workspace& workspace, std::vector<Child>& children);
  bool factor_block(Span<int> columns, Workspace& workspace) const;
  Child score_block(Span<int> columns, const Penalty& penalty, Workspace& workspace);
  Child score_factored(const Penalty& penalty, const Workspace& workspace) const;
  Child score_exactly(Span<int> columns, const Penalty& penalty, Workspace& workspace);
  Child score(double squares, double magnitude, int rank, double penalty) const;
  Regression regress(const CholeskyRows& chain, Span<int> more);

  const Problem& problem_;
  const int response_;
  Monitor monitor_;
  Gram gram_;
  GaussianProfile likelihood_;
  std::vector<int> wide_terms_;                 // the candidates with several columns
  std::vector<std::vector<int>> leap_columns_;  // of each term that requires others, and theirs
  double tolerated_growth_ = 0;                 // in a score from cross-products
  double coefficient_growth_ = 0;
  int steps_ = 0;
  double width_ = infinity;

  ColumnArena rows_;
  double row_bytes_ = 0;
  std::vector<Link> links_;
  std::vector<int> last_link_;  // by node
  /// The residuals of one frontier.
  struct Layer {
    Matrix residuals;
    int first_node = 0;
  };
  std::vector<Layer> layers_;  // a ring by size, which reaches back as far as the longest move
  std::vector<Workspace> workspaces_;
};

}  // namespace beamstep::detail

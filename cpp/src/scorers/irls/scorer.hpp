// Scores children by IRLS, warm-started from their parent. Most are never fitted: one Newton step
// from the parent's optimum gives a lower bound on the deviance that proves that they lose.
#pragma once

#include <vector>

#include "scorers/irls/design.hpp"
#include "scorers/irls/penalised_fit.hpp"
#include "scorers/irls/screen.hpp"
#include "scorers/scorer.hpp"

namespace beamstep::detail {

class IrlsScorer final : public Scorer {
 public:
  /// Without `screening` no bound is used, which tests compare with.
  IrlsScorer(const Problem& problem, Separation separation, const Monitor& monitor,
             bool screening = true);

  Dimensions begin(const Sample& sample, const Plan& plan) override;
  Child start(const Penalty& penalty) override;
  void keep(const Tree& tree) override;
  double begin_step(const Tree& tree) override;
  void propose(int worker, const Tree& tree, const Request& request, const Monitor& monitor,
               std::vector<Child>& children) override;
  void resolve(int worker, const Tree& tree, const Request& request, Child& child) override;
  double shrunk_loss(int worker, const Child& child) override;
  void sort_by_promise(int worker, std::vector<int>& terms) override;
  Child leap(int worker, const Request& request, Span<int> columns) override;
  bool slopes(int worker, const Child& child, Span<int> columns, Slopes& out) override;
  double describe(const Node& node, Model& model) const override;
  Coefficients coefficients(const Tree& tree, int node) override;

 private:
  struct Fitted {
    std::vector<int> columns;  ///< in order of entry, without aliased ones or the intercept
    std::vector<double> coefficients;
    double dispersion = 1;
    std::vector<double> shrunk = {};  ///< under the weak prior, of the latest ancestor that has it
  };

  /// A parent at its optimum.
  struct Parent {
    const Fitted* fitted = nullptr;
    std::vector<const double*> design;
    std::vector<double> max_norms;
    Point point;
    Equations equations;
    Metric metric;
  };

  /// Newton's equations for one child, at its parent's optimum.
  struct Extension {
    std::vector<int> columns;  ///< the term's, without constant ones
    std::vector<const double*> design;
    Equations equations;
  };

  struct alignas(64) Workspace {
    Newton newton;
    PenalisedFit penalised;
    Parent parent;
    Extension extension;
    Screen screen;
    std::vector<int> terms;
    std::vector<const double*> pointers;
    std::vector<double> max_norms;
    std::vector<double> coefficients;
    std::vector<Fitted> fits;   ///< of this step
    std::vector<Fitted> leaps;  ///< of the whole search
  };

  void visit(int node, Workspace& workspace) const;
  void screen(const Parent& parent, const Request& request, Span<int> terms, const Monitor& monitor,
              Workspace& workspace, Child* children) const;
  void extend(const Parent& parent, Span<int> columns, Workspace& workspace) const;
  void fit_child(int worker, const Request& request, Span<int> columns, Child& child);
  Fitted& fit_of(const Child& child);
  Child unfitted(const Parent& parent, int term, int added, double decrement, bool sound,
                 const Penalty& penalty) const;
  Child fit_orthogonally(int worker, Fitted from, Span<int> more, const Penalty& penalty);
  Child store(int worker, Fitted fitted, const Solution& solution, double penalty);

  const Problem& problem_;
  Separation separation_;
  Monitor monitor_;
  bool screening_;
  std::vector<int> used_columns_;
  Index widest_term_ = 1;
  const Sample* sample_ = nullptr;
  Design design_;
  std::vector<Fitted> kept_;  // by node
  std::vector<Workspace> workspaces_;
};

}  // namespace beamstep::detail

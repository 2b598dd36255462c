// Maximum likelihood on any subset, by Newton's method: all that the exact search reports.
#pragma once

#include <optional>
#include <vector>

#include "scorers/irls/penalised_fit.hpp"
#include "search/exact/column_space.hpp"
#include "search/exact/incumbents.hpp"

namespace beamstep::detail::exact {

/// Coefficients on their way to an optimum.
struct Iterate {
  std::vector<int> columns;          ///< independent ones: the starting model's, then any others
  std::vector<double> coefficients;  ///< as Newton's. Those that are missing at the end are 0
  double dispersion = 1;
  /// The columns are known to be well conditioned, so unsound equations only mean that it drifts.
  bool is_conditioned = false;
};

/// Copies the data once, and is shared by all threads.
class LikelihoodFitter {
 public:
  /// One thread's buffers.
  struct Workspace {
    Newton newton;
    Point point;
    Equations equations;
    std::vector<const double*> design;
    Matrix block;
    PenalisedFit penalised;
    double work = 0;  ///< apart from Newton's own
  };

  /// Throws StartFailure if the starting model cannot be fitted.
  LikelihoodFitter(const Sample& sample, const Monitor& monitor);

  const ColumnSpace& space() const { return space_; }
  const Design& design() const { return design_; }
  const Likelihood& likelihood() const { return design_.likelihood(); }
  const Dimensions& dimensions() const { return likelihood().dimensions(); }
  /// The starting model at its optimum.
  const Iterate& start() const { return start_; }

  /// Leaves in the workspace the iterate's design, point and solved equations.
  void linearise(Iterate& iterate, Workspace& workspace, const Monitor& monitor) const;
  /// Stops as soon as the least loss is proven to lie above `ceiling`.
  Solution minimise(Iterate& iterate, double ceiling, Workspace& workspace,
                    const Monitor& monitor) const;
  /// The least loss under the weak ridge prior. Dropping columns can only raise it.
  double shrink(Iterate& iterate, Workspace& workspace, const Monitor& monitor) const;

  /// The starting model, and then the columns of the ascending terms. Empty if they are no model.
  std::optional<Iterate> begin(Span<int> held, Workspace& workspace, const Monitor& monitor) const;
  Coefficients coefficients(Span<int> held, const Iterate& optimum, bool unbounded,
                            const Monitor& monitor) const;
  Coefficients coefficients(Span<int> held, const Monitor& monitor) const;

 private:
  Solution minimise_forwards(Iterate& iterate, Workspace& workspace, const Monitor& monitor) const;
  /// `from` has the leading coefficients of a start, or none.
  Solution minimise_orthogonally(Iterate& iterate, std::vector<double> from, Workspace& workspace,
                                 const Monitor& monitor) const;

  const Sample& sample_;
  Design design_;
  ColumnSpace space_;
  Iterate start_;
  double starting_loss_ = infinity;
};

}  // namespace beamstep::detail::exact

// Any family's deviance as a least-squares problem: its quadratic expansion at one model's fit.
//
// With the information G and the gradient g of all candidate columns at the fit b, let u = G b + g.
// The coefficients S then lower the deviance by their *gain*, u_S' G_SS^-1 u_S. For gaussian this
// is exact, with G = X'WX and u = X'Wy. Moving the estimates by d adds G d to u.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "scorers/estimate.hpp"
#include "scorers/irls/design.hpp"
#include "scorers/irls/newton.hpp"

namespace beamstep::detail {

using Vector = Eigen::VectorXd;

/// A squared pivot below this share of its diagonal entry is rounding: its coefficient is aliased.
constexpr double least_pivot_share = 1e-11;

/// Counts multiply-adds, so that a limit on work gives one answer on every machine.
class WorkLimit {
 public:
  struct Exceeded : std::exception {};
  explicit WorkLimit(std::optional<double> most) : left_(most.value_or(infinity)) {}
  void spend(double work) {
    left_ -= work;
    if (left_ < 0) throw Exceeded();
  }

 private:
  double left_;
};

/// Coefficients are numbered as in Newton's method. Columns of G are formed as they are asked for.
class Expansion {
 public:
  /// The sample and the limit must outlive it.
  Expansion(const Sample& sample, const Estimate& estimate, WorkLimit& limit,
            const Monitor& monitor);

  const Problem& problem() const { return sample_.problem(); }
  const Dimensions& dimensions() const { return dimensions_; }
  Index size() const { return target_.size(); }
  /// u.
  const Vector& target() const { return target_; }
  const Vector& diagonal() const { return diagonal_; }
  /// The block of G of a candidate term that has several coefficients.
  const Matrix& block(int term) const { return blocks_[term]; }
  /// A column of G, which prepare() must have formed.
  const Vector& products(int coefficient) const { return products_[coefficient]; }
  void prepare(Span<int> columns);
  void spend(double work) { limit_.spend(work); }

  int coefficient(int column, int predictor = 0) const {
    return positions_[column] * dimensions_.predictors + predictor;
  }
  int column_of(int coefficient) const { return columns_[coefficient / dimensions_.predictors]; }
  std::vector<int> coefficients(Span<int> columns) const;
  /// The intercept's column if the family has one, the forced columns, and those of `terms`.
  std::vector<int> model_columns(Span<int> terms) const;
  /// The rank that criteria count, of a model with this many coefficients that are not aliased.
  int rank_of(int coefficients) const;

  /// -2 log-likelihood above the expanded model's, of a model whose gain falls short of that one's.
  double loss_of(double shortfall) const;
  /// The inverse of loss_of().
  double shortfall_at(double loss) const;
  /// The expanded model's RSS in the core's units. 0 outside the gaussian family.
  double squares() const { return squares_; }

 private:
  void expand_squares(const Estimate& estimate);
  void expand_likelihood(const Estimate& estimate);
  /// The upper triangle of the block of G of these columns.
  void form_block(Span<int> columns, Matrix& out);
  std::vector<const double*> pointers(Span<int> columns) const;

  const Sample& sample_;
  WorkLimit& limit_;
  Monitor monitor_;
  Dimensions dimensions_;
  bool has_intercept_ = true;
  double squares_ = 0;
  std::vector<int> columns_;    // all that a model may hold
  std::vector<int> positions_;  // in columns_, by column
  Vector target_;
  Vector diagonal_;
  std::vector<Matrix> blocks_;
  std::vector<Vector> products_;
  Index formed_ = 0;

  // Outside the gaussian family.
  Design design_;
  Newton newton_;
  Point point_;
  // Where the family estimates a scale, by which G and u are then divided.
  double dispersion_ = 0;
  double minus_two_log_likelihood_ = 0;
};

/// The Cholesky factor R of G_SS, for the coefficients S of some columns.
class Submodel {
 public:
  Submodel(Expansion& expansion, Span<int> columns);

  /// Ordered by column, and then by predictor.
  const std::vector<int>& coefficients() const { return coefficients_; }
  int rank() const { return rank_; }
  /// R^-T u_S, whose squared norm is the gain.
  Vector whiten(const Vector& target) const;
  /// G_SS^-1 u_S, with 0 for an aliased coefficient.
  Vector solve(const Vector& target) const;

 private:
  std::vector<int> coefficients_;
  Matrix upper_;
  int rank_;
};

/// Factors a block in place. A column whose squared pivot is below the share of its entry in
/// `diagonal` becomes 0. Returns how many are left.
int factor_dropping_aliased(Matrix& upper, const Vector& diagonal, Span<int> coefficients);

}  // namespace beamstep::detail

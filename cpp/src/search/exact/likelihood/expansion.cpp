#include "search/exact/likelihood/expansion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linear/simd.hpp"
#include "linear/triangle.hpp"
#include "problem/factor.hpp"

namespace beamstep::detail::exact {
namespace {

// With orthogonal columns, forming H and a few hundred eliminations leave the score equations
// unsolved by less than this share of their terms. Dependence divides it by the pivot ratio.
constexpr double equation_rounding = 1e-13;
// A centre that has converged is within 1e-10 of the least loss, and so within about 1e-5 standard
// errors of the optimum. Taking it for the optimum moves a bound by far less than this.
constexpr double centre_error = 0.005;
// Rows that are fitted perfectly have no curvature, and may leave H singular. So where a fit
// drifts, each row gets this share of the mean besides. A bound must give back what that adds: see
// excess_of_floor().
constexpr double curvature_floor = 1e-7;
constexpr double far_change = 30;  // by which a probability is 0 or 1 to rounding
// Part of a step aims this much higher than it must, for the terms that Q lacks. It may be longer,
// while it changes no linear predictor by more than the second.
constexpr double spare_share = 1.04;
constexpr double longest_part = 0.9;

}  // namespace

Expansion::Expansion(const LikelihoodFitter& fitter, const Iterate& centre, bool drifts,
                     Span<int> spare, Newton& newton)
    : likelihood_(fitter.likelihood()), columns_(centre.columns), drifts_(drifts) {
  append(columns_, spare);
  fitter.design().pointers(columns_, design_);
  if (likelihood_.has_intercept()) columns_.insert(columns_.begin(), -1);
  slot_of_column_.resize(fitter.space().columns());
  for (int slot = 0; slot < slots(); ++slot) {
    if (columns_[slot] >= 0) slot_of_column_[columns_[slot]] = slot;
  }
  const int unknowns = slots() * predictors();
  std::vector<double> coefficients = centre.coefficients;
  coefficients.resize(unknowns);
  point_.evaluation.dispersion = {centre.dispersion};
  newton.locate(design_, coefficients, point_);
  Matrix& curvature = point_.evaluation.curvature;
  const auto own_pair = [](int k) { return k * (k + 3) / 2; };
  for (int k = 0; k < predictors(); ++k) {
    const double* values = curvature.column(own_pair(k));
    total_curvature_ += std::accumulate(values, values + likelihood_.rows(), 0.0) / predictors();
  }
  Matrix exact;
  if (drifts_) {
    exact.assign(curvature);
    const double* weights = likelihood_.weights();
    floor_ = curvature_floor * total_curvature_ / likelihood_.total_weight();
    for (int k = 0; k < predictors(); ++k) {
      double* values = curvature.column(own_pair(k));
      combine(values, {&weights, 1}, &floor_, likelihood_.length(), values);
    }
  }
  newton.form(design_, point_.evaluation, equations_);
  if (drifts_) curvature = std::move(exact);
  mirror_upper(equations_.upper);

  pull_.resize(unknowns);
  for (int j = 0; j < unknowns; ++j) {
    for (int i = 0; i < unknowns; ++i) pull_[j] += information(i, j) * coefficients[i];
    gradient_at_centre_ += equations_.gradient[j] * coefficients[j];
    curvature_at_centre_ += pull_[j] * coefficients[j];
  }
  for (int k = 0; k < predictors(); ++k) {
    double* linear = point_.linear.column(k);
    std::transform(linear, linear + likelihood_.length(), linear, std::negate());
  }
}

double Expansion::factor(Span<int> slots, int known, Matrix& upper) const {
  const int width = predictors();
  for (int j = known * width; j < slots.size() * width; ++j) {
    const double* from = equations_.upper.column(slots[j / width] * width + j % width);
    double* to = upper.column(j);
    for (int position = 0; position <= j / width; ++position) {
      for (int k = 0; k < width; ++k) *to++ = from[slots[position] * width + k];
    }
  }
  double pivot_ratio = cholesky(upper, known * width, slots.size() * width);
  for (int j = known * width; j < slots.size() * width; ++j) {
    if (upper(j, j) == 0) pivot_ratio = 0;
  }
  return pivot_ratio;
}

// Q(b) = L(a) + g'a + a'Ha / 2 - (g + Ha)'b + b'Hb / 2.
double Expansion::minimise(Span<int> slots, const Matrix& upper,
                           std::vector<double>& coefficients) const {
  coefficients.clear();
  for (const int slot : slots) {
    for (int j = slot * predictors(); j < (slot + 1) * predictors(); ++j) {
      coefficients.push_back(equations_.gradient[j] + pull_[j]);
    }
  }
  solve_transposed(upper, count_of(coefficients), coefficients.data());
  double explained = 0;
  for (const double value : coefficients) explained += value * value;
  solve(upper, count_of(coefficients), coefficients.data());
  return point_.evaluation.loss + gradient_at_centre_ + (curvature_at_centre_ - explained) / 2;
}

// With F the floor's part of H, and d the step, a bound on the loss at v is too high by
// d'F d + d'F (v - a - d). The first can be huge, since a centre that drifts may have linear
// predictors in the thousands. The second is 0 along any direction without curvature, so it is
// allowed for with a v that is as far again as the step, and a far change more on every row.
double Expansion::excess_of_floor(const Matrix& change) const {
  Packet squares = 0.0;
  for (int k = 0; k < predictors(); ++k) {
    for (Index i = 0; i < likelihood_.length(); i += lanes) {
      const Packet own = load(change.column(k) + i);
      squares = multiply_add(load(likelihood_.weights() + i) * own, own, squares);
    }
  }
  const double far_squares = likelihood_.total_weight() * predictors() * far_change * far_change;
  return floor_ * (3 * sum(squares) + far_squares);
}

double Expansion::prove(Span<int> slots, const double* coefficients, double value,
                        double pivot_ratio, double ceiling, Buffers& buffers) const {
  if (!likelihood_.bound()) return -infinity;
  const int width = predictors();
  double gradient_by_step = -gradient_at_centre_;
  double pull_by_step = -curvature_at_centre_;
  buffers.design.resize(slots.size());
  for (int position = 0; position < slots.size(); ++position) {
    buffers.design[position] = design_[slots[position]];
    for (int k = 0; k < width; ++k) {
      const int unknown = slots[position] * width + k;
      gradient_by_step += equations_.gradient[unknown] * coefficients[position * width + k];
      pull_by_step += pull_[unknown] * coefficients[position * width + k];
    }
  }
  buffers.change.reshape(likelihood_.rows(), width);
  for (int k = 0; k < width; ++k) {
    combine(point_.linear.column(k), buffers.design, coefficients + k, likelihood_.length(),
            buffers.change.column(k), width);
  }
  const double loss = point_.evaluation.loss;
  double rounding = equation_rounding / pivot_ratio * (curvature_at_centre_ + loss);
  if (drifts_) rounding += excess_of_floor(buffers.change);
  const double decrement = 2 * (value - loss + gradient_by_step + rounding);  // (b - a)'H(b - a)
  const auto bound_at = [&](double part) {
    const double gap =
        likelihood_.bound()->gain(point_.evaluation, buffers.change, part * part * decrement);
    if (!(gap < infinity)) return -infinity;
    return safe_bound(likelihood_, loss + gradient_at_centre_ - part * pull_by_step, gap) -
           rounding;
  };
  if (const double bound = bound_at(1); bound > -infinity) return bound;

  // The part t of the step proves about the share t (2 - t) of Q's rise.
  const double share = (spare_share * (ceiling - loss) + centre_error) / (value - loss);
  if (std::isnan(share) || share <= 0 || share >= 1) return -infinity;
  double longest = 0;
  for (int k = 0; k < width; ++k) {
    longest =
        std::max(longest, range_of(buffers.change.column(k), likelihood_.length()).max_norm());
  }
  const double part = std::max(1 - std::sqrt(1 - share), longest_part / std::max(longest, 1.0));
  for (int k = 0; k < width; ++k) {
    const double* change = buffers.change.column(k);
    combine(nullptr, {&change, 1}, &part, likelihood_.length(), buffers.change.column(k));
  }
  return bound_at(part) - centre_error;
}

void QuadraticFit::assign(std::shared_ptr<const Expansion> expansion, int independent,
                          const Monitor& monitor) {
  expansion_ = std::move(expansion);
  basis_ = sequence(0, independent);
  spare_ = sequence(independent, expansion_->slots());
  invert(monitor);
}

void QuadraticFit::assign(QuadraticFit& other) {
  expansion_ = other.expansion_;
  if (!expansion_) return;
  basis_ = other.basis_;
  spare_ = other.spare_;
  inverse_.assign(other.inverse_, count_of(basis_) * expansion_->predictors());
  pivot_ratio_ = other.pivot_ratio_;
}

void QuadraticFit::invert(const Monitor& monitor) {
  const int width = expansion_->predictors();
  const int size = count_of(basis_) * width;
  Matrix upper(size, size);
  if (!(expansion_->factor(basis_, 0, upper) > least_useful_pivot_ratio)) return clear();
  std::vector<double> coefficients;
  const double least = expansion_->minimise(basis_, upper, coefficients);
  const Matrix inverse = inverse_of_products(upper, size, monitor);
  inverse_.resize(size);
  inverse_.corner() = -2 * least;
  pivot_ratio_ = 1;
  for (int j = 0; j < size; ++j) {
    std::copy_n(inverse.column(j), j, inverse_.column(j));
    inverse_.diagonal()[j] = inverse(j, j);
    inverse_.border()[j] = coefficients[j];
    const int unknown = basis_[j / width] * width + j % width;
    pivot_ratio_ =
        std::min(pivot_ratio_, 1 / (inverse(j, j) * expansion_->information(unknown, unknown)));
  }
  if (!(pivot_ratio_ > least_useful_pivot_ratio)) clear();
}

bool QuadraticFit::drop(int column, const Monitor& monitor) {
  const int slot = expansion_->slot_of(column);
  const auto found = std::find(basis_.begin(), basis_.end(), slot);
  if (found == basis_.end()) {
    spare_.erase(std::find(spare_.begin(), spare_.end(), slot));
    return false;
  }
  const int width = expansion_->predictors();
  const auto position = static_cast<int>(found - basis_.begin());
  const int last = count_of(basis_) - 1;
  std::swap(*found, basis_.back());
  for (int k = 0; position < last && k < width; ++k) {
    inverse_.exchange(position * width + k, last * width + k);
  }
  if (const int spare = replacement_for_last(); spare >= 0) {
    basis_.back() = spare_[spare];
    spare_.erase(spare_.begin() + spare);
    invert(monitor);
    return true;
  }
  basis_.pop_back();
  for (int k = 0; k < width; ++k) inverse_.eliminate_last();
  return false;
}

// The spare column that leans most on the last of the basis, or -1 if none does. A spare column s
// is the combination H^-1 H[., s] of the basis.
int QuadraticFit::replacement_for_last() {
  if (spare_.empty()) return -1;
  const int width = expansion_->predictors();
  const int last = count_of(basis_) * width - 1;
  const int own = basis_.back() * width + width - 1;
  const double* row = inverse_.column(last);
  int best = -1;
  double largest = aliasing_tolerance;
  for (int spare = 0; spare < count_of(spare_); ++spare) {
    const int other = spare_[spare] * width + width - 1;
    double slope = inverse_.diagonal()[last] * expansion_->information(own, other);
    for (int i = 0; i < last; ++i) {
      slope += row[i] * expansion_->information(basis_[i / width] * width + i % width, other);
    }
    const double share = std::abs(slope) * std::sqrt(expansion_->information(own, own) /
                                                     expansion_->information(other, other));
    if (share <= largest) continue;
    largest = share;
    best = spare;
  }
  return best;
}

// The intercept and the starting model are never dropped, so they still lead the basis.
void QuadraticFit::copy_to(Iterate& iterate) {
  iterate.columns.clear();
  for (const int slot : basis_) {
    if (const int column = expansion_->column_in(slot); column >= 0)
      iterate.columns.push_back(column);
  }
  iterate.coefficients.assign(coefficients(),
                              coefficients() + basis_.size() * expansion_->predictors());
  iterate.dispersion = expansion_->dispersion();
  iterate.is_conditioned = expansion_->drifts() || pivot_ratio_ > least_sound_pivot_ratio;
}

bool QuadraticFit::is_flat(int column, double centred_squares) {
  constexpr double least_curvature = 1e-6;  // a row, where a fitted row has about its mean
  const auto position = std::find(basis_.begin(), basis_.end(), expansion_->slot_of(column));
  if (position == basis_.end()) return false;
  const int width = expansion_->predictors();
  const double* variances = inverse_.diagonal() + (position - basis_.begin()) * width;
  return *std::max_element(variances, variances + width) * centred_squares * least_curvature > 1;
}

void QuadraticFit::costs_of_dropping(const Subsets& node, std::vector<double>& costs,
                                     Expansion::Buffers& buffers) {
  const int width = expansion_->predictors();
  std::vector<int>& positions = buffers.positions;
  positions.assign(expansion_->slots(), -1);
  for (int position = 0; position < count_of(basis_); ++position)
    positions[basis_[position]] = position;
  const auto position_of = [&](int j) {
    return positions[expansion_->slot_of(node.free[j].column)];
  };
  costs.assign(node.columns(), 0.0);
  for (int j = 0; j < node.columns(); ++j) {
    const int first = position_of(j);
    if (first < 0) continue;
    if (width == 1 && !node.has_wide_terms()) {
      costs[j] =
          0.5 * inverse_.border()[first] * inverse_.border()[first] / inverse_.diagonal()[first];
      continue;
    }
    buffers.unknowns.clear();
    for (int i = j; i < node.columns(); ++i) {
      if (node.free[i].term != node.free[j].term || position_of(i) < 0) continue;
      for (int k = 0; k < width; ++k) buffers.unknowns.push_back(position_of(i) * width + k);
      positions[expansion_->slot_of(node.free[i].column)] = -1;
    }
    std::sort(buffers.unknowns.begin(), buffers.unknowns.end());
    costs[j] = (inverse_.corner() - inverse_.corner_without(buffers.unknowns, buffers.block)) / 2;
  }
}

}  // namespace beamstep::detail::exact

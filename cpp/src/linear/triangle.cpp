#include "linear/triangle.hpp"

#include <algorithm>
#include <cmath>

#include "linear/products.hpp"
#include "linear/simd.hpp"

namespace beamstep::detail {
namespace {

// A squared pivot is known to a few roundings of its diagonal entry.
constexpr double pivot_rounding = 2e-15;
// Columns between two checks for cancelling.
constexpr int check_interval = 64;

// Any length; the kernel's call and set-up pay only for a long one.
BEAMSTEP_INLINE double short_dot(const double* left, const double* right, int length) {
  constexpr int long_enough = 3 * line;
  int i = length < long_enough ? 0 : length - length % static_cast<int>(line);
  double result = i > 0 ? dot(left, right, i) : 0;
  double other = 0;
  for (; i + 1 < length; i += 2) {
    result += left[i] * right[i];
    other += left[i + 1] * right[i + 1];
  }
  result += i < length ? other + left[i] * right[i] : other;
  return result;
}

// Shifts the later columns left, then clears what fell below the diagonal by Givens rotations.
void remove_column(Matrix& upper, int position, int size) {
  for (int j = position; j < size - 1; ++j) {
    std::copy_n(upper.column(j + 1), j + 2, upper.column(j));
  }
  for (int j = position; j < size - 1; ++j) {
    if (upper(j + 1, j) == 0) continue;
    const double radius = std::hypot(upper(j, j), upper(j + 1, j));
    const double cosine = upper(j, j) / radius;
    const double sine = upper(j + 1, j) / radius;
    for (int k = j; k < size - 1; ++k) {
      const double top = upper(j, k);
      upper(j, k) = cosine * top + sine * upper(j + 1, k);
      upper(j + 1, k) = cosine * upper(j + 1, k) - sine * top;
    }
    upper(j + 1, j) = 0;
  }
}

// Forward substitution takes this many rows at once, so that the rows above them are one product.
constexpr int panel_rows = 16;

// known(i, j) = the product of column top + i of R with column first + j of `solved`, over the rows
// from `start` to `top`.
void products_above(const Matrix& upper, const Matrix& solved, int start, int top, int bottom,
                    int first, int last, Matrix& known) {
  const double* pivots[panel_rows];
  for (int i = top; i < bottom; ++i) pivots[i - top] = upper.column(i) + start;
  std::vector<const double*> columns(last - first);
  for (int j = first; j < last; ++j) columns[j - first] = solved.column(j) + start;
  known.assign_zero(panel_rows, last - first);
  add_dense_products(columns, {pivots, bottom - top}, top - start, nullptr,
                     {known.column(), known.stride()});
}

}  // namespace

// R_ij = (A_ij - sum_{k < i} R_ki R_kj) / R_ii (Golub and Van Loan 2013, section 4.2).
// A row at a time, since the entries of a row do not wait for each other.
double cholesky(Matrix& upper, int first, int last) {
  const int height = last > 2 * panel_rows && last - first >= 4 ? panel_rows : last;
  double pivot_ratio = 1;
  Matrix known;
  for (int top = 0; top < last; top += height) {
    const int bottom = std::min(last, top + height);
    const int left = std::max(first, top);
    if (top > 0) products_above(upper, upper, 0, top, bottom, left, last, known);
    for (int i = top; i < bottom; ++i) {
      double* pivot_column = upper.column(i);
      const auto remainder = [&](int j) {
        const double* column = upper.column(j);
        return column[i] - (top > 0 ? known(i - top, j - left) : 0) -
               short_dot(pivot_column + top, column + top, i - top);
      };
      const double diagonal = pivot_column[i];
      if (i >= first && diagonal == 0) {
        std::fill_n(pivot_column, i, 0.0);
      } else if (i >= first) {
        const double pivot = remainder(i);
        pivot_ratio = pivot > 0 ? std::min(pivot_ratio, pivot / diagonal) : 0;
        pivot_column[i] = std::sqrt(std::max(std::abs(pivot), pivot_rounding * std::abs(diagonal)));
      }
      const double reciprocal = diagonal == 0 ? 0 : 1 / pivot_column[i];
      for (int j = std::max(first, i + 1); j < last; ++j) upper(i, j) = remainder(j) * reciprocal;
    }
  }
  return pivot_ratio;
}

void cholesky(Matrix& upper, int size, const Monitor& monitor) {
  for (int first = 0; first < size; first += check_interval) {
    if (first > 0) monitor.check();
    cholesky(upper, first, std::min(first + check_interval, size));
  }
}

// A column that is regressed on a pivot with coefficient b gains b^2 times that pivot's error.
double error_growth(const Matrix& upper, int size, double* errors) {
  constexpr double hopeless = 1e100;
  double worst = 0;
  for (int j = 0; j < size; ++j) {
    if (errors[j] == 0) continue;
    const double* column = upper.column(j);
    for (int i = 0; i < j; ++i) errors[j] += column[i] * column[i] * errors[i];
    errors[j] = std::min(hopeless, errors[j] / (column[j] * column[j]));
    worst = std::max(worst, errors[j]);
  }
  return worst;
}

void solve_transposed(const Matrix& upper, int size, double* values) {
  for (int i = 0; i < size; ++i) {
    const double* column = upper.column(i);
    const double reciprocal = column[i] == 0 ? 0 : 1 / column[i];
    values[i] = (values[i] - short_dot(column, values, i)) * reciprocal;
  }
}

void solve(const Matrix& upper, int size, double* values) {
  for (int j = size - 1; j >= 0; --j) {
    const double* column = upper.column(j);
    const double value = values[j] * (column[j] == 0 ? 0 : 1 / column[j]);
    values[j] = value;
    for (int i = 0; i < j; ++i) values[i] -= column[i] * value;
  }
}

// In bands, since a whole row of a large matrix would not stay in the cache.
void mirror_upper(Matrix& square) {
  for (Index first = 0; first < square.columns(); first += 2 * line) {
    const Index last = std::min(square.columns(), first + 2 * line);
    for (Index i = 0; i < last; ++i) {
      for (Index j = std::max(first, i + 1); j < last; ++j) square(j, i) = square(i, j);
    }
  }
}

Matrix inverse_of_products(const Matrix& upper, int size, const Monitor& monitor) {
  // Column j of `lower` is R^-T e_j, which is 0 above row j.
  Matrix lower(size, size);
  Matrix inverse(size, size);
  Matrix known;
  for (int first = 0; first < size; first += check_interval) {
    monitor.check();
    const int last = std::min(size, first + check_interval);
    for (int top = first; top < size; top += panel_rows) {
      const int bottom = std::min(size, top + panel_rows);
      products_above(upper, lower, first, top, bottom, first, std::min(last, bottom), known);
      for (int i = top; i < bottom; ++i) {
        const double* column = upper.column(i);
        const double reciprocal = column[i] == 0 ? 0 : 1 / column[i];
        for (int j = first; j < std::min(last, i + 1); ++j) {
          const double within = short_dot(column + top, lower.column(j) + top, i - top);
          lower(i, j) = ((i == j ? 1 : 0) - known(i - top, j - first) - within) * reciprocal;
        }
      }
    }
    const std::vector<const double*> below = lower.pointers(first);
    add_dense_products(Columns(below).part(first, check_interval), Columns(below).part(0, last),
                       padded(size) - first, nullptr, {inverse.column(first), inverse.stride()});
  }
  mirror_upper(inverse);
  return inverse;
}

// Column j is reflected by I - 2 v v' / v'v, which leaves it zero below R (Golub and Van Loan 2013,
// section 5.2).
void absorb_rows(Matrix& upper, Matrix& rows, const Monitor& monitor) {
  const int size = static_cast<int>(rows.columns());
  const Index length = padded(rows.rows());
  const std::vector<const double*> pointers = rows.pointers();
  std::vector<double> products(size);
  for (int j = 0; j < size; ++j) {
    if (j % check_interval == check_interval - 1) monitor.check();
    const Columns pivot(&pointers[j], 1);
    std::fill(products.begin(), products.end(), 0.0);
    add_products(Columns(pointers).part(j, size), pivot, length, nullptr, {&products[j], 1});
    // Rounding residue of rounding residue would in the end underflow.
    constexpr double near_underflow = 1e-290;
    if (products[j] < near_underflow) continue;
    // The reflection's vector is (head, rows[:, j]), and head has no cancellation.
    const double norm =
        std::copysign(std::sqrt(upper(j, j) * upper(j, j) + products[j]), upper(j, j));
    const double head = upper(j, j) + norm;
    upper(j, j) = -norm;
    for (int k = j + 1; k < size; ++k) {
      const double factor = -(head * upper(j, k) + products[k]) / (head * norm);
      upper(j, k) += factor * head;
      combine(rows.column(k), pivot, &factor, length, rows.column(k));
    }
  }
}

bool is_aliased(const double* column, int position) {
  const double centred = short_dot(column + 1, column + 1, position);
  const double residual = column[position] * column[position];
  return residual <= aliasing_tolerance * aliasing_tolerance * centred ||
         centred <= constant_tolerance * constant_tolerance * column[0] * column[0];
}

std::vector<int> drop_aliased(Matrix& upper, int checked, const Monitor& monitor) {
  int size = static_cast<int>(upper.columns());
  std::vector<int> kept{0};
  for (int original = 1; original < checked; ++original) {
    const int position = count_of(kept);
    if (is_aliased(upper.column(position), position)) {
      monitor.check();
      remove_column(upper, position, size--);
    } else {
      kept.push_back(original);
    }
  }
  return kept;
}

}  // namespace beamstep::detail

// The kernels against plain loops, and the triangles by their identities.
#include "linear/products.hpp"
#include "linear/triangle.hpp"
#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

using detail::Matrix;
using detail::padded;

const detail::Monitor unwatched{Control()};

Matrix random_matrix(Index rows, Index columns, Random& random) {
  Matrix result(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) result(i, j) = normal(random);
  }
  return result;
}

// left' diag(weights) right
Matrix plain_products(const Matrix& left, const Matrix& right, const double* weights = nullptr) {
  Matrix result(left.columns(), right.columns());
  for (Index a = 0; a < left.columns(); ++a) {
    for (Index b = 0; b < right.columns(); ++b) {
      const double* u = left.column(a);
      const double* v = right.column(b);
      long double total = 0;
      for (Index i = left.rows(); i-- > 0;) total += u[i] * v[i] * (weights ? weights[i] : 1);
      result(a, b) = static_cast<double>(total);
    }
  }
  return result;
}

// Over the leading `size` rows and columns, or the upper triangle of those.
bool agree(const Matrix& a, const Matrix& b, Index rows, Index columns, bool upper_only = false) {
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < (upper_only ? j + 1 : rows); ++i) {
      if (!is_close(a(i, j), b(i, j), 1e-11)) return false;
    }
  }
  return true;
}

Matrix products_of_triangle(const Matrix& upper, Index size) {
  Matrix clean(size, size);
  for (Index j = 0; j < size; ++j) std::copy_n(upper.column(j), j + 1, clean.column(j));
  return plain_products(clean, clean);
}

Matrix householder_factor(const Matrix& rows) {
  Matrix upper(rows.columns(), rows.columns());
  Matrix scratch;
  scratch.assign(rows);
  detail::absorb_rows(upper, scratch, unwatched);
  return upper;
}

}  // namespace

TEST_CASE("products equal plain sums for every shape of tile") {
  Random random(1);
  for (const Index rows : {1, 9, 700}) {
    const Matrix weights = random_matrix(rows, 1, random);
    for (const Index width : {1, 2, 3, 4, 5, 7, 13, 53}) {
      const Matrix left = random_matrix(rows, width, random);
      for (const double* by : {weights.column(), static_cast<const double*>(nullptr)}) {
        for (const Index height : {1, 2, 3, 4, 6, 9, 35}) {
          INFO(rows, " rows, ", width, " by ", height);
          const Matrix right = random_matrix(rows, height, random);
          Matrix out(height, width);
          detail::add_products(left.pointers(), right.pointers(), padded(rows), by,
                               {out.column(), out.stride()});
          CHECK(agree(out, plain_products(right, left, by), height, width));
        }
        Matrix out(width, width);
        const std::vector<const double*> columns = left.pointers();
        detail::add_products(columns, columns, padded(rows), by,
                             {out.column(), out.stride(), true});
        CHECK(agree(out, plain_products(left, left, by), width, width, true));
      }
    }
  }
}

TEST_CASE("dot, combine and range_of equal plain loops") {
  Random random(2);
  for (const Index rows : {1, 8, 23, 100}) {
    for (const Index count : {0, 1, 2, 5, 11}) {
      const Matrix columns = random_matrix(rows, count, random);
      const Matrix start = random_matrix(rows, 1, random);
      const Matrix factors = random_matrix(2 * count + 1, 1, random);
      Matrix out;
      out.assign(start);
      detail::combine(out.column(), columns.pointers(), factors.column(), padded(rows),
                      out.column(), 2);
      Matrix expected;
      expected.assign(start);
      for (Index a = 0; a < count; ++a) {
        for (Index i = 0; i < rows; ++i) expected(i) += factors(2 * a) * columns(i, a);
      }
      CHECK(agree(out, expected, rows, 1));
      CHECK(is_close(detail::dot(out.column(), start.column(), padded(rows)),
                     plain_products(out, start)(0), 1e-12));
      const auto [lowest, highest] = std::minmax_element(out.column(), out.column() + rows);
      const detail::Range range = detail::range_of(out.column(), padded(rows));
      CHECK(range.lowest == std::min(0.0, *lowest));
      CHECK(range.highest == std::max(0.0, *highest));
    }
  }
}

TEST_CASE("both factorisations give back the cross-products, and invert them") {
  Random random(3);
  for (const int size : {1, 2, 9, 41, 150}) {
    CAPTURE(size);
    const Matrix rows = random_matrix(3 * size + 5, size, random);
    const Matrix products = plain_products(rows, rows);
    CHECK(agree(products_of_triangle(householder_factor(rows), size), products, size, size));

    Matrix upper;
    upper.assign(products);
    detail::cholesky(upper, 0, size / 2);
    CHECK(detail::cholesky(upper, size / 2, size) > 0.1);
    CHECK(agree(products_of_triangle(upper, size), products, size, size));

    Matrix identity(size, size);
    for (int j = 0; j < size; ++j) identity(j, j) = 1;
    const Matrix inverse = detail::inverse_of_products(upper, size, unwatched);
    CHECK(agree(plain_products(products, inverse), identity, size, size));
  }
}

TEST_CASE("dropping aliased columns leaves the factor of the others") {
  Random random(4);
  Matrix rows = random_matrix(30, 8, random);
  for (Index i = 0; i < rows.rows(); ++i) {
    rows(i, 0) = 1;
    rows(i, 2) = 3;
    rows(i, 4) = 2 * rows(i, 1) - rows(i, 3) + 5;
    rows(i, 6) = rows(i, 5) + 1e-5 * rows(i, 6);  // close, but above the tolerance
  }
  Matrix upper = householder_factor(rows);
  std::vector<int> kept = detail::drop_aliased(upper, 7, unwatched);
  REQUIRE((kept == std::vector{0, 1, 3, 5, 6}));
  kept.push_back(7);
  Matrix others(rows.rows(), 6);
  for (int j = 0; j < 6; ++j) std::copy_n(rows.column(kept[j]), rows.rows(), others.column(j));
  CHECK(agree(products_of_triangle(upper, 6), plain_products(others, others), 6, 6));
}

}  // namespace beamstep::tests

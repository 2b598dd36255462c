// Every fast way to a sample's cross-products, against plain sums over its rows.
#include "linear/products.hpp"
#include "linear/sparse.hpp"
#include "problem/factor.hpp"
#include "scorers/gaussian/shared_products.hpp"
#include "synthetic.hpp"

namespace beamstep::tests {
namespace {

double plain_product(const detail::Sample& sample, int first, int second) {
  const detail::Problem& problem = sample.problem();
  const auto value = [&](Index row, int column) {
    if (column == problem.intercept_column()) return 1.0;
    const Data& data = problem.data();
    const double raw = column == problem.response_column() ? data.y[row] : data.x(row, column);
    return (raw - problem.origins()[column]) * problem.scales()[column];
  };
  double total = 0;
  for (Index i = 0; i < sample.size(); ++i) {
    total += sample.weight(i) * value(sample.row(i), first) * value(sample.row(i), second);
  }
  return total;
}

// Column j of `products` belongs to the problem's column left[j].
bool are_plain(const detail::Sample& sample, const std::vector<int>& left,
               const detail::Matrix& products, int step = 1) {
  for (int j = 0; j < detail::count_of(left); j += step) {
    for (int i = 0; i < sample.problem().columns() + 2; ++i) {
      if (!is_close(products(i, j), plain_product(sample, i, left[j]), 1e-10)) return false;
    }
  }
  return true;
}

std::vector<double> by_rows(const MatrixView& x) {
  std::vector<double> values;
  for (Index i = 0; i < x.rows; ++i) {
    for (Index j = 0; j < x.columns; ++j) values.push_back(x(i, j));
  }
  return values;
}

}  // namespace

TEST_CASE("streamed products are plain sums, in both orders, for all rows and for a draw") {
  const detail::Monitor monitor{Control()};
  for (const auto& [rows, columns] : {std::pair(37, 1601), std::pair(4099, 53)}) {
    Synthetic synthetic(Family::gaussian, rows, columns, 1);
    for (double& value : synthetic.x) value += 1e6;
    for (int row = 0; row < rows; ++row) synthetic.weights.push_back(1 + row % 3);
    const std::vector<double> transposed = by_rows(synthetic.data().x);
    for (const bool row_major : {false, true}) {
      Data data = synthetic.data();
      if (row_major) data.x = MatrixView::row_major(transposed.data(), rows, columns);
      const detail::Problem problem(data, monitor);
      const detail::Sample all(problem);
      const std::vector<int> counts = draw_counts({}, rows, 0);
      const detail::Sample drawn(problem, std::vector<Index>(counts.begin(), counts.end()));
      for (const detail::Sample* sample : {&all, &drawn}) {
        for (const int count : {1, 2, 7, 17}) {
          const std::vector<int> left = detail::sequence(columns + 2 - count, columns + 2);
          detail::Matrix products;
          detail::Matrix squares(columns + 2, 1);
          detail::products_with_all(*sample, left, monitor, products, squares.column());
          CHECK(are_plain(*sample, left, products));
          for (int j = 0; j < columns + 2; ++j) {
            REQUIRE(is_close(squares(j), plain_product(*sample, j, j), 1e-10));
          }
        }
      }
    }
  }
}

TEST_CASE("products shared between draws are each draw's own") {
  const detail::Monitor monitor{Control()};
  Synthetic synthetic(Family::gaussian, 3000, 6, 2);
  synthetic.add_weights();
  const Data data = synthetic.data();
  const detail::Problem problem(data, monitor);
  std::vector<std::vector<Index>> counts(3);
  for (int draw = 0; draw < 3; ++draw) {
    const std::vector<int> drawn = draw_counts({}, detail::count_of(problem.rows()), draw);
    counts[draw].assign(drawn.begin(), drawn.end());
    REQUIRE(*std::max_element(counts[draw].begin(), counts[draw].end()) > 3);
  }
  const std::vector<detail::Matrix> shared = detail::shared_products(problem, counts, monitor);
  for (int draw = 0; draw < 3; ++draw) {
    CHECK(are_plain(detail::Sample(problem, counts[draw]), detail::sequence(0, 8), shared[draw]));
  }
}

TEST_CASE("products of indicators are plain sums") {
  const detail::Monitor monitor{Control()};
  for (const int columns : {90, 520}) {
    Synthetic synthetic(Family::gaussian, 403, columns, 3);
    for (Index row = 0; row < synthetic.rows; ++row) {
      const Index level = 2 + synthetic.random.below(columns);
      for (Index j = 2; j < columns; ++j) synthetic.at(row, j) = j == level ? 1 : 0;
    }
    synthetic.add_weights();
    const Data data = synthetic.data();
    const detail::Problem problem(data, monitor);
    const detail::Sample sample(problem);
    const std::vector<int> all = detail::sequence(0, columns + 2);
    detail::Matrix products;
    detail::cross_products(sample, all, monitor, products);
    CHECK(are_plain(sample, all, products, 3));

    // A rectangle, with the weights applied by the kernel.
    detail::Matrix packed(sample.size(), columns + 2);
    sample.pack(all, 0, sample.size(), detail::Sample::Form::standardised, packed.column(),
                packed.stride());
    detail::Matrix weights(sample.size(), 1);
    for (Index i = 0; i < sample.size(); ++i) weights(i) = sample.weight(i);
    const std::vector<const double*> right = packed.pointers();
    const detail::Columns left = detail::Columns(right).part(0, 60);
    const Index length = detail::padded(sample.size());
    products.assign_zero(columns + 2, left.size());
    REQUIRE(detail::add_sparse_products(left, right, length, weights.column(),
                                        {products.column(), products.stride()}));
    CHECK(are_plain(sample, detail::sequence(0, left.size()), products));
  }
}

}  // namespace beamstep::tests

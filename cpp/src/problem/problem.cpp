#include "problem/problem.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "linear/products.hpp"
#include "linear/simd.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {
namespace {

constexpr Index most_columns = 100'000'000;
constexpr Index most_rows = 2'000'000'000;
constexpr double least_spread = 1 / largest_value;

int column_count(const Data& data) {
  const Index columns =
      data.summary ? static_cast<Index>(data.summary->origin.size()) - 1 : data.x.columns;
  require(columns >= 0 && columns <= most_columns, "x must have between 0 and ", most_columns,
          " columns, but has ", columns);
  return static_cast<int>(columns);
}

double median(double a, double b, double c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// Tukey's ninther of nine evenly spaced rows.
template <class Value>
double middle_value(const std::array<Index, 9>& rows, const Value& at) {
  return median(median(at(rows[0]), at(rows[3]), at(rows[6])),
                median(at(rows[1]), at(rows[4]), at(rows[7])),
                median(at(rows[2]), at(rows[5]), at(rows[8])));
}

double scale_for(double max_norm) {
  return max_norm > 0 ? std::ldexp(1.0, -std::max(std::ilogb(max_norm) + 1, -1000)) : 1;
}

// totals[j] += sum over rows of |x_j - origin_j|, which a NaN or an infinity poisons.
void add_distances(const MatrixView& x, const double* origins, double* totals) {
  if (x.column_stride == 1 && x.row_stride != 1) {
    // Several rows at once, each fetched ahead, keep the memory busy.
    constexpr Index together = 8;
    constexpr Index lead = 128;
    const Index whole = x.columns - x.columns % lanes;
    for (Index first = 0; first < x.rows; first += together) {
      const Index count = std::min(together, x.rows - first);
      const double* values = x.values + first * x.row_stride;
      const Index next_rows = first + 2 * together <= x.rows ? together * x.row_stride : 0;
      for (Index j = 0; j < whole; j += lanes) {
        const Index ahead = j + lead < whole
                                ? j + lead
                                : next_rows + std::max<Index>(j + std::min(lead, whole) - whole, 0);
        Packet total = load(totals + j);
        for (Index i = 0; i < count; ++i) {
          packets::prefetch(values + i * x.row_stride + ahead);
          total = total + abs(load(values + i * x.row_stride + j) - load(origins + j));
        }
        store(totals + j, total);
      }
      for (Index j = whole; j < x.columns; ++j) {
        for (Index i = 0; i < count; ++i) totals[j] += std::abs(x(first + i, j) - origins[j]);
      }
    }
    return;
  }
  for (Index j = 0; j < x.columns; ++j) {
    const double* values = x.values + j * x.column_stride;
    const Index whole = x.row_stride == 1 ? x.rows - x.rows % (Index{2} * lanes) : 0;
    Packet even = 0.0;
    Packet odd = 0.0;
    for (Index row = 0; row < whole; row += Index{2} * lanes) {
      even = even + abs(load(values + row) - origins[j]);
      odd = odd + abs(load(values + row + lanes) - origins[j]);
    }
    totals[j] += sum(even + odd);
    for (Index row = whole; row < x.rows; ++row) totals[j] += std::abs(x(row, j) - origins[j]);
  }
}

void check_column(const MatrixView& x, Index column) {
  for (Index row = 0; row < x.rows; ++row) {
    if (!std::isfinite(x(row, column))) throw NonFiniteValue(row, column);
    require(std::abs(x(row, column)) <= largest_value, "x is ", x(row, column), " at row ", row,
            ", column ", column, "; values must be at most 1e100 in size, so rescale it");
  }
}

}  // namespace

Problem::Problem(const Data& data, const Monitor& monitor, WeightType weight_type,
                 Span<int> clusters)
    : data_(data),
      family_(rules_of(data.family)),
      columns_(column_count(data)),
      terms_(data, columns_),
      constraints_(data, terms_),
      clusters_(data.clusters.empty() ? clusters : data.clusters) {
  freeze(data.design_effects.value_or(DesignEffects{data.dispersion.value_or(1)}));
  if (data.summary) {
    require(clusters_.empty() && weight_type != WeightType::sampling,
            "clusters and sampling weights need the rows, and not their summary");
    standardise_summary();
  } else {
    require(data.x.rows >= 1 && data.x.rows <= most_rows, "x must have between 1 and ", most_rows,
            " rows, but has ", data.x.rows);
    require(data.x.values != nullptr || columns_ == 0, "x has no values");
    require(clusters_.empty() || clusters_.size() == data.x.rows, "clusters has ", clusters_.size(),
            " labels for ", data.x.rows, " rows");
    Response response = data;
    response.weight_type = weight_type;
    response_ = CheckedResponse(family_, response, data.x.rows);
    standardise_rows(monitor);
  }
  origins_.push_back(0);
  scales_.push_back(1);
}

Problem::Problem(const Data& same, const Problem& problem, const Monitor& monitor)
    : Problem(same, monitor, problem.response_.weight_type, problem.clusters_) {
  effects_ = problem.effects_;
}

void Problem::freeze(DesignEffects effects) {
  require(effects.common >= 1 / largest_value && effects.common <= largest_value,
          "dispersion must be positive and finite, but is ", effects.common);
  const auto is_valid = [&](double effect) {
    return effect >= effects.common && effect <= largest_value;
  };
  require((effects.by_term.empty() || count_of(effects.by_term) == terms_.count()) &&
              std::all_of(effects.by_term.begin(), effects.by_term.end(), is_valid),
          "design_effects needs a finite effect for each term, no less than the common one");
  require(effects.copies >= 1, "design_effects needs at least one copy of the rows");
  for (const int term : effects.pilot) terms_.role_of(term, "design_effects");
  effects_ = std::move(effects);
}

void Problem::standardise_rows(const Monitor& monitor) {
  const MatrixView& x = data_.x;
  std::array<Index, 9> probes{};
  for (std::size_t i = 0; i < probes.size(); ++i) {
    probes[i] = rows()[(2 * i + 1) * rows().size() / (2 * probes.size())];
  }
  // Tiles depend on the shape alone, so that the sums do not depend on the threads.
  constexpr Index panel = 2048;
  const double cells = static_cast<double>(x.rows) * columns_;
  const Index panels = (columns_ + panel - 1) / panel;
  const auto stripes = static_cast<Index>(std::clamp(
      std::min(cells / 1e6, static_cast<double>(x.rows) / 2048), 1.0, std::max(16.0, cells / 2e7)));
  const int workers = monitor.workers_for(panels * stripes, 8 * cells);
  origins_.resize(columns_ + 1);
  monitor.parallel_for(panels, workers, [&](Index index, int) {
    for (Index j = index * panel; j < std::min<Index>(columns_, (index + 1) * panel); ++j) {
      origins_[j] = middle_value(probes, [&](Index row) { return x(row, j); });
    }
  });
  Matrix totals(columns_, stripes);
  monitor.parallel_for(panels * stripes, workers, [&](Index task, int) {
    monitor.check();
    const Index stripe = task / panels;
    const Index row = x.rows * stripe / stripes;
    const Index column = task % panels * panel;
    const MatrixView tile{x.values + row * x.row_stride + column * x.column_stride,
                          x.rows * (stripe + 1) / stripes - row, std::min(panel, columns_ - column),
                          x.row_stride, x.column_stride};
    add_distances(tile, &origins_[column], &totals(column, stripe));
  });
  scales_.assign(columns_ + 1, 1.0);
  for (int j = 0; j < columns_; ++j) {
    for (Index stripe = 1; stripe < stripes; ++stripe) totals(j) += totals(j, stripe);
    if (!(totals(j) + std::abs(origins_[j]) <= largest_value)) check_column(x, j);
    require(totals(j) == 0 || totals(j) >= least_spread, "column ", j,
            " of x varies by less than 1e-100, so rescale it");
    scales_[j] = scale_for(totals(j) / static_cast<double>(x.rows));
  }

  if (!family_.is_least_squares()) return;
  const auto response = [&](Index row) {
    return data_.y[row] - (data_.offset.empty() ? 0 : data_.offset[row]);
  };
  const double origin = middle_value(probes, response);
  double max_norm = 0;
  for (const Index row : rows()) max_norm = std::max(max_norm, std::abs(response(row) - origin));
  require(max_norm == 0 || max_norm >= least_spread, "y varies by less than 1e-100, so rescale it");
  origins_[columns_] = origin;
  scales_[columns_] = scale_for(max_norm);
}

void Problem::standardise_summary() {
  require(family_.is_least_squares(), "only the gaussian family can run on a summary: the ",
          family_.name, " family needs the rows in memory");
  require(data_.x.rows == 0 && data_.y.empty() && data_.weights.empty() && data_.offset.empty(),
          "a summary stands in for x, y, weights and offset, so leave those empty");
  const Summary& summary = data_.summary.value();
  check_summary(summary);
  origins_ = summary.origin;
  const Index size = columns_ + 2;
  for (Index j = 1; j < size; ++j) {
    double max_norm = 0;
    for (Index i = 0; i <= j; ++i)
      max_norm = std::max(max_norm, std::abs(summary.factor[j * size + i]));
    scales_.push_back(scale_for(max_norm));
  }
}

void check_summary(const Summary& summary) {
  const std::size_t size = summary.origin.size() + 1;
  require(size >= 2 && summary.factor.size() == size * size,
          "the summary's factor does not match its origin in size");
  const auto finite = [](double value) { return std::isfinite(value); };
  require(std::all_of(summary.factor.begin(), summary.factor.end(), finite) &&
              std::all_of(summary.origin.begin(), summary.origin.end(), finite) &&
              finite(summary.rows) && finite(summary.log_weight_sum),
          "the summary holds a value that is not finite");
  require(summary.distinct_rows >= 0 && summary.rows >= summary.distinct_rows,
          "the summary's row counts are inconsistent");
}

Coefficients Problem::linear_part(std::vector<int> all, Span<int> columns, const double* values,
                                  int predictors) const {
  Coefficients result{std::move(all), predictors, {}};
  std::sort(result.columns.begin(), result.columns.end());
  result.values.assign((result.columns.size() + 1) * predictors, 0.0);
  const double unit = 1 / scales_[response_column()];
  for (int k = 0; k < predictors; ++k) result.values[k] = values[k] * unit;
  for (int a = 0; a < columns.size(); ++a) {
    const int column = columns[a];
    const Index position = std::lower_bound(result.columns.begin(), result.columns.end(), column) -
                           result.columns.begin();
    for (int k = 0; k < predictors; ++k) {
      const double slope = values[(a + 1) * predictors + k] * scales_[column] * unit;
      result.values[(position + 1) * predictors + k] = slope;
      result.values[k] -= slope * origins_[column];
    }
  }
  return result;
}

Coefficients Problem::original_units(std::vector<int> all, Span<int> columns, const double* values,
                                     int predictors) const {
  Coefficients result = linear_part(std::move(all), columns, values, predictors);
  result.values[0] += origins_[response_column()];
  return result;
}

}  // namespace beamstep::detail

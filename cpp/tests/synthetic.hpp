// Seeded data of every family, and comparisons of forests.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <beamstep/beamstep.hpp>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "resampling/random.hpp"

namespace beamstep::tests {

using detail::Random;

constexpr Family all_families[] = {
    Family::gaussian,    Family::binomial, Family::poisson, Family::negative_binomial,
    Family::multinomial, Family::cox,      Family::gamma,   Family::tweedie,
    Family::ordinal};

/// From the environment, for longer runs of the random tests.
inline int setting(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoi(text) : otherwise;
}

inline double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(6.283185307179586 * random.uniform());
}

inline double exponential(Random& random) { return -std::log(1 - random.uniform()); }

inline double poisson_count(Random& random, double mean) {
  int count = 0;
  for (double time = exponential(random); time < mean; time += exponential(random)) ++count;
  return count;
}

inline bool is_close(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
}

/// Correlated columns, of which the first three matter. A large `strength` nearly separates.
struct Synthetic {
  Synthetic(Family family, int row_count, int column_count, std::uint64_t seed, double strength = 1)
      : rows(row_count), columns(column_count), random(seed), x(rows * columns) {
    settings.family = family;
    for (Index row = 0; row < rows; ++row) {
      double signal = 0;
      for (Index j = 0; j < columns; ++j) {
        at(row, j) = normal(random) + (j > 0 ? 0.5 * at(row, j - 1) : 0);
        if (j < 3) signal += strength * at(row, j) * (j == 1 ? -0.7 : 0.7);
      }
      y.push_back(respond(signal));
      if (family == Family::cox) event.push_back(random.uniform() < 0.75 ? 1 : 0);
    }
  }

  double& at(Index row, Index column) { return x[column * rows + row]; }

  /// Fractional, and zero on every eleventh row.
  void add_weights() {
    for (Index row = 0; row < rows; ++row) {
      weights.push_back(row % 11 == 10 ? 0 : 0.2 + 3 * random.uniform());
    }
  }
  void add_offset() {
    for (Index row = 0; row < rows; ++row) offset.push_back(0.5 * normal(random));
  }
  /// For cox, as is the next. Some rows start at 0, and some at another's event time.
  void add_starts() {
    for (const double stop : y) start.push_back(std::floor(stop * random.uniform()));
  }
  void add_strata(Index count) {
    for (Index row = 0; row < rows; ++row)
      strata.push_back(static_cast<double>(random.below(count)));
  }
  /// Turns the last three columns into one factor, whose last level is rare.
  void add_factor() {
    const Index first = columns - 3;
    for (Index row = 0; row < rows; ++row) {
      const Index level = row % 17 == 0 ? 2 : random.below(3) - 1;
      for (Index k = 0; k < 3; ++k) at(row, first + k) = level == k ? 1 : 0;
    }
    for (Index j = 0; j < columns; ++j) {
      settings.term_of_column.push_back(static_cast<int>(std::min(j, first)));
    }
  }

  Data data() const {
    Data result = settings;
    result.x = MatrixView::column_major(x.data(), rows, columns);
    result.y = y;
    result.event = event;
    result.weights = weights;
    result.weight_type = WeightType::likelihood;
    result.dispersion = 1;
    result.offset = offset;
    result.start = start;
    result.strata = strata;
    return result;
  }

  Index rows;
  Index columns;
  Random random;
  std::vector<double> x, y, event, weights, offset, start, strata;
  Data settings;

 private:
  double respond(double signal) {
    const double mean = std::exp(std::min(signal, 5.0));
    switch (settings.family) {
      case Family::binomial:
        return random.uniform() < 1 / (1 + std::exp(-signal)) ? 1 : 0;
      case Family::poisson:
        return poisson_count(random, mean);
      case Family::negative_binomial:
        return poisson_count(random, mean * exponential(random));
      case Family::gamma:
        return mean * exponential(random);
      case Family::tweedie:
        return poisson_count(random, 1) * mean * exponential(random);
      case Family::ordinal:
      case Family::multinomial: {
        const double latent = signal + normal(random);
        if (y.size() < 3) return static_cast<double>(y.size());  // so that no class is empty
        return latent < -0.5 ? 0 : latent < 0.5 ? 1 : 2;
      }
      case Family::cox:  // rounded, so that times tie
        return std::ceil(20 * exponential(random) / mean);
      default:
        return signal + normal(random);
    }
  }
};

/// The same models in the same order. With no tolerance, the same bits.
inline void check_same_forest(const Forest& a, const Forest& b, double tolerance = 0) {
  REQUIRE(a.models.size() == b.models.size());
  CHECK(a.stop_reason == b.stop_reason);
  for (std::size_t position = 0; position < a.models.size(); ++position) {
    const Model& left = a.models[position];
    const Model& right = b.models[position];
    INFO("model ", position, ": ", left.score, " differs by ", left.score - right.score);
    REQUIRE(left.terms == right.terms);
    REQUIRE(left.perfect == right.perfect);
    REQUIRE(is_close(left.score, right.score, tolerance));
    if (tolerance == 0) REQUIRE(left.coefficients.values == right.coefficients.values);
  }
}

}  // namespace beamstep::tests

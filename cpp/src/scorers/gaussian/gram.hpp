// The cross-products of a sample's standardised columns, with the response and the intercept.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "linear/arena.hpp"
#include "problem/sample.hpp"
#include "scorers/scorer.hpp"

namespace beamstep::detail {

/// Forms the whole matrix where that is cheaper, and otherwise only the columns asked for.
class Gram {
 public:
  Gram(const Problem& problem, Monitor monitor)
      : problem_(problem), monitor_(std::move(monitor)), fetched_(length()) {}

  /// The columns of the intercept, the response and the forced terms are there from the start.
  void begin(const Sample& sample, const Plan& plan);
  bool has(int column) const { return columns_[column] != nullptr; }
  /// Computes those of the columns that are missing, in one pass over the data.
  void fetch(std::vector<int> columns);
  /// Computes the products within each of these sets of ascending columns.
  void relate(const std::vector<std::vector<int>>& sets);

  /// Columns, and the diagonal, are padded with zeros to this length.
  Index length() const { return padded(problem_.columns() + 2); }
  const double* column(int index) const { return columns_[index]; }
  const double* diagonal() const { return diagonal_.column(); }
  /// One of the two must be fetched, or both be of the same term or related set.
  double operator()(int first, int second) const;
  double bytes() const { return bytes_; }

  /// The fewest rows with these cross-products, for orthogonal factorisations. Thread-safe.
  const Sample& rows();

 private:
  void add_batch(const std::vector<int>& columns, double* squares);

  const Problem& problem_;
  Monitor monitor_;
  const Sample* sample_ = nullptr;
  bool whole_ = false;
  Matrix products_;  // if whole
  ColumnArena fetched_;
  std::vector<const double*> columns_;
  std::vector<Matrix> term_blocks_;
  std::unordered_map<std::int64_t, double>
      related_;  // by first x length() + second, first < second
  Matrix diagonal_;
  double bytes_ = 0;

  std::mutex mutex_;
  Summary summary_;
  std::optional<Sample> reduced_;
};

}  // namespace beamstep::detail

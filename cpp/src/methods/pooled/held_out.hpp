// The held-out rows of all folds as one Likelihood, in which each row has the linear predictors of
// its own fold. So a fold may be as small as one row, even where the loss is no sum over rows.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "beamstep/pooled.hpp"
#include "scorers/ridge/ridge_likelihood.hpp"

namespace beamstep::detail {

class HeldOut {
 public:
  /// The folds must outlive this.
  HeldOut(const Data& data, const std::vector<PooledFold>& folds, const Monitor& monitor);

  const Likelihood& likelihood() const { return *likelihood_; }
  /// A splitter may hold a row out many times, which gives no more evidence.
  double distinct_rows() const { return distinct_rows_; }
  /// The fall in the loss that is worth one unit of log-likelihood, judged at a good predictor.
  double unit_of_evidence(const Evaluation& evaluation) const;
  /// Writes a candidate's linear predictors to likelihood().predictors() columns, from `first`.
  void predict(int candidate, Matrix& out, Index first);

 private:
  struct Part {
    std::vector<const PooledCandidate*> candidates;
    std::vector<Index> positions;  // in the likelihood, of each row
    Matrix values;                 // ones, then the columns that any candidate uses
    std::vector<int> places;       // in `values`, by column of x
  };

  Sample number_rows(const std::vector<PooledFold>& folds);
  void renumber_classes(const std::vector<PooledFold>& folds);
  void gather(const PooledFold& fold, Part& part, const Monitor& monitor) const;

  Data data_;
  std::vector<double> labels_;
  int predictors_ = 1;        // of the candidates
  std::vector<int> classes_;  // those that are held out; 0 and 1 for a single predictor
  std::optional<Problem> problem_;
  std::unique_ptr<Likelihood> likelihood_;
  std::optional<Overstatement> overstatement_;
  double distinct_rows_ = 0;
  double repetition_ = 1;  // how often a held-out row is held out, on average
  std::vector<Part> parts_;
  std::vector<const double*> columns_;
  std::vector<double> factors_;
  Matrix scratch_;
};

}  // namespace beamstep::detail

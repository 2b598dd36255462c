// The models that several searches have found, each once, and which of them are wanted.
#pragma once

#include <map>
#include <queue>
#include <vector>

#include "beamstep/forest.hpp"
#include "support/checks.hpp"

namespace beamstep::detail {

class ModelList {
 public:
  struct Entry {
    Model model;
    float shrunk_loss = 0;  ///< ranks separated models, which tie in score; 0 if it is not known
    int arrival = 0;
    bool is_kept = false;  ///< in the forest, even if it is not wanted
    bool is_visited = false;
  };

  ModelList(double Delta, int max_models) : Delta_(Delta), max_models_(max_models) {}

  /// A model that is known keeps its score.
  Entry& add(Model model, float shrunk_loss = 0);
  /// Infinite for a set that is not here.
  double score_of(const std::vector<int>& terms) const;
  double best_score() const { return best_score_; }
  /// No model that scores higher is wanted.
  double ceiling() const;
  /// Whether more than max_models are within Delta.
  bool is_cut() const;

  /// The best max_models of those within Delta, best first.
  std::vector<Entry*> wanted();
  /// The wanted models and the kept ones beyond Delta, in the order of a forest. A model's parent
  /// is its best subset with one term fewer, or failing that its largest subset.
  std::vector<Model> models();

 private:
  double window() const;

  double Delta_;
  int max_models_;
  std::map<std::vector<int>, Entry> entries_;
  double best_score_ = infinity;
  std::priority_queue<double> lowest_scores_;  // one more than max_models
};

}  // namespace beamstep::detail

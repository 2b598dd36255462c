// The models one step from given ones, by the scorer that the frontier search uses.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "scorers/scorer.hpp"

namespace beamstep::detail {

class Neighbours {
 public:
  struct Found {
    Model model;
    float shrunk_loss;  ///< of an unbounded model; otherwise 0
  };

  Neighbours(const Sample& sample, const Scoring& scoring, const Monitor& monitor);

  /// Scores each set of ascending terms, and each with one term more. Hands to `take` those that
  /// the constraints admit and that score at most ceiling(), in an order that no thread count
  /// changes.
  void visit(const std::vector<std::vector<int>>& sets, const std::function<double()>& ceiling,
             const std::function<void(Found)>& take);

 private:
  /// A node of the trie in which the sets share their leading terms.
  struct Prefix {
    int node;
    Span<std::vector<int>> paths;  ///< those that begin with it, the shortest first
    std::vector<std::pair<Child, Span<std::vector<int>>>> longer = {};
    std::vector<Found> found = {};
  };

  void extend(int worker, Prefix& prefix, double ceiling, const Monitor& monitor);
  void report(int worker, std::vector<int> terms, const Child& child, Prefix& prefix,
              const Monitor& monitor);

  const Sample& sample_;
  const Problem& problem_;
  Scoring scoring_;
  Monitor monitor_;
  std::unique_ptr<Scorer> scorer_;
  Penalty penalty_;
  Tree tree_;
};

}  // namespace beamstep::detail

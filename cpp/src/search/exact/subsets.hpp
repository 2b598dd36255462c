// A node of the search tree, less what a relaxation keeps about it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "search/exact/column_space.hpp"

namespace beamstep::detail::exact {

/// All the sets made of the fixed terms and at least one of the free ones.
struct Subsets {
  struct Column {
    int column;
    int term;
    bool dependent;  ///< nearly a combination of other columns, when last examined
    /// How many free terms of its dependent set a wanted subset lacks at least, as of TermRules.
    std::int8_t left_out = 0;
    int set = -1;  ///< ColumnSpace::set_of() its term
  };

  std::vector<int> fixed;  ///< in the order that they were fixed
  int rank = 0;            ///< of the fixed terms, with the starting model
  bool perfect = false;    ///< the fixed terms fit perfectly, so all subsets of one rank tie
  std::vector<Column> free;
  int free_terms = 0;
  int last_width = 0;  ///< the columns of the term being branched on, which end `free`

  /// Subsets outside these sizes are known not to be wanted.
  int least_size = 0;
  int most_size = 0;

  double share = 1;        ///< of the progress bar
  double work_before = 0;  ///< the thread's count of work when this was made or last rebuilt

  int size() const { return count_of(fixed); }
  int columns() const { return count_of(free); }
  /// How many more terms a wanted subset can take.
  int room() const { return most_size - size(); }
  bool has_wide_terms() const { return columns() > free_terms; }

  /// How many ways there are to add up to that many free terms, none included.
  double count_subsets(int most_added) const;

  /// Sorts the free columns, and fills `block` as ColumnSpace::project() does for them. A term's
  /// columns are made orthogonal, which finds those that are aliased within it and tightens its
  /// bounds. Aliased columns leave the node, and `kept` gets the others' positions in the block.
  Residual project_free(const ColumnSpace& space, const Monitor& monitor, Matrix& block,
                        std::vector<int>& kept);

  /// Takes sizes off both ends of the range while they are ruled out. Returns whether any is left.
  template <class RuledOut>
  bool trim_sizes(const RuledOut& is_ruled_out) {
    while (least_size <= most_size && is_ruled_out(most_size)) --most_size;
    while (least_size < most_size && is_ruled_out(least_size)) ++least_size;
    return least_size <= most_size;
  }

 protected:
  void forget_last_term() {
    free.resize(columns() - last_width);
    last_width = 0;
    most_size = std::min(most_size, size() + --free_terms);
  }

  /// Becomes `parent` with its last term fixed, whose columns are taken to be independent.
  void inherit(const Subsets& parent) {
    fixed = parent.fixed;
    fixed.push_back(parent.free.back().term);
    rank = parent.rank + parent.last_width;
    perfect = parent.perfect;
    free.assign(parent.free.begin(), parent.free.end() - parent.last_width);
    free_terms = parent.free_terms - 1;
    last_width = 0;
    least_size = parent.least_size;
    most_size = parent.most_size;
  }
};

/// Turns figures on a node's free columns into figures on its free terms. One thread's scratch.
class FreeTerms {
 public:
  explicit FreeTerms(const Terms& terms) : slot_of_term_(terms.count(), -1) {}

  /// Replaces a value for each free column by the sum for each free term.
  void sum_by_term(const Subsets& node, double* values);
  /// The term whose columns have the largest sum. Destroys the values.
  int largest(const Subsets& node, double* values);

  /// Prepares least_rank(). Only `independent` columns are sure to add rank.
  void count_columns(const Subsets& node, bool independent);
  /// A lower bound on the rank of the node's subsets of this size.
  int least_rank(const Subsets& node, int size) const {
    const int added = size - node.size();
    return node.rank + (added < count_of(least_columns_) ? least_columns_[added] : added);
  }

 private:
  std::vector<int> terms_;          // the term of each sum
  std::vector<int> slot_of_term_;   // its position among them, or -1 between uses
  std::vector<double> widths_;      // of the free terms
  std::vector<int> least_columns_;  // [r]: of any r free terms; empty if that is r
};

}  // namespace beamstep::detail::exact

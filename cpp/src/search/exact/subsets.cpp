#include "search/exact/subsets.hpp"

#include <numeric>
#include <utility>

namespace beamstep::detail::exact {

double Subsets::count_subsets(int most_added) const {
  double ways = 1;
  double total = 1;
  for (int taken = 0; taken < std::min(most_added, free_terms); ++taken) {
    ways *= (free_terms - taken) / (taken + 1.0);
    total += ways;
  }
  return total;
}

Residual Subsets::project_free(const ColumnSpace& space, const Monitor& monitor, Matrix& block,
                               std::vector<int>& kept) {
  std::sort(free.begin(), free.end(), [](const Column& a, const Column& b) {
    return std::pair(a.term, a.column) < std::pair(b.term, b.column);
  });
  std::vector<int> indices;
  for (const Column& column : free) indices.push_back(column.column);
  const Residual residual = space.project(fixed, indices, monitor, block);
  // A fixed term that adds no rank spoils every subset.
  if (residual.rank < space.starting_rank() + size()) most_size = -1;
  rank = residual.rank;

  const std::vector<Column> all = std::exchange(free, {});
  const int first = static_cast<int>(block.columns()) - 1 - count_of(all);
  free_terms = 0;
  for (int j = 0, term_end = 0; j < count_of(all); ++j) {
    while (term_end < count_of(all) && all[term_end].term == all[j].term) ++term_end;
    if (space.is_aliased(all[j].column, squares_of(block, first + j))) continue;
    project_out(block, first + j, first + term_end, 0, monitor);
    if (free.empty() || free.back().term != all[j].term) ++free_terms;
    free.push_back({all[j].column, all[j].term, false, 0, space.set_of(all[j].term)});
    kept.push_back(first + j);
  }
  most_size = std::min(most_size, size() + free_terms);
  return residual;
}

void FreeTerms::sum_by_term(const Subsets& node, double* values) {
  if (!node.has_wide_terms()) return;
  terms_.clear();
  for (int j = 0; j < node.columns(); ++j) {
    int& slot = slot_of_term_[node.free[j].term];
    if (slot >= 0) {
      values[slot] += values[j];
    } else {
      slot = count_of(terms_);
      terms_.push_back(node.free[j].term);
      values[slot] = values[j];
    }
  }
  for (const int term : terms_) slot_of_term_[term] = -1;
}

int FreeTerms::largest(const Subsets& node, double* values) {
  sum_by_term(node, values);
  const auto position = std::max_element(values, values + node.free_terms) - values;
  return node.has_wide_terms() ? terms_[position] : node.free[position].term;
}

void FreeTerms::count_columns(const Subsets& node, bool independent) {
  least_columns_.clear();
  if (!independent || !node.has_wide_terms()) return;
  widths_.assign(node.columns(), 1.0);
  sum_by_term(node, widths_.data());
  least_columns_.push_back(0);
  for (int j = 0; j < node.free_terms; ++j) least_columns_.push_back(static_cast<int>(widths_[j]));
  std::sort(least_columns_.begin(), least_columns_.end());
  std::partial_sum(least_columns_.begin(), least_columns_.end(), least_columns_.begin());
}

}  // namespace beamstep::detail::exact

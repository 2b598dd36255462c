#include "search/exact/subsets.hpp"

#include <numeric>

namespace beamstep::detail::exact {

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

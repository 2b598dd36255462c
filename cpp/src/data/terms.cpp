#include "data/terms.hpp"

#include <algorithm>
#include <numeric>

#include "support/checks.hpp"

namespace beamstep::detail {

Terms::Terms(const Rules& rules, int columns) : term_of_column_(rules.term_of_column) {
  if (term_of_column_.empty()) {
    term_of_column_.resize(columns);
    std::iota(term_of_column_.begin(), term_of_column_.end(), 0);
  }
  require(count_of(term_of_column_) == columns, "term_of_column has ", term_of_column_.size(),
          " entries for ", columns, " columns");
  int terms = 0;
  for (const int term : term_of_column_) {
    require(term >= 0 && term < columns, "term_of_column holds ", term, ", which is out of range");
    terms = std::max(terms, term + 1);
  }
  starts_.assign(terms + 1, 0);
  for (const int term : term_of_column_) ++starts_[term + 1];
  for (int term = 0; term < terms; ++term) {
    require(starts_[term + 1] > 0, "term_of_column gives term ", term, " no column");
    starts_[term + 1] += starts_[term];
  }
  columns_.resize(columns);
  std::vector<int> next = starts_;
  for (int column = 0; column < columns; ++column) columns_[next[term_of(column)]++] = column;

  // Not assign: GCC would export its instance for an enum from the shared library.
  roles_ = std::vector<Role>(terms, Role::candidate);
  for (const int term : rules.forced) {
    if (role_of(term, "forced") == Role::candidate) roles_[term] = Role::forced;
  }
  for (const int term : rules.excluded) {
    require(role_of(term, "excluded") != Role::forced, "term ", term,
            " is both forced and excluded");
    roles_[term] = Role::excluded;
  }
  for (int term = 0; term < terms; ++term) {
    if (roles_[term] == Role::candidate) candidates_.push_back(term);
    if (roles_[term] == Role::forced) append(forced_columns_, columns_of(term));
  }
}

Terms::Role Terms::role_of(int term, const char* argument) const {
  require(term >= 0 && term < count(), argument, " names term ", term, ", but there are ", count());
  return roles_[term];
}

std::vector<int> Terms::model_columns(Span<int> terms) const {
  std::vector<int> result;
  result.reserve(forced_columns_.size() + terms.size());
  append<int>(result, forced_columns_);
  for (const int term : terms) append(result, columns_of(term));
  return result;
}

}  // namespace beamstep::detail

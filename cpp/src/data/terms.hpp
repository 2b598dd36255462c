// The columns of each term, and which terms a search may choose among.
#pragma once

#include <cstdint>
#include <vector>

#include "beamstep/data.hpp"
#include "support/span.hpp"

namespace beamstep::detail {

class Terms {
 public:
  enum class Role : std::uint8_t { candidate, forced, excluded };

  Terms(const Rules& rules, int columns);

  int count() const { return count_of(starts_) - 1; }
  int column_count() const { return count_of(columns_); }
  /// Refuses a number that is no term's, in the name of the argument that gave it.
  Role role_of(int term, const char* argument) const;
  Span<int> columns_of(int term) const {
    return {columns_.data() + starts_[term], starts_[term + 1] - starts_[term]};
  }
  int term_of(int column) const { return term_of_column_[column]; }
  /// The terms that are neither forced nor excluded, ascending.
  const std::vector<int>& candidates() const { return candidates_; }
  const std::vector<int>& forced_columns() const { return forced_columns_; }
  /// The forced columns, then those of `terms`.
  std::vector<int> model_columns(Span<int> terms) const;

 private:
  std::vector<int> term_of_column_;
  std::vector<int> starts_;
  std::vector<int> columns_;
  std::vector<Role> roles_;
  std::vector<int> candidates_;
  std::vector<int> forced_columns_;
};

}  // namespace beamstep::detail

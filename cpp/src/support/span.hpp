#pragma once

#include <algorithm>
#include <vector>

#include "beamstep/data.hpp"

namespace beamstep::detail {

/// The signed size of a container.
template <class Container>
int count_of(const Container& container) {
  return static_cast<int>(container.size());
}

/// A read-only run of values that someone else owns.
template <class Value>
class Span {
 public:
  Span() = default;
  Span(const Value* first, Index count) : first_(first), count_(static_cast<int>(count)) {}
  Span(const std::vector<Value>& all) : Span(all.data(), count_of(all)) {}

  const Value* begin() const { return first_; }
  const Value* end() const { return first_ + count_; }
  int size() const { return count_; }
  bool empty() const { return count_ == 0; }
  const Value& operator[](Index position) const { return first_[position]; }
  /// Up to `count` values from `start`.
  Span part(Index start, Index count) const {
    return {first_ + start, count < count_ - start ? count : count_ - start};
  }

 private:
  const Value* first_ = nullptr;
  int count_ = 0;
};

inline bool holds(Span<int> ascending, int value) {
  return std::binary_search(ascending.begin(), ascending.end(), value);
}

/// The ascending terms, and one more in its place.
inline std::vector<int> with_term(Span<int> held, int term) {
  std::vector<int> terms(held.begin(), held.end());
  terms.insert(std::upper_bound(terms.begin(), terms.end(), term), term);
  return terms;
}

template <class Value>
void append(std::vector<Value>& to, Span<Value> more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace beamstep::detail

#pragma once

#include <limits>
#include <sstream>
#include <stdexcept>

namespace beamstep::detail {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Throws std::invalid_argument, with the parts joined as its message.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, Parts... parts) {
  if (!condition) refuse(parts...);
}

/// The starting model cannot be fitted to these rows. It fails a draw, and is bad input elsewhere.
class StartFailure : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace beamstep::detail

// How a call runs. Nothing here changes its answer.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>

#include "beamstep/export.h"

namespace beamstep {

struct Control {
  /// Threads live for the length of the call. 0: one for each core.
  int threads = 1;
  /// Called on the calling thread about every 50 ms, with the fraction done. Return false to
  /// make the call throw Cancelled. An exception that it throws reaches the caller.
  std::function<bool(double)> progress;
  /// A call whose working memory would pass this many bytes throws std::invalid_argument.
  std::size_t memory_limit = std::size_t{4} << 30U;
};

class BEAMSTEP_EXCEPTION Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled by the progress callback") {}
};

}  // namespace beamstep

#include "linear/matrix.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace beamstep::detail {

// Aligned by hand: glibc seldom reuses aligned blocks, so memory would grow with each draw.
// Touching fresh memory in small pages costs more than copying into it, so a block that would fill
// half of a huge page asks for one, as NumPy's large blocks do.
void Matrix::allocate(Index values) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t needed = static_cast<std::size_t>(values) * sizeof(double);
  const std::size_t huge_bytes = (needed + huge_page / 2) / huge_page * huge_page;
  const std::size_t alignment = huge_bytes > 0 ? huge_page : line * sizeof(double);
  const std::size_t bytes = std::max(needed, huge_bytes);
  std::size_t space = bytes + alignment;
  storage_.reset();
  capacity_ = 0;
  storage_.reset(new char[space]);
  void* start = storage_.get();
  values_ = static_cast<double*>(std::align(alignment, bytes, start, space));
  capacity_ = values;
#ifdef MADV_HUGEPAGE
  if (huge_bytes > 0) madvise(values_, huge_bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace beamstep::detail

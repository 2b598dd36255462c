#include "linear/matrix.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace beamstep::detail {
namespace {

// Touching fresh memory in small pages costs more than copying into it, so large blocks ask for
// huge pages, as NumPy's do.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (std::align(huge_page, huge_page, start, bytes)) {
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

// Aligned by hand: glibc seldom reuses aligned blocks, so memory would grow with each draw.
void Matrix::allocate(Index values) {
  constexpr std::size_t alignment = line * sizeof(double);
  const std::size_t bytes = static_cast<std::size_t>(values) * sizeof(double);
  std::size_t space = bytes + alignment;
  storage_.reset();
  capacity_ = 0;
  storage_.reset(new char[space]);
  void* start = storage_.get();
  values_ = static_cast<double*>(std::align(alignment, bytes, start, space));
  capacity_ = values;
  prefer_huge_pages(values_, bytes);
}

}  // namespace beamstep::detail

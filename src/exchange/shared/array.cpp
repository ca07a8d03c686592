#include "stridepack/shared_array.hpp"

#include "exchange/connect.hpp"
#include "exchange/shared/segment.hpp"

namespace stridepack::detail {

using exchange::SharedSegment;

constexpr std::align_val_t shared_alignment{cache_line_bytes};

void* allocate_shared(std::size_t bytes) {
  // A shorter array holds no piece that would be read in place.
  if (bytes >= exchange::min_lone_bytes && bytes <= PTRDIFF_MAX &&
      exchange::max_shared_bytes() != 0) {
    if (auto segment = SharedSegment::create(std::int64_t(bytes))) return segment.release();
  }
  return operator new(bytes, shared_alignment);
}

void free_shared(void* array) noexcept {
  if (SharedSegment::find(reinterpret_cast<std::uintptr_t>(array), 1)) {
    SharedSegment::detach(static_cast<std::byte*>(array));
  } else {
    operator delete(array, shared_alignment);
  }
}

}  // namespace stridepack::detail

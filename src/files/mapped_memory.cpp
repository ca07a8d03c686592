#include "files/mapped_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/cache.hpp"

namespace stridepack::detail {
namespace {

constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

struct Pages {
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() {
    if (!bytes.empty()) munmap(bytes.data(), bytes.size());
  }

  /// Takes what mmap or mremap returned, unless that is a failure.
  bool take(void* address, std::int64_t size) {
    if (address != MAP_FAILED) bytes = std::span(static_cast<std::byte*>(address), size);
    return address != MAP_FAILED;
  }

  std::span<std::byte> bytes;
};

View view_of_pages(const std::shared_ptr<Pages>& pages, std::int64_t size_bytes) {
  return {pages->bytes, Layout(Dtype::uint8, {size_bytes}), {}, pages};
}

}  // namespace

View map_privately(const File& file, std::int64_t size_bytes) {
  const auto pages = std::make_shared<Pages>();
  // With swap reserved for every page, a file larger than memory would be refused.
  void* const address = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0);
  if (!pages->take(address, size_bytes)) file.fail_to("map");
  return view_of_pages(pages, size_bytes);
}

View fill_growing(std::int64_t most_bytes,
                  const std::function<std::size_t(std::span<std::byte>)>& fill) {
  if (most_bytes <= huge_page_bytes) {
    const View memory = View::allocate(Dtype::uint8, {most_bytes});
    return memory.slice(0, {0, fill(std::span(memory.origin(), most_bytes))});
  }
  const auto pages = std::make_shared<Pages>();
  std::int64_t filled = 0;
  while (filled < most_bytes && filled == std::ssize(pages->bytes)) {
    const std::int64_t size = std::clamp(2 * filled, huge_page_bytes, most_bytes);
    void* const address = filled == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                      : mremap(pages->bytes.data(), filled, size, MREMAP_MAYMOVE);
    if (!pages->take(address, size)) throw std::bad_alloc();
    madvise(address, size, MADV_HUGEPAGE);
    filled += static_cast<std::int64_t>(fill(pages->bytes.subspan(filled)));
  }
  return view_of_pages(pages, filled);
}

void prefer_huge_pages(std::span<std::byte> memory) {
  const std::int64_t skipped = bytes_to_boundary(memory.data(), huge_page_bytes);
  const std::int64_t count = (std::ssize(memory) - skipped) / huge_page_bytes;
  if (count > 0) madvise(memory.data() + skipped, count * huge_page_bytes, MADV_HUGEPAGE);
}

}  // namespace stridepack::detail

#include "files/mapped_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/cache.hpp"

namespace stridepack::detail {
namespace {

constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

View view_of_pages(const std::shared_ptr<Mapping>& pages, std::int64_t size_bytes) {
  return {pages->bytes(), Layout(Dtype::uint8, {size_bytes}), {}, pages};
}

}  // namespace

Mapping::Mapping(const File& file, std::int64_t size_bytes, Access access) {
  if (size_bytes == 0) return;
  // With swap reserved for every page, a copy of a file larger than memory would be refused.
  void* const address = mmap(
      nullptr, size_bytes, access == Access::read ? PROT_READ : PROT_READ | PROT_WRITE,
      access == Access::update ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0);
  if (address == MAP_FAILED) file.fail_to("map");
  bytes_ = std::span(static_cast<std::byte*>(address), size_bytes);
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void Mapping::grow(std::int64_t size_bytes) {
  void* const address =
      bytes_.empty()
          ? mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
          : mremap(bytes_.data(), bytes_.size(), size_bytes, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) throw std::bad_alloc();
  bytes_ = std::span(static_cast<std::byte*>(address), size_bytes);
  madvise(address, size_bytes, MADV_HUGEPAGE);
}

void Mapping::release_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

View map_privately(const File& file, std::int64_t size_bytes) {
  return view_of_pages(std::make_shared<Mapping>(file, size_bytes, Mapping::Access::copy),
                       size_bytes);
}

View fill_growing(std::int64_t most_bytes,
                  const std::function<std::size_t(std::span<std::byte>)>& fill) {
  if (most_bytes <= huge_page_bytes) {
    const View memory = View::allocate(Dtype::uint8, {most_bytes});
    return memory.slice(0, {0, fill(std::span(memory.origin(), most_bytes))});
  }
  const auto pages = std::make_shared<Mapping>();
  std::int64_t filled = 0;
  while (filled < most_bytes && filled == std::ssize(pages->bytes())) {
    pages->grow(std::clamp(2 * filled, huge_page_bytes, most_bytes));
    filled += static_cast<std::int64_t>(fill(pages->bytes().subspan(filled)));
  }
  return view_of_pages(pages, filled);
}

void prefer_huge_pages(std::span<std::byte> memory) {
  const std::int64_t skipped = bytes_to_boundary(memory.data(), huge_page_bytes);
  const std::int64_t count = (std::ssize(memory) - skipped) / huge_page_bytes;
  if (count > 0) madvise(memory.data() + skipped, count * huge_page_bytes, MADV_HUGEPAGE);
}

}  // namespace stridepack::detail

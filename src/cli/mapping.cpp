#include "mapping.hpp"

#include <sys/mman.h>

namespace stridepack::cli {

Mapping::Mapping(const File& file, Access access) {
  const auto size = static_cast<std::size_t>(file.size());
  if (size == 0) return;
  const bool update = access == Access::update;
  void* const address = mmap(nullptr, size, update ? PROT_READ | PROT_WRITE : PROT_READ,
                             update ? MAP_SHARED : MAP_PRIVATE, file.descriptor(), 0);
  if (address == MAP_FAILED) file.fail_to("map");
  bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void Mapping::release_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

}  // namespace stridepack::cli

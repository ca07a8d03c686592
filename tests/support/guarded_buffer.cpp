#include "support/guarded_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "support/system_call.hpp"

namespace stridepack::support {

GuardedBuffer::GuardedBuffer(std::int64_t capacity_bytes) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t usable = (capacity_bytes + page - 1) / page * page;
  void* const start = mmap(nullptr, usable + 2 * page, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require_call(start != MAP_FAILED, "mmap");
  mapping_ = {static_cast<std::byte*>(start), usable + 2 * page};
  usable_ = mapping_.subspan(page, usable);
  // qemu-user refuses an empty range.
  if (usable == 0) return;
  require_call(mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE) == 0, "mprotect");
}

GuardedBuffer::~GuardedBuffer() { munmap(mapping_.data(), mapping_.size()); }

std::span<std::byte> GuardedBuffer::bytes(std::int64_t size, Flush flush) const {
  if (size > std::ssize(usable_)) throw std::length_error("the guarded buffer is too small");
  return flush == Flush::start ? usable_.first(size) : usable_.last(size);
}

}  // namespace stridepack::support

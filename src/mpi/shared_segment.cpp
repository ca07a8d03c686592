#include "mpi/shared_segment.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace stridepack::mpi {
namespace {

/// The cookie has the first cache line.
constexpr std::size_t data_offset_bytes = 64;

std::byte* map(int segment, int flags) {
  void* const start = shmat(segment, nullptr, flags);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte*>(start);
}

}  // namespace

SharedSegment SharedSegment::create(std::int64_t bytes) {
  SegmentName name;
  if (getentropy(&name.cookie, sizeof name.cookie) != 0) return {};
  name.segment = shmget(IPC_PRIVATE, data_offset_bytes + bytes, S_IRUSR | S_IWUSR);
  if (!name.valid()) return {};
  SharedSegment shared;
  shared.start_.reset(map(name.segment, 0));
  // The segment now ends with its last user. Linux still lets others attach it.
  shmctl(name.segment, IPC_RMID, nullptr);
  if (!shared.start_) return {};
  std::memcpy(shared.start_.get(), &name.cookie, sizeof name.cookie);
  shared.name_ = name;
  return shared;
}

SharedSegment SharedSegment::attach(SegmentName name, std::int64_t bytes) {
  shmid_ds facts{};
  if (!name.valid() || shmctl(name.segment, IPC_STAT, &facts) != 0 ||
      facts.shm_segsz != data_offset_bytes + bytes) {
    return {};
  }
  SharedSegment shared;
  shared.start_.reset(map(name.segment, SHM_RDONLY));
  if (!shared.start_ || std::memcmp(shared.start_.get(), &name.cookie, sizeof name.cookie) != 0) {
    return {};
  }
  shared.name_ = name;
  return shared;
}

std::byte* SharedSegment::data() const { return start_.get() + data_offset_bytes; }

void SharedSegment::Detach::operator()(std::byte* start) const noexcept { shmdt(start); }

}  // namespace stridepack::mpi

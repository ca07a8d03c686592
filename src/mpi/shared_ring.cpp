#include "mpi/shared_ring.hpp"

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

SharedRing SharedRing::create(std::int64_t bytes) {
  RingName name;
  if (getentropy(&name.cookie, sizeof name.cookie) != 0) return {};
  name.segment = shmget(IPC_PRIVATE, data_offset_bytes + bytes, S_IRUSR | S_IWUSR);
  if (!name.valid()) return {};
  SharedRing ring;
  ring.start_.reset(map(name.segment, 0));
  // The segment now ends with its last user. Linux still lets others attach it.
  shmctl(name.segment, IPC_RMID, nullptr);
  if (!ring.start_) return {};
  std::memcpy(ring.start_.get(), &name.cookie, sizeof name.cookie);
  ring.name_ = name;
  return ring;
}

SharedRing SharedRing::attach(RingName name, std::int64_t bytes) {
  shmid_ds facts{};
  if (!name.valid() || shmctl(name.segment, IPC_STAT, &facts) != 0 ||
      facts.shm_segsz != data_offset_bytes + bytes) {
    return {};
  }
  SharedRing ring;
  ring.start_.reset(map(name.segment, SHM_RDONLY));
  if (!ring.start_ || std::memcmp(ring.start_.get(), &name.cookie, sizeof name.cookie) != 0) {
    return {};
  }
  ring.name_ = name;
  return ring;
}

std::byte* SharedRing::data() const { return start_.get() + data_offset_bytes; }

void SharedRing::Detach::operator()(std::byte* start) const noexcept { shmdt(start); }

}  // namespace stridepack::mpi

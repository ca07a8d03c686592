#include "exchange/shared/segment.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/settings.hpp"

namespace stridepack::exchange {
namespace {

/// The cookie has the first two cache lines.
constexpr std::int64_t cookie_room_bytes = 128;

/// The segments that this process created and still uses, by the addresses of their data. It is
/// never destroyed, since static objects may hold segments.
struct OwnSegments {
  struct Entry {
    SegmentName name;
    int users = 1;
  };

  static OwnSegments& instance() {
    static auto* const segments = new OwnSegments;
    return *segments;
  }

  std::mutex mutex;
  std::map<std::byte*, Entry> entries;
};

std::byte* map_segment(std::int64_t id) {
  void* const start = shmat(static_cast<int>(id), nullptr, 0);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte*>(start) + cookie_room_bytes;
}

/// The machine has a few thousand ids for all programs, so half are left to the others.
bool has_spare_ids() {
  shminfo limits{};
  shm_info use{};
  return shmctl(0, IPC_INFO, reinterpret_cast<shmid_ds*>(&limits)) >= 0 &&
         shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&use)) >= 0 &&
         std::cmp_less(use.used_ids, limits.shmmni / 2);
}

}  // namespace

std::int64_t max_shared_bytes() {
  return detail::bytes_setting("STRIDEPACK_MAX_SHARED_BYTES", std::int64_t{1} << 30, INT64_MAX);
}

SharedSegment SharedSegment::create(std::int64_t bytes) {
  OwnSegments& own = OwnSegments::instance();
  SharedSegment segment;
  SegmentName& name = segment.name_;
  name.bytes = bytes;
  if (!has_spare_ids() || getentropy(&name.cookie, sizeof name.cookie) != 0) return {};
  const int id =
      shmget(IPC_PRIVATE, static_cast<std::size_t>(bytes) + cookie_room_bytes, S_IRUSR | S_IWUSR);
  if (id < 0) return {};
  name.id = id;
  segment.data_.reset(map_segment(id));
  // The segment now ends with its last user. Linux still lets others attach it.
  shmctl(id, IPC_RMID, nullptr);
  if (!segment) return {};
  // ThreadSanitizer sees no mapping, so the lock also shows it that the address is free again.
  const std::scoped_lock lock(own.mutex);
  std::memcpy(segment.data() - cookie_room_bytes, &name.cookie, sizeof name.cookie);
  own.entries.try_emplace(segment.data(), OwnSegments::Entry{name});
  return segment;
}

SharedSegment SharedSegment::attach(const SegmentName& name) {
  if (name.id < 0) return {};
  SharedSegment segment;
  segment.name_ = name;
  {
    OwnSegments& own = OwnSegments::instance();
    const std::scoped_lock lock(own.mutex);
    for (auto& [data, entry] : own.entries) {
      if (entry.name != name) continue;
      ++entry.users;
      segment.data_.reset(data);
      return segment;
    }
  }
  shmid_ds facts{};
  if (shmctl(static_cast<int>(name.id), IPC_STAT, &facts) != 0 ||
      facts.shm_segsz != static_cast<std::size_t>(name.bytes) + cookie_room_bytes) {
    return {};
  }
  segment.data_.reset(map_segment(name.id));
  if (!segment ||
      std::memcmp(segment.data() - cookie_room_bytes, &name.cookie, sizeof name.cookie) != 0) {
    return {};
  }
  return segment;
}

std::optional<SharedSegment::Place> SharedSegment::find(std::uintptr_t address,
                                                        std::int64_t bytes) {
  OwnSegments& own = OwnSegments::instance();
  const std::scoped_lock lock(own.mutex);
  const auto after = own.entries.upper_bound(reinterpret_cast<std::byte*>(address));
  if (after == own.entries.begin()) return std::nullopt;
  const auto& [data, entry] = *std::prev(after);
  const auto offset = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(data));
  if (offset > entry.name.bytes - bytes) return std::nullopt;
  return Place{entry.name, offset};
}

void SharedSegment::detach(std::byte* data) noexcept {
  OwnSegments& own = OwnSegments::instance();
  const std::scoped_lock lock(own.mutex);
  if (const auto entry = own.entries.find(data); entry != own.entries.end()) {
    if (--entry->second.users > 0) return;
    own.entries.erase(entry);
  }
  shmdt(data - cookie_room_bytes);
}

}  // namespace stridepack::exchange

// A workload with its buffers, and the contestants that need nothing but MPI.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <string>
#include <vector>

#include "race.hpp"
#include "workloads/workload.hpp"

namespace stridepack::benchmarks {

/// Starts every buffer where malloc starts a large one: 16 bytes into a page. Speed depends on that
/// offset, which would otherwise depend on the races that ran before.
template <class T>
struct PageAllocator {
  using value_type = T;
  static constexpr std::align_val_t page{4096};
  static constexpr std::size_t skipped = 16 / sizeof(T);

  static T* allocate(std::size_t count) {
    return static_cast<T*>(operator new((skipped + count) * sizeof(T), page)) + skipped;
  }
  static void deallocate(T* start, std::size_t /*count*/) {
    operator delete(start - skipped, page);
  }
  bool operator==(const PageAllocator&) const = default;
};

using Buffer = std::vector<std::byte, PageAllocator<std::byte>>;

/// Random bytes, which differ from those of every earlier call.
void scramble(Buffer& buffer);

enum class Direction : std::uint8_t { pack, unpack };

/// Every contestant moves between the same two buffers. It must not outlive the message.
class Message {
 public:
  Message(const Workload& of, Direction way);

  /// The contestant that does whichever job is in this message's direction.
  Contestant either(const std::string& name, const auto& pack, const auto& unpack) const {
    return direction == Direction::pack ? Contestant(name, pack) : Contestant(name, unpack);
  }

  Contestant by_hand();
  Contestant by_mpi();
  /// A copy of as many bytes, between the start of the memory and the stream.
  Contestant by_memcpy();

  /// Returns `contestant` if it leaves the bytes that the hand loop leaves, gaps included.
  /// Otherwise throws.
  Contestant checked(Contestant contestant);

  const Workload& workload;
  const Direction direction;
  MPI_Datatype type;  ///< Committed.
  Buffer memory;
  Buffer packed;

 private:
  Types types_;
};

using MessageRace = std::function<void(Race&, Message&)>;

/// Adds the race "`prefix`/workload/direction", which notes `bytes` and `transpose`.
void add_message_race(const std::string& prefix, const Workload& workload, Direction direction,
                      const MessageRace& body);

/// Adds "`group`/set/workload/direction" for each workload of both sets.
void add_workload_races(const std::string& group, const MessageRace& body,
                        const std::vector<Direction>& directions = {Direction::pack,
                                                                    Direction::unpack});

}  // namespace stridepack::benchmarks

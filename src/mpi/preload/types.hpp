// The program's datatypes, and when to compile them.
//
// A handle is noted only once the host has moved data with it, which proves it valid and
// committed however it was made. It is compiled once the host has spent enough time on it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "kernels/direction.hpp"
#include "mpi/host.hpp"
#include "mpi/preload/handle_table.hpp"
#include "mpi/preload/report.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi::preload {

using stridepack::detail::Direction;
enum class Use : std::uint8_t { packing, transfer };

enum class Role : std::uint8_t {
  send,
  receive,
  collective_send,
  /// It has no status. So its stage starts with what the memory holds, and unpacking all of that is
  /// right however much arrives.
  collective_receive,
};

/// A type that has been imported, or that failed to be. It lives as long as the host's type does.
struct KnownType {
  /// The counts above `max_count` are left to the host, for `reason`.
  struct Limit {
    std::atomic<std::int64_t> max_count;
    std::atomic<Outcome> reason;
  };

  [[nodiscard]] Limit& limit(Direction direction) { return limits[static_cast<int>(direction)]; }
  [[nodiscard]] std::atomic<bool>& accepts_bottom(Use use) {
    return host_accepts_bottom[static_cast<int>(use)];
  }
  [[nodiscard]] std::atomic<std::int64_t>& declined_count(Role role) {
    return declined_counts[static_cast<int>(role)];
  }

  /// Call while handling what a move of `count` items threw, so that no later one throws it again.
  Outcome note_failure(Direction direction, std::int64_t count) noexcept;

  std::int64_t size = 0;
  /// Then items are one run of bytes. Hosts copy those so directly that a program would lose.
  bool is_predefined = false;
  std::array<Limit, 2> limits{};
  /// Hosts differ in the types and calls in which they accept `MPI_BOTTOM`.
  std::array<std::atomic<bool>, 2> host_accepts_bottom{};
  /// The last count for which staging would not have paid.
  std::array<std::atomic<std::int64_t>, 4> declined_counts{};
  Datatype type;
};

/// A type that is packed and unpacked once is never compiled, however large.
inline constexpr std::int64_t min_uses = 2;

inline constinit HandleTable<MPI_Datatype, KnownType> known_types;

/// Call once MPI is initialized. False if the host refuses.
bool start_types() noexcept;
void stop_types() noexcept;

/// Imports a handle that is not among `known_types`, if that is due. Otherwise returns null.
KnownType* import_if_due(MPI_Datatype handle) noexcept;

/// Call when the host has moved `bytes` with a handle that is not among `known_types`.
/// Returns the uses so far.
std::int64_t note_host_use(MPI_Datatype handle, std::int64_t bytes) noexcept;

}  // namespace stridepack::mpi::preload

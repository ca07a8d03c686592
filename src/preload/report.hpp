// What STRIDEPACK_REPORT prints: the costliest layouts, each with its kernel or with the reason why
// it was left to the host.
#pragma once

#include <atomic>
#include <cstdint>

#include "kernels/direction.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi::preload {

enum class Outcome : std::uint8_t {
  served,
  new_type,
  host_is_as_fast,
  unusual_call,
  host_lists_blocks,
  host_converts,
  host_differs,
  wide_reals,
  off_grid_complex,
  pairs,
  split_element,
  past_limit,
  overlap,
  device_memory,
  out_of_memory,
};

/// Set by `start_report`, before other threads may call MPI.
inline constinit bool reporting = false;
inline constinit std::atomic<bool> saw_contiguous = false;

/// Reads the environment.
void start_report() noexcept;

inline void record_contiguous() noexcept {
  if (reporting) [[unlikely]] {
    saw_contiguous.store(true, std::memory_order_relaxed);
  }
}

struct ReportLine;

struct Moved {
  Outcome outcome;
  detail::Direction direction;
  std::int64_t count;  ///< The items of the whole message.
  std::int64_t position;
  std::int64_t bytes;
};

/// `type` is null if it could not be read. `line` is the type's place to remember its layout, which
/// all types of that layout share.
void add_to_report(const Datatype* type, std::atomic<ReportLine*>& line,
                   const Moved& moved) noexcept;

/// If a report was asked for. It takes one write, so that the ranks' lines do not mix.
void print_report(int rank) noexcept;

}  // namespace stridepack::mpi::preload

// What STRIDEPACK_REPORT prints: the calls that were served, and why the others were not.
#pragma once

#include <cstdint>

namespace stridepack::mpi::preload {

/// A call that both sends and receives has one for each. The collective ones count their messages.
enum class Call : std::uint8_t {
  pack,
  unpack,
  send,
  bsend,
  rsend,
  ssend,
  isend,
  ibsend,
  irsend,
  issend,
  recv,
  irecv,
  sendrecv_out,
  sendrecv_in,
  alltoallw_out,
  alltoallw_in,
  neighbor_out,
  neighbor_in,
};

enum class Outcome : std::uint8_t {
  served,
  inactive,
  erroneous,
  no_data,
  new_type,
  new_communicator,
  new_bottom,
  host_differs,
  wide_reals,
  off_grid_complex,
  past_limit,
  overlap,
  device_memory,
  host_is_faster,
  too_long,
  staging_full,
  unsupported_host,
  inexact_receive,
  frees_receives,
  bottom_in_collective,
  out_of_memory,
};

/// Set by `start_report`, before other threads may call MPI.
inline constinit bool reporting = false;

/// Reads the environment.
void start_report() noexcept;

void add_to_report(Call call, Outcome outcome, std::int64_t bytes) noexcept;

inline void record(Call call, Outcome outcome, std::int64_t bytes) noexcept {
  if (reporting) [[unlikely]] {
    add_to_report(call, outcome, bytes);
  }
}

/// Prints to standard error in one write, so that the ranks' lines do not mix.
void print_report(int rank) noexcept;

}  // namespace stridepack::mpi::preload

// What differs between hosts. A module is linked with either open_mpi/ or mpich/.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "mpi/host.hpp"
#include "mpi/types/import.hpp"

namespace stridepack::mpi::preload {

/// Before the host is initialized. Throws, with nothing hooked, unless its version is one that has
/// been tested.
void open_seam(std::string_view host_version);
/// After that. Throws unless the host behaves as the seam expects.
void test_seam();
/// Before the host is finalized.
void close_seam() noexcept;

/// Why no layout was seen, if none was.
const char* why_unseen(bool saw_contiguous) noexcept;

/// What can be told of a valid, committed type without reading all of it.
struct Survey {
  std::int64_t size = 0;
  // Low estimates of what stridepack would save.
  std::int64_t saving_ns_per_call = 0;
  double saving_ns_per_byte = 0;
  /// At least how much work reading it takes, as `import_within` counts.
  std::int64_t work = 0;
};

Survey survey(MPI_Datatype handle);

/// The layout by which the host moves the type. Nothing if reading it takes more than `max_work`.
std::optional<Imported> read_type(MPI_Datatype handle, std::int64_t max_work);

/// Call when the host has packed or unpacked with a type that is not known.
void note_packed_type(MPI_Datatype handle) noexcept;

/// Set while the host runs an `MPI_Pack` or `MPI_Unpack` that has been judged already.
inline constinit thread_local bool judged_already = false;

}  // namespace stridepack::mpi::preload

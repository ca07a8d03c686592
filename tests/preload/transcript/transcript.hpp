// A plain MPI program that writes down all that it can observe. compare.sh checks that the preload
// library changes none of it.
#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stridepack::transcript {

/// `world` counts its errors and returns them. Outside `collectives`, its ranks come in pairs.
extern MPI_Comm world;
extern int rank;
extern int ranks;
extern int peer;
extern bool first;
extern bool threaded;
/// Whether MPICH unpacks in UCX's callbacks.
extern bool ucx_receives;
/// Such as 41 for 4.1. The host that was loaded may be newer than the headers.
extern int host_release;
/// On a request that has failed, Open MPI 4.1 hangs in `MPI_Waitall` if it allows threads, and
/// Open MPI 5 drops the error if it is given no statuses.
extern bool waitall_may_fail;
/// What the error handler of `world` does besides counting.
extern std::function<void(int code)> on_error;

#ifdef OPEN_MPI
inline constexpr bool open_mpi = true;
#else
inline constexpr bool open_mpi = false;
#endif

/// In ints: two that take one fragment, and one that takes many.
inline constexpr std::array lengths = {160, 400, 30000};

bool is_set_to(const char* variable, std::string_view value);

void note(const std::string& line);

/// What the report must say of an area's types, besides their warm-up.
enum class Expect : char {
  served = 's',
  sent = 'p',        ///< Served, even if MPICH unpacks for itself.
  taken_over = 't',  ///< Served, but from the start of no message.
  listed = 'l',      ///< Left to a host that lists the blocks itself.
  guarded = 'g',     ///< Left as GPU memory.
  nothing = 'n',
};

/// Starts a part of the transcript. Nothing is expected of what MPICH moves without UCX's
/// callbacks.
void area(const std::string& name, Expect under_open_mpi = Expect::served,
          Expect under_mpich = Expect::served);

/// Commits a copy whose lower bound, which moves no data, names the area in the report.
MPI_Datatype marked(MPI_Datatype type);
/// Has the extent name this area instead. Hosts misuse the lower bound in windows and files.
void mark_by_extent();

/// Uses the type in `MPI_Pack` so that the preload library compiles it.
void warm_up(MPI_Datatype type, int calls = 4);

/// Every third int, marked, with nothing left to warm up.
MPI_Datatype column(int length);
/// The same, but for the caller to warm up and free.
MPI_Datatype new_column(int length, int stride = 3);

/// Ints that differ from those of any other rank or seed.
struct Field {
  Field(int length, int seed) : Field(length, seed, column(length)) {}
  Field(int length, int seed, MPI_Datatype its_type);

  int* data() { return cells.data(); }
  [[nodiscard]] std::string hash() const;

  MPI_Datatype type;
  std::vector<int> cells;
};

std::string hash_of(const void* memory, std::size_t bytes);

/// The class of `result`, and the calls of the error handler since this was last asked.
std::string verdict(int result);
/// All that a status says. `MPI_ERROR` is set only by some calls.
std::string describe(const MPI_Status& status, MPI_Datatype type, int error = MPI_SUCCESS);

void receive_and_note(const char* name, Field& in, int source, int tag);

/// Returns once this rank has seen all that its peer has sent on `world` in one fragment.
void catch_up();

void point_to_point();
void completions();
void threads();
void all_to_all_w();
void collectives();
void local_copies();
void windows();
void files(const std::string& path);
void layouts();
/// Comes late, since a runtime is never forgotten.
void gpu_memory();
/// Comes last, since it leaves a message for `MPI_Finalize`.
void freed_requests();
void after_finalize();

}  // namespace stridepack::transcript

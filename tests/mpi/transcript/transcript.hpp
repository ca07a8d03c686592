// A plain MPI program that writes down all that it can observe. compare.sh checks that the preload
// library changes none of it.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace stridepack::transcript {

/// Ranks come in pairs. `world` counts its errors and returns them.
extern MPI_Comm world;
extern int rank;
extern int ranks;
extern int peer;
extern bool first;
/// On a request that has failed, Open MPI 4.1 hangs in `MPI_Waitall` if it allows threads, and
/// Open MPI 5 drops the error if it is given no statuses.
extern bool waitall_may_fail;
/// Makes the error handler of `world` throw an int.
extern bool throw_on_error;

#ifdef OPEN_MPI
inline constexpr bool open_mpi = true;
#else
inline constexpr bool open_mpi = false;
#endif

/// In ints: two that take one fragment, of which half the first needs no gap in its stage, and one
/// that takes many.
inline constexpr std::array lengths = {160, 400, 30000};

void note(const std::string& line);

/// Uses the handles in `MPI_Pack` until the preload library knows them.
void warm_up(MPI_Datatype type, MPI_Comm comm = world);

/// Every third int, with nothing left to warm up.
MPI_Datatype column(int length);

/// Ints that differ from those of any other rank or seed.
struct Field {
  Field(int length, int seed);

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
void collectives();
void threads();
void random_types();
void gpu_memory();
/// Comes last, since the preload library then stages no more nonblocking receives.
void freed_requests();
void after_finalize();

}  // namespace stridepack::transcript

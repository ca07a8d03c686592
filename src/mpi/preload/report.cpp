#include "mpi/preload/report.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace stridepack::mpi::preload {
namespace {

/// In the order of `Call`.
constexpr std::array call_names = {
    "MPI_Pack",
    "MPI_Unpack",
    "MPI_Send",
    "MPI_Bsend",
    "MPI_Rsend",
    "MPI_Ssend",
    "MPI_Isend",
    "MPI_Ibsend",
    "MPI_Irsend",
    "MPI_Issend",
    "MPI_Recv",
    "MPI_Irecv",
    "MPI_Sendrecv, sending",
    "MPI_Sendrecv, receiving",
    "MPI_Alltoallw, sending",
    "MPI_Alltoallw, receiving",
    "MPI_Neighbor_alltoallw, sending",
    "MPI_Neighbor_alltoallw, receiving",
};
static_assert(call_names.size() == static_cast<std::size_t>(Call::neighbor_in) + 1);

/// In the order of `Outcome`.
constexpr std::array outcome_texts = {
    "served",
    "left to MPI: MPI is starting or ending, or stridepack is off",
    "left to MPI: the call is erroneous",
    "left to MPI: there is no data",
    "left to MPI: the type has not been used enough to repay compiling it",
    "left to MPI: first use of the communicator",
    "left to MPI: first use of the type with MPI_BOTTOM",
    "left to MPI: MPI reads the type otherwise than the standard",
    "left to MPI: the type holds reals of more than 8 bytes",
    "left to MPI: the type holds complex numbers off the grid of their size",
    "left to MPI: the type is past a limit",
    "left to MPI: the destination overlaps itself",
    "left to MPI: a buffer may be GPU memory",
    "left to MPI: the blocks are too long or too few for packing first to be faster",
    "left to MPI: the message is longer than STRIDEPACK_MAX_STAGED_BYTES",
    "left to MPI: all of STRIDEPACK_TOTAL_STAGED_BYTES is in use",
    "left to MPI: messages are not staged under this version of MPICH",
    "left to MPI: a staged receive could end otherwise under this MPI library",
    "left to MPI: the program frees receives that it has not completed",
    "left to MPI: the collective call uses MPI_BOTTOM",
    "left to MPI: out of memory",
};
static_assert(outcome_texts.size() == static_cast<std::size_t>(Outcome::out_of_memory) + 1);

struct Tally {
  std::atomic<std::int64_t> calls;
  std::atomic<std::int64_t> bytes;
};

constinit std::array<std::array<Tally, outcome_texts.size()>, call_names.size()> tallies{};

}  // namespace

void start_report() noexcept {
  const char* value = std::getenv("STRIDEPACK_REPORT");
  reporting = value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

void add_to_report(Call call, Outcome outcome, std::int64_t bytes) noexcept {
  Tally& tally = tallies[static_cast<std::size_t>(call)][static_cast<std::size_t>(outcome)];
  tally.calls.fetch_add(1, std::memory_order_relaxed);
  tally.bytes.fetch_add(bytes, std::memory_order_relaxed);
}

void print_report(int rank) noexcept {
  std::string text;
  for (std::size_t call = 0; call < call_names.size(); ++call) {
    for (std::size_t outcome = 0; outcome < outcome_texts.size(); ++outcome) {
      const Tally& tally = tallies[call][outcome];
      if (tally.calls == 0) continue;
      text +=
          fmt::format("stridepack: rank {}: {}: {} {}, {} bytes {}\n", rank, call_names[call],
                      tally.calls.load(),
                      call < static_cast<std::size_t>(Call::alltoallw_out) ? "calls" : "messages",
                      tally.bytes.load(), outcome_texts[outcome]);
    }
  }
  if (text.empty()) text = fmt::format("stridepack: rank {}: no calls that it could serve\n", rank);
  std::fputs(text.c_str(), stderr);
}

}  // namespace stridepack::mpi::preload

// Data that moves without a message of the program's: within a rank, by windows and by files.
#include <algorithm>
#include <utility>

#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

constexpr int window_length = lengths[2] / 3;

/// Each rank works on the next one's memory, as a column and as plain ints.
void use_window(MPI_Win window, MPI_Comm comm, int* cells, int longest, bool swaps) {
  mark_by_extent();
  int members = 0;
  MPI_Comm_size(comm, &members);
  const int target = (rank + 1) % members;
  const Field start(window_length, 1, MPI_INT);
  std::ranges::copy(start.cells, cells);
  for (const int length : {lengths[0] / 8, longest}) {
    for (const auto& [count, type] : {std::pair(1, column(length)), std::pair(length, MPI_INT)}) {
      Field out(length, 2);
      Field in(length, 3);
      const auto epoch = [&](const char* name, const auto& call) {
        MPI_Win_fence(0, window);
        const int result = call();
        MPI_Win_fence(0, window);
        note(fmt::format("{}: {}; {} {}", name, verdict(result), in.hash(),
                         hash_of(cells, start.cells.size() * sizeof(int))));
      };
      const int items = count;
      MPI_Datatype there = type;
      epoch("get", [&] { return MPI_Get(in.data(), 1, in.type, target, 1, items, there, window); });
      epoch("put",
            [&] { return MPI_Put(out.data(), 1, out.type, target, 2, items, there, window); });
      epoch("accumulate", [&] {
        return MPI_Accumulate(in.data(), 1, in.type, target, 0, items, there, MPI_BXOR, window);
      });
      if (!swaps) continue;
      epoch("swap", [&] {
        return MPI_Get_accumulate(out.data(), 1, out.type, in.data(), 1, in.type, target, 0, items,
                                  there, MPI_REPLACE, window);
      });
    }
  }
  MPI_Win_free(&window);
}

}  // namespace

void local_copies() {
  const auto gather = [](Field& out, Field& in) {
    MPI_Allgather(out.data(), 1, out.type, in.data(), 1, in.type, MPI_COMM_SELF);
    note(fmt::format("copied: {} {}", out.hash(), in.hash()));
  };
  area("copies within a type", Expect::served, Expect::nothing);
  for (const int length : lengths) {
    Field out(length, 1);
    Field in(length, 2);
    gather(out, in);
    // The two sides interleave.
    MPI_Allgather(in.data(), 1, in.type, &in.cells[1], 1, in.type, MPI_COMM_SELF);
    note(in.hash());
  }
  area("copies between types", Expect::served, Expect::nothing);
  for (const int length : lengths) {
    Field out(length, 3);
    Field in(length, 4, new_column(length, 2));
    gather(out, in);
    gather(in, out);
    MPI_Type_free(&in.type);
  }
  area("messages to oneself", Expect::served, Expect::nothing);
  for (const int length : lengths) {
    Field out(length, 5);
    Field in(length, 6);
    MPI_Sendrecv(out.data(), 1, out.type, rank, 0, in.data(), 1, in.type, rank, 0, world,
                 MPI_STATUS_IGNORE);
    note(in.hash());
  }
}

void windows() {
  constexpr MPI_Aint bytes = MPI_Aint{3} * window_length * sizeof(int);
  MPI_Win window = MPI_WIN_NULL;
  int* cells = nullptr;
  area("shared windows", Expect::served, Expect::nothing);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Win_allocate_shared(bytes, sizeof(int), MPI_INFO_NULL, machine, static_cast<void*>(&cells),
                          &window);
  use_window(window, machine, cells, window_length, true);
  MPI_Comm_free(&machine);

  const bool by_messages = is_set_to("OMPI_MCA_osc", "sm,pt2pt");
  area("windows on the program's memory", by_messages ? Expect::served : Expect::listed,
       Expect::nothing);
  Field memory(window_length, 0, MPI_INT);
  MPI_Win_create(memory.data(), bytes, sizeof(int), MPI_INFO_NULL, world, &window);
  // Otherwise each block is an operation of its own.
  const int longest = by_messages ? window_length : lengths[0];
  // Open MPI 4.1 strays outside its buffers in a swap of derived types.
  use_window(window, world, memory.data(), longest, !open_mpi);
}

void files(const std::string& path) {
  area("files", Expect::listed, Expect::nothing);
  mark_by_extent();
  MPI_File file = MPI_FILE_NULL;
  note(verdict(MPI_File_open(world, path.c_str(),
                             MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                             MPI_INFO_NULL, &file)));
  for (const int length : {lengths[0], lengths[2] / 10}) {
    const MPI_Offset place = MPI_Offset{rank} * length * static_cast<MPI_Offset>(sizeof(int));
    for (const bool together : {false, true}) {
      Field out(length, together ? 1 : 2);
      Field in(length, 3);
      MPI_Status status{};
      const auto read = together ? MPI_File_read_at_all : MPI_File_read_at;
      const auto write = together ? MPI_File_write_at_all : MPI_File_write_at;
      note(verdict(write(file, place, out.data(), 1, out.type, &status)));
      MPI_Barrier(world);
      note(verdict(read(file, place, in.data(), 1, in.type, &status)) + in.hash());
      note(verdict(read(file, place, in.data(), length, MPI_INT, &status)) + in.hash());
      MPI_Barrier(world);
    }
  }
  MPI_File_close(&file);
}

}  // namespace stridepack::transcript

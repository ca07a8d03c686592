// usage: transcript calls|threads|random|gpu PREFIX. Each rank writes PREFIX.RANK.
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <string_view>
#include <utility>

#include "transcript.hpp"

namespace stridepack::transcript {

MPI_Comm world;
int rank = 0;
int ranks = 0;
int peer = 0;
bool first = false;
bool waitall_may_fail = true;
bool throw_on_error = false;

namespace {

std::string lines;
int handler_calls = 0;

void count_error(MPI_Comm* /*comm*/, int* code, ...) {
  ++handler_calls;
  if (throw_on_error) throw int{*code};
}

int class_of(int code) {
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &error_class);
  return error_class;
}

int run(std::string_view mode, const char* prefix) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, mode == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  // Before MPI 4, errors of some calls go to this communicator.
  world = MPI_COMM_WORLD;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(world, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  peer = rank ^ 1;
  first = rank < peer;
#ifdef OPEN_MPI
  waitall_may_fail = OMPI_MAJOR_VERSION < 5 && provided != MPI_THREAD_MULTIPLE;
#endif

  if (mode == "random") {
    random_types();
  } else if (mode == "gpu") {
    gpu_memory();
  } else {
    if (mode == "threads") threads();
    point_to_point();
    completions();
    collectives();
    freed_requests();
  }
  note("end: " + verdict(MPI_SUCCESS));
  MPI_Finalize();
  after_finalize();
  return std::ofstream(fmt::format("{}.{}", prefix, rank)) << lines << std::flush ? 0 : 1;
}

}  // namespace

void note(const std::string& line) { lines += line + '\n'; }

void warm_up(MPI_Datatype type, MPI_Comm comm) {
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  int size = 0;
  MPI_Type_get_true_extent(type, &lb, &extent);
  MPI_Type_size(type, &size);
  std::vector<char> memory(std::abs(lb) * 2 + extent + 1);
  std::vector<char> packed(size + 1);
  for (int use = 0; use < 4; ++use) {
    int position = 0;
    MPI_Pack(&memory[std::abs(lb)], 1, type, packed.data(), size, &position, comm);
  }
}

MPI_Datatype column(int length) {
  static std::map<int, MPI_Datatype> columns;
  const auto [entry, is_new] = columns.try_emplace(length);
  if (is_new) {
    MPI_Type_vector(length, 1, 3, MPI_INT, &entry->second);
    MPI_Type_commit(&entry->second);
    warm_up(entry->second);
  }
  return entry->second;
}

Field::Field(int length, int seed) : type(column(length)), cells(3 * length) {
  unsigned value = 1000003U * rank + 7919U * seed;
  for (int& cell : cells) cell = static_cast<int>(value = value * 1664525U + 1013904223U);
}

std::string Field::hash() const { return hash_of(cells.data(), cells.size() * sizeof(int)); }

std::string hash_of(const void* memory, std::size_t bytes) {
  return fmt::format("{:x}",
                     std::hash<std::string_view>()({static_cast<const char*>(memory), bytes}));
}

std::string verdict(int result) {
  return fmt::format("class {}, {} handled", class_of(result), std::exchange(handler_calls, 0));
}

std::string describe(const MPI_Status& status, MPI_Datatype type, int error) {
  // MPICH leaves the rest as it finds it.
  if (error != MPI_SUCCESS && !open_mpi) return fmt::format("class {}", class_of(error));
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  if (cancelled != 0) return "cancelled";
  int items = 0;
  int elements = 0;
  MPI_Get_count(&status, type, &items);
  MPI_Get_elements(&status, type, &elements);
  return fmt::format("class {}, from {}, tag {}, {} items, {} elements", class_of(error),
                     status.MPI_SOURCE, status.MPI_TAG, items, elements);
}

void catch_up() {
  constexpr int tag = 999;
  MPI_Sendrecv(nullptr, 0, MPI_INT, peer, tag, nullptr, 0, MPI_INT, peer, tag, world,
               MPI_STATUS_IGNORE);
}

}  // namespace stridepack::transcript

int main(int argc, char** argv) {
  return argc == 3 ? stridepack::transcript::run(argv[1], argv[2]) : EXIT_FAILURE;
}

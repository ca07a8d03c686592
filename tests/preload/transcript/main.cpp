// usage: transcript single|threads all|together|in_pairs PREFIX
// Each rank writes PREFIX.RANK, and in PREFIX.RANK.areas the mark, expectation, bytes of warm-up
// and name of each area.
#include <dlfcn.h>
#include <sched.h>

#include <cstdlib>
#include <fstream>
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
bool threaded = false;
bool ucx_receives = false;
int host_release = 0;
bool waitall_may_fail = true;
std::function<void(int code)> on_error;

namespace {

struct Area {
  std::string name;
  Expect expect;
  bool by_extent = false;
  long warm_up_bytes = 0;
  std::map<int, MPI_Datatype> columns = {};
};

std::vector<Area> areas;
std::ofstream lines;
bool ucx_sends = false;
int handler_calls = 0;

void count_error(MPI_Comm* /*comm*/, int* code, ...) {
  ++handler_calls;
  if (on_error) on_error(*code);
}

int class_of(int code) {
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &error_class);
  return error_class;
}

MPI_Aint mark_of(std::size_t index) { return 1000000 + 8 * static_cast<MPI_Aint>(index); }

int read_release() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  const std::size_t major = version.find_first_of("0123456789");
  return 10 * (version[major] - '0') + version[major + 2] - '0';
}

void together(const std::string& prefix) {
  collectives();
  local_copies();
  windows();
  files(prefix + ".data");
}

void in_pairs() {
  if (threaded) threads();
  point_to_point();
  completions();
  all_to_all_w();
  layouts();
  gpu_memory();
  freed_requests();
}

bool write_areas(const std::string& path) {
  std::ofstream list(path + ".areas");
  for (std::size_t i = 0; i < areas.size(); ++i) {
    list << fmt::format("{} {} {} {}\n", mark_of(i), static_cast<char>(areas[i].expect),
                        areas[i].warm_up_bytes, areas[i].name);
  }
  return list.flush() && lines;
}

int run(std::string_view mode, std::string_view part, const std::string& prefix) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, mode == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  threaded = provided == MPI_THREAD_MULTIPLE;
  if (threaded != (mode == "threads")) return EXIT_FAILURE;
  // Before MPI 4, errors of some calls go to this communicator.
  world = MPI_COMM_WORLD;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(world, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  const std::string path = fmt::format("{}.{}", prefix, rank);
  lines.open(path);
  peer = rank ^ 1;
  first = rank < peer;
  ucx_sends = is_set_to("MPIR_CVAR_CH4_NETMOD", "ucx");
  ucx_receives = ucx_sends && is_set_to("MPIR_CVAR_UCX_DT_RECV", "1");
  host_release = read_release();
  waitall_may_fail = !open_mpi || (host_release < 50 && !threaded);

  if (part != "in_pairs") together(prefix);
  ranks -= ranks % 2;
  MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &world);
  if (part != "together" && rank < ranks) in_pairs();
  note("end: " + verdict(MPI_SUCCESS));
  if (!open_mpi) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  after_finalize();
  return write_areas(path) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

bool is_set_to(const char* variable, std::string_view value) {
  const char* const found = std::getenv(variable);
  return found != nullptr && found == value;
}

void note(const std::string& line) { lines << line << '\n' << std::flush; }

void area(const std::string& name, Expect under_open_mpi, Expect under_mpich) {
  const Expect expect = open_mpi ? under_open_mpi : under_mpich;
  const bool seen = open_mpi || (expect == Expect::sent ? ucx_sends : ucx_receives);
  areas.push_back({name, seen ? expect : Expect::nothing});
  note("== " + name);
}

void mark_by_extent() { areas.back().by_extent = true; }

MPI_Datatype marked(MPI_Datatype type) {
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lb, &extent);
  const MPI_Aint mark = mark_of(areas.size() - 1);
  const bool by_extent = areas.back().by_extent;
  MPI_Type_create_resized(type, by_extent ? 0 : -mark, by_extent ? mark : extent, &type);
  MPI_Type_commit(&type);
  return type;
}

void warm_up(MPI_Datatype type, int calls) {
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  int size = 0;
  MPI_Type_get_true_extent(type, &lb, &extent);
  MPI_Type_size(type, &size);
  std::vector<char> memory(std::abs(lb) * 2 + extent + 1);
  std::vector<char> packed(size + 1);
  for (int use = 0; use < calls; ++use) {
    int position = 0;
    MPI_Pack(&memory[std::abs(lb)], 1, type, packed.data(), size, &position, MPI_COMM_WORLD);
  }
  areas.back().warm_up_bytes += long{calls} * size;
}

MPI_Datatype new_column(int length, int stride) {
  MPI_Datatype plain = MPI_DATATYPE_NULL;
  MPI_Type_vector(length, 1, stride, MPI_INT, &plain);
  MPI_Datatype type = marked(plain);
  MPI_Type_free(&plain);
  return type;
}

MPI_Datatype column(int length) {
  const auto [entry, is_new] = areas.back().columns.try_emplace(length);
  if (is_new) warm_up(entry->second = new_column(length));
  return entry->second;
}

Field::Field(int length, int seed, MPI_Datatype its_type) : type(its_type), cells(3 * length) {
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

#ifndef OPEN_MPI
/// MPICH never yields while it waits, which takes long with more ranks than cores.
extern "C" unsigned ucp_worker_progress(void* worker) {
  static void* const next = dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = reinterpret_cast<unsigned (*)(void*)>(next)(worker);
  if (events == 0) sched_yield();
  return events;
}

/// Over TCP, `MPI_Finalize` may wait here for a peer that has stopped making progress. The barrier
/// before it has left nothing to flush.
extern "C" void* ucp_disconnect_nb(void* /*endpoint*/) { return nullptr; }
#endif

int main(int argc, char** argv) {
  return argc == 4 ? stridepack::transcript::run(argv[1], argv[2], argv[3]) : EXIT_FAILURE;
}

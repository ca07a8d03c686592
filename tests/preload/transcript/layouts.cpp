// Messages of many fragments, in the layouts that take each path through the preload library.
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "mpi/host_types.hpp"
#include "preload/mock_gpu.hpp"
#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

using support::HostTypes;

/// Some items amid bytes that differ by rank and seed, with room for a host that strays.
struct Items {
  Items(MPI_Datatype its_type, int its_count, int seed) : type(its_type), count(its_count) {
    MPI_Aint lb = 0;
    MPI_Aint extent = 0;
    MPI_Aint true_extent = 0;
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &lb, &true_extent);
    bytes *= count;
    const MPI_Aint reach = std::abs(lb) + true_extent + count * std::abs(extent) + bytes;
    before = (std::abs(lb) + (extent < 0 ? reach : 0)) / 8 + 64;
    words.resize(before + reach / 8 + 64);
    std::uint64_t value = 1000003U * rank + 7919U * seed;
    for (std::uint64_t& word : words) {
      value += 0x9E3779B97F4A7C15U;
      word = value ^ (value >> 29);
    }
  }

  void* origin() { return &words[before]; }
  [[nodiscard]] std::string hash() const { return hash_of(words.data(), 8 * words.size()); }

  MPI_Datatype type;
  int count;
  int bytes = 0;
  std::size_t before;
  std::vector<std::uint64_t> words;
};

void swap_items(const std::string& name, Items& out, Items& in) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
  MPI_Irecv(in.origin(), in.count, in.type, peer, 0, world, &request);
  catch_up();
  MPI_Send(out.origin(), out.count, out.type, peer, 0, world);
  const int result = MPI_Wait(&request, &status);
  // UCX drops a fragment that does not fit, and Open MPI may end one inside an element of a record
  // where stridepack does not. MPI leaves such a buffer undefined.
  const bool defined = result == MPI_SUCCESS || !is_set_to("OMPI_MCA_pml", "ucx");
  note(fmt::format("{}: {}; {}; {}", name, verdict(result), describe(status, MPI_BYTE, result),
                   defined ? in.hash() : ""));
}

/// MPICH's callback fails where a fragment ends inside an element, and later releases then crash.
bool may_split_elements() { return !ucx_receives || host_release < 42; }

/// With the same type at the other end, with plain bytes there, and with too few and too many.
void every_peer(const std::string& name, MPI_Datatype type, int count) {
  Items out(type, count, 1);
  Items in(type, count, 2);
  Items plain(MPI_BYTE, out.bytes, 3);
  if (may_split_elements()) swap_items(name + ", from bytes", plain, in);
  swap_items(name + ", to bytes", out, plain);
  swap_items(name, out, in);
  in = Items(type, count, 4);
  out.count = count / 2;
  swap_items(name + ", short", out, in);
  plain.count = out.bytes / 3 * 2 | 1;
  if (may_split_elements()) swap_items(name + ", cut", plain, in);
  std::swap(in.count, out.count);
  swap_items(name + ", truncated", out, in);
}

MPI_Datatype mixed_record(HostTypes& types) {
  return types.structure({1, 2, 1, 1}, {0, 8, 24, 30}, {MPI_CHAR, MPI_DOUBLE, MPI_INT, MPI_SHORT});
}

MPI_Datatype list_of(HostTypes& types, MPI_Datatype entry, int entries) {
  support::Random random(1);
  std::vector<int> blocklens;
  std::vector<int> places;
  for (int place = 0; std::ssize(places) < entries; place += blocklens.back()) {
    places.push_back(place += static_cast<int>(random.between(1, 2)));
    blocklens.push_back(random.one_in(4) ? 3 : 1);
  }
  return types.make(MPI_Type_indexed, entries, blocklens.data(), places.data(), entry);
}

/// An item is a column of a matrix, and the next is the one beside it.
MPI_Datatype transpose(HostTypes& types, int rows, int columns, MPI_Datatype element) {
  int size = 0;
  MPI_Type_size(element, &size);
  return types.make(MPI_Type_create_resized, types.make(MPI_Type_vector, rows, 1, columns, element),
                    0, size);
}

void chosen_layouts() {
  HostTypes types;
  const auto in_area = [](const char* name, MPI_Datatype layout, int count,
                          Expect under_mpich = Expect::served) {
    area(name, Expect::served, under_mpich);
    MPI_Datatype type = marked(layout);
    warm_up(type);
    every_peer(name, type, count);
    MPI_Type_free(&type);
  };
  MPI_Datatype record = mixed_record(types);
  in_area("mixed elements", record, 8000);
  in_area("a list of records", list_of(types, record, 50), 100);
  in_area("a list of blocks", list_of(types, MPI_FLOAT, 300), 100);
  in_area("pairs", types.make(MPI_Type_vector, 3, 2, 3, MPI_SHORT_INT), 5000, Expect::nothing);
  in_area(
      "one block and a gap",
      types.make(MPI_Type_create_resized, types.make(MPI_Type_contiguous, 3, MPI_DOUBLE), 0, 40),
      8000);
  MPI_Datatype deep = record;
  for (int level = 0; level < 7; ++level)
    deep = types.make(MPI_Type_vector, 2, 1, 2 + level % 2, deep);
  in_area("deep loops", deep, 8);
  in_area("a transpose", transpose(types, 701, 150, MPI_DOUBLE), 150);
  in_area("a transpose of bytes", transpose(types, 1001, 300, MPI_CHAR), 300);
  in_area("a narrow transpose", transpose(types, 20011, 3, MPI_FLOAT), 3);
  every_peer("predefined pairs", MPI_DOUBLE_INT, 8000);
}

void absolute_addresses() {
  area("MPI_BOTTOM");
  HostTypes types;
  std::array fields = {Field(lengths[2], 1, MPI_INT), Field(lengths[2], 2, MPI_INT)};
  std::array<MPI_Datatype, 2> placed{};
  for (int i = 0; i < 2; ++i) {
    MPI_Aint address = 0;
    MPI_Get_address(fields[i].data(), &address);
    placed[i] = marked(
        types.structure({1}, {address}, {types.make(MPI_Type_vector, lengths[2], 1, 3, MPI_INT)}));
  }
  for (int round = 0; round < 4; ++round) {
    ++fields[0].cells[3 * round];
    MPI_Sendrecv(MPI_BOTTOM, 1, placed[0], peer, 0, MPI_BOTTOM, 1, placed[1], peer, 0, world,
                 MPI_STATUS_IGNORE);
    note(fields[1].hash());
  }
  for (MPI_Datatype& type : placed) MPI_Type_free(&type);
}

/// A receive can't tell how much will come, so a new type is compiled only well into its message.
void taken_over() {
  HostTypes types;
  const auto in_area = [](const char* name, MPI_Datatype layout, int count) {
    area(name, Expect::taken_over, Expect::taken_over);
    MPI_Datatype type = marked(layout);
    Items in(type, count, 1);
    // MPICH fails where a fragment ends inside an element.
    Items out =
        open_mpi ? Items(MPI_BYTE, in.bytes, 2) : Items(support::committed(layout), count, 2);
    swap_items(name, out, in);
    MPI_Type_free(&type);
  };
  in_area("a list taken over", list_of(types, MPI_DOUBLE, 4000), 30);
  // Less is known of a type under MPICH, so more must come.
  in_area("records taken over", list_of(types, mixed_record(types), open_mpi ? 2000 : 200),
          open_mpi ? 12 : 300);
}

void random_types() {
  area("random types");
  HostTypes types;
  for (int seed = 0; seed < support::seeds(100); ++seed) {
    support::Random random(seed);
    std::string text;
    MPI_Datatype layout = types.random(random, 2 + seed % 2, text);
    // Hosts send random padding with wide reals, or crash where a fragment ends inside one.
    const auto holds = [&](const char* name) { return text.find(name) != std::string::npos; };
    if (holds("LONG_DOUBLE") || holds("REAL16") || holds("COMPLEX32")) continue;
    MPI_Datatype type = seed % 2 == 0 ? marked(layout) : support::committed(layout);
    if (const support::Arena item(type, 16, random); item.usable() && item.packed_size != 0) {
      const int size = item.packed_size / 16;
      // Enough for any type this small, and not counted unless the type is marked.
      if (type != layout) warm_up(type, 20000 / (size + 20));
      every_peer(text, type, seed % 3 == 0 ? 40000 / size + 2 : 16);
    }
    if (type != layout) MPI_Type_free(&type);
  }
}

}  // namespace

void layouts() {
  chosen_layouts();
  absolute_addresses();
  taken_over();
  random_types();
}

/// The mock runtime claims memory from the start of a message, or only after some fragments.
void gpu_memory() {
  void* runtime = dlopen(std::getenv("MOCK_CUDA"), RTLD_NOW);
  MockGpu& gpu = *static_cast<MockGpu*>(dlsym(runtime, "mock_gpu"));
  HostTypes types;
  const auto claim_after = [&](int queries, MPI_Datatype layout, int count) {
    MPI_Datatype type = marked(layout);
    warm_up(type);
    for (const bool sends : {true, false}) {
      Items device(type, count, 1);
      Items plain = may_split_elements() ? Items(MPI_BYTE, device.bytes, 2)
                                         : Items(support::committed(layout), count, 2);
      gpu = {.start = device.words.data(),
             .size = 8 * device.words.size(),
             .ignored_queries = queries};
      swap_items("device", sends ? device : plain, sends ? plain : device);
      gpu = {};
    }
    MPI_Type_free(&type);
  };
  area("GPU memory", Expect::guarded, Expect::guarded);
  for (const int count : {10, 8000}) claim_after(0, mixed_record(types), count);
  area("messages handed back");
  claim_after(8, mixed_record(types), 8000);
  claim_after(8, transpose(types, 701, 150, MPI_DOUBLE), 150);
}

}  // namespace stridepack::transcript

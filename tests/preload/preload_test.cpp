// A plain MPI program, which runs under the preload library.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "mpi/host_types.hpp"
#include "preload/mock_gpu.hpp"
#include "preload/spy.hpp"

namespace stridepack::support {
namespace {

/// More uses than any small type needs to be compiled.
constexpr int warm_up_calls = 1100;

template <class Call>
bool is_served(const Call& call) {
  const int before = spy::passed_on();
  call();
  return spy::passed_on() == before;
}

template <class Call>
bool becomes_served(const Call& call) {
  for (int i = 0; i < warm_up_calls; ++i) {
    if (is_served(call)) return true;
  }
  return false;
}

/// Moves `count` items both ways, and compares every byte and position with the host's.
class Trial {
 public:
  Trial(MPI_Datatype type, int count, Random& random, MPI_Comm comm = MPI_COMM_WORLD)
      : type_(type),
        count_(count),
        comm_(comm),
        memory_(type, count, random),
        stream_(random.bytes(start + memory_.packed_size + 64)) {}

  bool has_data() const { return memory_.usable() && memory_.packed_size != 0; }

  bool warm_up() {
    std::vector<std::byte> stream = stream_;
    return becomes_served([&] { pack(MPI_Pack, stream); });
  }

  /// These two return whether the call was served.
  bool check_pack() {
    std::vector<std::byte> expected = stream_;
    std::vector<std::byte> stream = stream_;
    const int end = pack(spy::host_pack(), expected);
    const bool served = is_served([&] { EXPECT_EQ(pack(MPI_Pack, stream), end); });
    EXPECT_TRUE(stream == expected);
    return served;
  }

  bool check_unpack() {
    Arena expected = memory_;
    Arena memory = memory_;
    const int end = unpack(spy::host_unpack(), expected);
    const bool served = is_served([&] { EXPECT_EQ(unpack(MPI_Unpack, memory), end); });
    EXPECT_TRUE(memory.bytes == expected.bytes);
    return served;
  }

  bool serves_both() { return warm_up() && check_pack() && check_unpack(); }

 private:
  static constexpr int start = 3;

  int pack(decltype(&MPI_Pack) function, std::vector<std::byte>& stream) {
    int position = start;
    EXPECT_EQ(function(memory_.origin(), count_, type_, stream.data(),
                       static_cast<int>(stream.size()), &position, comm_),
              MPI_SUCCESS);
    return position;
  }

  int unpack(decltype(&MPI_Unpack) function, Arena& memory) {
    int position = start;
    EXPECT_EQ(function(stream_.data(), static_cast<int>(stream_.size()), &position, memory.origin(),
                       count_, type_, comm_),
              MPI_SUCCESS);
    return position;
  }

  MPI_Datatype type_;
  int count_;
  MPI_Comm comm_;
  Arena memory_;
  std::vector<std::byte> stream_;
};

class Preload : public testing::Test {
 protected:
  MPI_Datatype column(int stride = 4) {
    return committed(types.make(MPI_Type_vector, 4, 1, stride, MPI_INT));
  }
  bool serves(MPI_Datatype type, int count = 2) { return Trial(type, count, random).serves_both(); }

  /// Packs one item of `memory` into `stream`, and returns the status.
  int pack(MPI_Datatype type, MPI_Comm comm = MPI_COMM_WORLD) {
    int position = 0;
    return MPI_Pack(memory.data(), 1, type, stream.data(), sizeof(stream), &position, comm);
  }

  Random random{1};
  HostTypes types;
  std::array<int, 64> memory{};
  std::array<int, 16> stream{};
};

TEST_F(Preload, RandomTypesGiveTheHostsBytes) {
  int tried = 0;
  int packs_served = 0;
  int unpacks_served = 0;
  for (int seed = 0; seed < seeds(3000) && !HasFailure(); ++seed) {
    Random dice(seed);
    HostTypes made;
    std::string text;
    MPI_Datatype type = committed(made.random(dice, 1 + seed % 4, text));
    SCOPED_TRACE(text);
    for (const int count : {3, 1, 2}) {
      Trial trial(type, count, dice);
      if (!trial.has_data()) break;
      if (count == 3) trial.warm_up();
      ++tried;
      packs_served += trial.check_pack() ? 1 : 0;
      unpacks_served += trial.check_unpack() ? 1 : 0;
    }
  }
  EXPECT_GT(packs_served, tried * 3 / 4);
  EXPECT_GT(unpacks_served, tried / 3);
}

TEST_F(Preload, ServesPredefinedTypesAndPairs) {
  for (MPI_Datatype type : {MPI_BYTE, MPI_PACKED, MPI_DOUBLE, MPI_DOUBLE_COMPLEX, MPI_DOUBLE_INT,
                            MPI_SHORT_INT, MPI_2INTEGER}) {
    EXPECT_TRUE(serves(type, 5));
  }
}

TEST_F(Preload, ServesDuplicatesWithoutACommitAndOutlivesTheOriginal) {
  MPI_Datatype original = MPI_DATATYPE_NULL;
  MPI_Type_vector(4, 1, 3, MPI_INT, &original);
  ASSERT_TRUE(serves(committed(original)));
  MPI_Datatype copy = types.make(MPI_Type_dup, original);
  EXPECT_TRUE(serves(copy));
  MPI_Type_free(&original);
  EXPECT_TRUE(Trial(copy, 1, random).check_pack());
}

TEST_F(Preload, ServesTypesFromGetContents) {
  MPI_Datatype inner = column();
  ASSERT_TRUE(serves(inner));
  MPI_Datatype part = MPI_DATATYPE_NULL;
  int count = 0;
  MPI_Aint unused = 0;
  MPI_Type_get_contents(types.make(MPI_Type_contiguous, 2, inner), 1, 0, 1, &count, &unused, &part);
  EXPECT_TRUE(serves(committed(part)));
  MPI_Type_free(&part);
  EXPECT_TRUE(serves(inner));
}

TEST_F(Preload, AReusedHandleFindsNoStaleProgram) {
  for (int stride = 2; stride < 40; ++stride) {
    HostTypes made;
    MPI_Datatype type = made.make(MPI_Type_vector, 4, 1, stride, MPI_CHAR);
    EXPECT_FALSE(is_served([&] { EXPECT_NE(pack(type), MPI_SUCCESS); })) << "uncommitted";
    EXPECT_TRUE(serves(committed(type)));
    // A parent delays the end of a type past its MPI_Type_free.
    if (stride % 2 == 0) made.make(MPI_Type_contiguous, 2, type);
  }
}

TEST_F(Preload, AFortranKindFindsNoStaleProgram) {
  for (const int digits : {3, 4}) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_CHAR, &type);
    ASSERT_TRUE(serves(committed(type)));
    MPI_Type_free(&type);
    // It counts as predefined, but takes a derived type's handle.
    ASSERT_EQ(MPI_Type_create_f90_real(digits, MPI_UNDEFINED, &type), MPI_SUCCESS);
    Trial trial(digits == 3 ? type : committed(type), 2, random);
    trial.warm_up();
    trial.check_pack();
    trial.check_unpack();
  }
}

TEST_F(Preload, NeverCompilesATypeThatIsRebuiltAfterOnePackAndOneUnpack) {
  for (int step = 0; step < warm_up_calls; ++step) {
    HostTypes made;
    Trial trial(committed(made.make(MPI_Type_vector, 4, 1, 3, MPI_INT)), 1, random);
    ASSERT_FALSE(trial.check_pack());
    ASSERT_FALSE(trial.check_unpack());
  }
}

TEST_F(Preload, CompilesALargeRegularTypeSoonerThanALongList) {
  constexpr int count = 1 << 17;
  std::vector<int> indices(count);
  for (int i = 0; i < count; ++i) indices[i] = 2 * i + static_cast<int>(random.between(0, 1));
  const std::vector<int> cells(2 * count);
  std::vector<int> packed(count);
  const auto uses_before_served = [&](MPI_Datatype type) {
    int uses = -1;
    EXPECT_TRUE(becomes_served([&] {
      ++uses;
      int position = 0;
      MPI_Pack(cells.data(), 1, type, packed.data(), 4 * count, &position, MPI_COMM_WORLD);
    }));
    return uses;
  };
  EXPECT_EQ(uses_before_served(committed(types.make(MPI_Type_vector, count, 1, 2, MPI_INT))), 1);
  EXPECT_GT(uses_before_served(committed(
                types.make(MPI_Type_create_indexed_block, count, 1, indices.data(), MPI_INT))),
            2);
}

TEST_F(Preload, TreatsMpiBottomAsTheHostDoes) {
  const std::vector<int> first = {1, 2};
  std::vector<int> second = {3};
  std::vector<MPI_Aint> addresses(2);
  MPI_Get_address(second.data(), addresses.data());
  MPI_Get_address(first.data(), &addresses[1]);
  MPI_Datatype type = committed(types.structure({1, 2}, addresses, {MPI_INT, MPI_INT}));
  const auto pack_by = [&](decltype(&MPI_Pack) function) {
    int position = 0;
    stream = {};
    return function(MPI_BOTTOM, 1, type, stream.data(), 12, &position, MPI_COMM_WORLD);
  };
  const bool host_accepts = pack_by(spy::host_pack()) == MPI_SUCCESS;
  ASSERT_EQ(becomes_served([&] { pack_by(MPI_Pack); }), host_accepts);
  if (!host_accepts) return;
  EXPECT_EQ(stream, (std::array<int, 16>{3, 1, 2}));
  stream[0] = 7;
  int position = 0;
  EXPECT_TRUE(is_served(
      [&] { MPI_Unpack(stream.data(), 12, &position, MPI_BOTTOM, 1, type, MPI_COMM_WORLD); }));
  EXPECT_EQ(second[0], 7);
}

TEST_F(Preload, LeavesOnlyTheOverlappingCountsOfADestinationToTheHost) {
  MPI_Datatype type = committed(types.make(MPI_Type_create_resized, column(), 0, 4));
  ASSERT_TRUE(serves(type, 4));
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(Trial(type, 5, random).check_unpack());
    EXPECT_TRUE(Trial(type, 5, random).check_pack());
    EXPECT_TRUE(Trial(type, 4, random).check_unpack());
  }
}

TEST_F(Preload, LeavesToTheHostWhatItMayMoveOtherwise) {
  std::vector<MPI_Datatype> all = {types.make(MPI_Type_vector, 2, 1, 2, MPI_LONG_DOUBLE)};
#ifdef OPEN_MPI
  all.push_back(types.make(MPI_Type_create_hvector, 2, 1, 24, MPI_C_DOUBLE_COMPLEX));
#else
  all.push_back(types.make(MPI_Type_contiguous, 3,
                           types.make(MPI_Type_create_resized, MPI_FLOAT_INT, 0, -16)));
#endif
  for (MPI_Datatype type : all) {
    Trial trial(committed(type), 2, random);
    EXPECT_FALSE(trial.warm_up());
    EXPECT_FALSE(trial.check_pack());
  }
}

#ifdef OPEN_MPI
TEST_F(Preload, FollowsOpenMpiWhereItDepartsFromTheStandard) {
  MPI_Datatype reversed = types.make(MPI_Type_vector, 4, 1, -1, MPI_CHAR);
  EXPECT_TRUE(
      serves(committed(types.structure({1, 1, 1}, {0, 8, 16}, {MPI_CHAR, reversed, MPI_CHAR}))));
  MPI_Datatype empty = types.make(MPI_Type_contiguous, 0, MPI_INT);
  EXPECT_TRUE(serves(committed(types.structure({1, 1}, {0, 40}, {MPI_INT, empty}))));
}
#endif

TEST_F(Preload, PassesErroneousCallsOnUntouched) {
  struct Arguments {
    void* memory;
    int count;
    MPI_Datatype type;
    void* stream;
    int size;
    int* position;
    MPI_Comm comm;
  };
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Datatype freed_type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &freed_type);
  int position = 0;
  const Arguments good{memory.data(), 1, column(), stream.data(), 16, &position, MPI_COMM_WORLD};
  ASSERT_TRUE(serves(good.type));
  ASSERT_TRUE(Trial(committed(freed_type), 1, random, comm).serves_both());

  int negative = -4;
  int too_far = 1;
  int farthest = INT_MAX;
  std::vector<Arguments> calls;
  const auto with = [&]<class T>(T Arguments::* member, std::type_identity_t<T> value) {
    calls.emplace_back(good).*member = value;
  };
  with(&Arguments::memory, nullptr);
  with(&Arguments::count, -1);
  with(&Arguments::count, INT_MAX);
  with(&Arguments::type, MPI_DATATYPE_NULL);
  with(&Arguments::type, types.make(MPI_Type_contiguous, 2, MPI_INT));
  with(&Arguments::type, freed_type);
  with(&Arguments::stream, nullptr);
  with(&Arguments::size, -1);
  with(&Arguments::size, 15);
  with(&Arguments::position, nullptr);
  with(&Arguments::position, &negative);
  with(&Arguments::position, &too_far);
  with(&Arguments::position, &farthest);
  with(&Arguments::comm, MPI_COMM_NULL);
  with(&Arguments::comm, comm);
  MPI_Comm_free(&comm);
  MPI_Type_free(&freed_type);

  memory.fill(1);
  stream.fill(2);
  spy::blocking() = true;
  for (auto [data, count, type, packed, size, at, on] : calls) {
    EXPECT_EQ(MPI_Pack(data, count, type, packed, size, at, on), MPI_ERR_OTHER);
    EXPECT_EQ(MPI_Unpack(packed, size, at, data, count, type, on), MPI_ERR_OTHER);
  }
  spy::blocking() = false;
  EXPECT_EQ(std::ranges::count(memory, 1), std::ssize(memory));
  EXPECT_EQ(std::ranges::count(stream, 2), std::ssize(stream));
  EXPECT_EQ(position, 0);
  EXPECT_TRUE(is_served([&] { pack(good.type); }));
}

TEST_F(Preload, ForgetsATypeThatItsDeleteCallbackUses) {
  const auto use_type = [](MPI_Datatype type, int /*keyval*/, void* /*value*/, void* /*state*/) {
    Random dice(1);
    Trial(type, 1, dice).warm_up();
    return MPI_SUCCESS;
  };
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, use_type, &keyval, nullptr);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(4, 1, 2, MPI_INT, &type);
  MPI_Type_set_attr(committed(type), keyval, nullptr);
  MPI_Type_free(&type);
  MPI_Type_free_keyval(&keyval);
  EXPECT_TRUE(serves(column(3)));
}

TEST_F(Preload, ThreadsRaceOnFirstUseWhileOthersRebuildTypes) {
  constexpr int threads = 4;
  std::vector<MPI_Datatype> shared(50);
  std::ranges::generate(shared, [this, stride = 2]() mutable { return column(stride++); });
  std::latch ready(threads);
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      Random dice(thread);
      ready.arrive_and_wait();
      for (MPI_Datatype type : shared) {
        Trial trial(type, 2, dice);
        while (!trial.check_pack() && !HasFailure()) trial.check_unpack();
        HostTypes made;
        const auto stride = static_cast<int>(dice.between(2, 50));
        MPI_Datatype own = committed(made.make(MPI_Type_vector, 4, 1, stride, MPI_INT));
        EXPECT_TRUE(Trial(own, 1, dice).serves_both());
      }
    });
  }
  workers.clear();
}

// Last, because MPICH 4.0 packs too little of a contiguous type once it has had hundreds of types.
TEST_F(Preload, KeepsThousandsOfTypesApart) {
  std::vector<MPI_Datatype> all;
  std::vector<std::byte> bytes = random.bytes(1 << 20);
  std::vector<std::byte> packed(1 << 19);
  // Large uses get a type compiled soon.
  const auto pack_block = [&](MPI_Datatype type) {
    int position = 0;
    MPI_Pack(bytes.data(), 1, type, packed.data(), 1 << 19, &position, MPI_COMM_WORLD);
  };
  MPI_Datatype block = types.make(MPI_Type_vector, 1 << 15, 8, 16, MPI_BYTE);
  for (MPI_Aint offset = 0; offset < 2000; ++offset) {
    all.push_back(committed(types.structure({1}, {offset}, {block})));
    ASSERT_TRUE(becomes_served([&] { pack_block(all.back()); }));
  }
  for (std::size_t offset = 0; offset < all.size(); ++offset) {
    ASSERT_TRUE(is_served([&] { pack_block(all[offset]); }));
    ASSERT_TRUE(std::equal(packed.data(), &packed[8], &bytes[offset]));
  }
}

/// Runs in a process of its own, because a runtime is never forgotten.
using Gpu = Preload;

TEST_F(Gpu, ARuntimeThatIsLoadedLateDecidesWhatIsServed) {
  const auto load = [](const char* variable) {
    const char* path = std::getenv(variable);
    return path != nullptr ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  };
  MPI_Datatype type = column();
  const auto served = [&] { return is_served([&] { pack(type); }); };
  ASSERT_TRUE(serves(type));

  void* unrelated = load("MOCK_UNRELATED");
  ASSERT_NE(unrelated, nullptr);
  EXPECT_TRUE(served());
  dlclose(unrelated);
  EXPECT_TRUE(served());

  void* cuda = load("MOCK_CUDA");
  ASSERT_NE(cuda, nullptr);
  MockGpu& gpu = *static_cast<MockGpu*>(dlsym(cuda, "mock_gpu"));
  gpu = {memory.data(), sizeof(memory)};
  EXPECT_FALSE(served());
  gpu = {&memory[12], sizeof(int)};
  EXPECT_FALSE(served()) << "the last block";
  gpu = {stream.data(), sizeof(stream)};
  EXPECT_FALSE(served());
  gpu.memory_type = MockGpu::pinned;
  EXPECT_TRUE(served());
  gpu.is_managed = 1;
  EXPECT_FALSE(served());
  gpu = {.status = MockGpu::unknown_error};
  EXPECT_FALSE(served());
  gpu = {.status = MockGpu::not_initialized};
  EXPECT_TRUE(served());
  gpu = {};
  EXPECT_TRUE(served());

  ASSERT_NE(load("MOCK_HIP"), nullptr);
  EXPECT_FALSE(served());
}

}  // namespace
}  // namespace stridepack::support

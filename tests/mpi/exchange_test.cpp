// Halo exchanges, through shared memory, through MPI, and through both.
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <thread>

#include "exchange/random_graph.hpp"
#include "mpi/ranks.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

using mpi::Request;
using std::int64_t;

constexpr const char* shared_limit = "STRIDEPACK_MAX_SHARED_BYTES";

/// In a mixture, the system refuses rank 0 its segments, rank 1 has room for a ring but not for
/// slots, rank 3 shares nothing, rank 4 can't attach, and the others share all.
enum class Transport : std::uint8_t { shared, mixed, mpi };

class Halos : public Ranks, public testing::WithParamInterface<Transport> {
 protected:
  Halos() {
    const bool mixed = GetParam() == Transport::mixed;
    refuse_segments = mixed && rank == 0;
    hide_segments = mixed && rank == 4;
    if (mixed && rank == 1) setenv(shared_limit, "600000", 1);
    if (GetParam() == Transport::mpi || (mixed && rank == 3)) setenv(shared_limit, "0", 1);
  }

  /// Whatever a test left unfinished must come to an end, as later exchanges come and go.
  void TearDown() override {
    unsetenv(shared_limit);
    int open = 1;
    for (int round = 0; round < 1000 && open > 0; ++round) {
      static_cast<void>(mpi::Exchange({}, {}, comm));
      open = open_communicators() - open_before_;
      MPI_Allreduce(MPI_IN_PLACE, &open, 1, MPI_INT, MPI_MAX, comm);
    }
    EXPECT_LE(open, 0);
    Ranks::TearDown();
  }

  /// Each rank sends to the next.
  [[nodiscard]] mpi::Exchange ring(const Datatype& type) const {
    return mpi::Exchange({{type, right}}, {{type, left}}, comm);
  }

 private:
  int open_before_ = open_communicators();
};
INSTANTIATE_TEST_SUITE_P(, Halos,
                         testing::Values(Transport::shared, Transport::mixed, Transport::mpi));

/// A block of `rows` by `columns` cells within one layer of ghost cells.
constexpr int rows = 6;
constexpr int columns = 1024;
constexpr int pitch = columns + 2;
using Grid = std::vector<double>;

Datatype cells(int row, int column, int height, int width) {
  return subarray({rows + 2, pitch}, {height, width}, {row, column}, Order::c, float64);
}

/// The ranks lie in a row. Space wraps around along both axes.
double cell(int step, int rank, int ranks, int row, int column) {
  const int width = ranks * columns;
  return (step * rows + (row + rows - 1) % rows) * width +
         (rank * columns + column + width - 1) % width;
}

TEST_P(Halos, FillEachGridOfARingWithoutAllocating) {
  mpi::Exchange exchange({{cells(1, 1, rows, 1), left},
                          {cells(1, columns, rows, 1), right},
                          {cells(rows, 1, 1, columns), rank, 2},
                          {cells(1, 1, 1, columns), rank, 1},
                          {cells(1, 1, 1, 1), MPI_PROC_NULL}},
                         {{cells(0, 0, 1, 1), MPI_PROC_NULL},
                          {cells(1, columns + 1, rows, 1), right},
                          {cells(1, 0, rows, 1), left},
                          {cells(rows + 1, 1, 1, columns), rank, 1},
                          {cells(0, 1, 1, columns), rank, 2}},
                         comm);
  std::array<Grid, 2> grids;
  for (int step = 0; step < 4; ++step) {
    Grid& grid = grids[step % 2];
    grid.assign((rows + 2) * pitch, -1);
    Grid expected = grid;
    for (int i = 0; i < std::ssize(grid); ++i) {
      const int row = i / pitch;
      const int column = i % pitch;
      const int edges = (row % (rows + 1) == 0 ? 1 : 0) + (column % (columns + 1) == 0 ? 1 : 0);
      if (edges < 2) expected[i] = cell(step, rank, size, row, column);
      if (edges < 1) grid[i] = expected[i];
    }
    const int64_t before = allocations;
    exchange.start(grid);
    exchange.wait();
    EXPECT_EQ(allocations, before);
    EXPECT_TRUE(grid == expected) << "step " << step;
  }
}

TEST_P(Halos, OfRandomGraphsMatchTheirListsOfIndicesWithoutAllocating) {
  for (int seed = 0; seed < 16 / size + 1; ++seed) {
    const RandomGraph graph(100 * size + 10 * static_cast<int>(GetParam()) + seed, size, 1);
    std::array<std::vector<mpi::Face>, 2> faces;
    const auto face = [](const RandomGraph::End& end, int neighbour, int tag) {
      return mpi::Face{hindexed({end.count}, {end.offset_bytes}, end.type), neighbour, tag};
    };
    for (const auto& [tag, from, to] : graph.edges()) {
      if (from.rank == rank) faces[0].push_back(face(from, to.rank, tag));
      if (to.rank == rank) faces[1].push_back(face(to, from.rank, tag));
    }
    mpi::Exchange exchange(faces[0], faces[1], comm);
    std::vector<double> ordinary(graph.length());
    auto shared = mpi::allocate<double>(graph.length());
    Random random(100 * seed + rank);
    for (int step = 0; step < 8; ++step) {
      const std::span<double> values = random.one_in(2) ? std::span(ordinary) : std::span(shared);
      graph.fill(values, step, rank, 0);
      const int64_t before = allocations;
      if (step % 4 == 2) {
        exchange.accumulate(values);
      } else if (step < 2 || random.one_in(2)) {
        exchange.run(values);
      } else {
        exchange.start(values);
        while (!exchange.test()) {
        }
      }
      EXPECT_EQ(allocations, before);
      EXPECT_TRUE(std::ranges::equal(values, graph.after(step, rank, 0, step % 4 == 2)))
          << "seed " << seed << ", step " << step;
    }
  }
}

TEST_P(Halos, AccumulateWhereIndicesRepeat) {
  mpi::Exchange exchange({{indexed_block(1, {0, 2, 0}, float64), peer}}, {{float64, peer, 0, 3}},
                         comm);
  std::vector<double> owners(3);
  exchange.accumulate(std::vector<double>{1, 2, 3}, owners);
  EXPECT_EQ(owners, (std::vector<double>{4, 0, 2}));
  exchange.accumulate(std::vector<double>{1, 2, 9}, owners, Reduction::max);
  EXPECT_EQ(owners, (std::vector<double>{9, 0, 2}));
  EXPECT_REFUSED(exchange.accumulate(owners, Reduction::bitwise_or), invalid_argument, "float64");
  std::vector<float> floats(6);
  EXPECT_REFUSED(exchange.accumulate(floats), invalid_argument, "holds float32");
}

TEST_P(Halos, OfARingFinishInAnyOrderAmongOtherCalls) {
  for (const Datatype& type : {layouts(256)[0], layouts(102'400)[1]}) {
    std::array exchanges = {ring(type), ring(type)};
    std::array items = {Items(type, 1, rank), Items(type, 1, size + rank)};
    const std::array expected = {items[0].after(Items(type, 1, left).packed()),
                                 items[1].after(Items(type, 1, size + left).packed())};
    for (const int i : {rank % 2, 1 - rank % 2}) exchanges[i].start(items[i].memory());
    // Each rank finishes while all later ones are blocked in MPI.
    if (rank > 0) MPI_Recv(nullptr, 0, MPI_BYTE, rank - 1, 0, comm, MPI_STATUS_IGNORE);
    for (const int i : {1, 0}) exchanges[i].wait();
    if (rank + 1 < size) MPI_Ssend(nullptr, 0, MPI_BYTE, rank + 1, 0, comm);
    EXPECT_TRUE(items[0].bytes == expected[0] && items[1].bytes == expected[1]);
  }
}

// The first rank gets to its step only once the second, which is waiting, has taken a long message.
TEST_P(Halos, KeepOtherMessagesMovingWhileTheyWait) {
  mpi::Exchange exchange({{int32, peer}}, {{int32, peer}}, comm);
  Items other(layouts(1 << 17)[0], 1, rank);
  const mpi::Type type = mpi::export_type(other.type);
  MPI_Request request = MPI_REQUEST_NULL;
  if (first) MPI_Ssend(other.origin(), 1, type.get(), peer, 0, comm);
  if (!first) MPI_Irecv(other.origin(), 1, type.get(), peer, 0, comm, &request);
  std::array value = {rank};
  exchange.run(value);
  EXPECT_EQ(value[0], peer);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_P(Halos, UseMpiOnlyWhereNothingIsShared) {
  const mpi::Face face{float64, peer, 0, 50'000};
  mpi::Exchange exchange({face}, {face}, comm);
  std::vector<double> from(face.count, rank);
  std::vector<double> to(face.count);
  const int64_t before = started_sends;
  exchange.run(from, to);
  const bool shares = GetParam() == Transport::shared ||
                      (GetParam() == Transport::mixed && (rank == 1 || rank == 4 || rank > 5));
  EXPECT_EQ(started_sends - before, shares ? 0 : 1);
  EXPECT_EQ(std::ranges::count(to, peer), face.count);
}

TEST_P(Halos, GetBySharedArraysThatTheyCanNotHaveOrRead) {
  const mpi::Face face{float64, peer, 0, 50'000};
  mpi::Exchange exchange({face}, {face}, comm);
  refuse_segments = rank == 0;
  auto from = mpi::allocate<double>(face.count);
  hide_segments = true;
  std::vector<double> to(face.count);
  for (int step = 0; step < 3; ++step) {
    std::ranges::fill(from, step + 10 * rank);
    exchange.run(from, to);
    EXPECT_EQ(std::ranges::count(to, step + 10 * peer), face.count);
  }
}

TEST_P(Halos, MoveBetweenTwoMemoriesApartFromOtherMessages) {
  Items out(layouts(65536)[1], 2, rank);
  Items in(layouts(65536)[0], 2, size);
  const auto expected = in.after(Items(out.type, 2, peer).packed());
  const Request wildcard = mpi::irecv(byte, 0, in.memory(), MPI_ANY_SOURCE, MPI_ANY_TAG, comm);
  mpi::Exchange exchange({{out.type, peer, 0, 2}}, {{in.type, peer, 0, 2}}, comm);
  exchange.wait();
  std::array<double, 1> small{};
  EXPECT_REFUSED(exchange.start(out.memory(), small), out_of_bounds, "8 bytes");
  EXPECT_REFUSED(exchange.start(small, in.memory()), out_of_bounds, "8 bytes");
  const int64_t before = allocations;
  exchange.start(out.memory(), in.memory());
  exchange.wait();
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(in.bytes == expected);

  exchange.start(out.memory(), in.memory());
  EXPECT_REFUSED(exchange.start(out.memory(), in.memory()), invalid_argument, "waited");
}

TEST_P(Halos, ThatOneRankGetsWrongAreRefusedByAll) {
  const auto make = [&](const std::vector<mpi::Face>& wrong) {
    const std::vector<mpi::Face> good = {{int32, peer, 0, 2}};
    return mpi::Exchange(good, rank == 1 ? wrong : good, comm);
  };
  EXPECT_REFUSED(make({{float32, peer, 0, 2}}), mismatch, "on rank 1: face 0 from rank 0");
  EXPECT_REFUSED(make({{int32, peer, 0, 3}}), mismatch, "8 and 12 bytes");
  EXPECT_REFUSED(make({}), mismatch, "but it receives 0");
  EXPECT_REFUSED(make({{int32, size}}), invalid_argument, "no rank");
  EXPECT_REFUSED(make({{vector(2, 1, 0, int32), peer}}), overlap, "on rank 1");
  EXPECT_REFUSED(make({{int32, peer}, {int32, peer}}), overlap, "on rank 1: with all faces");
  EXPECT_REFUSED(make({{cells(0, 0, 1, pitch), peer}, {cells(0, 3, rows, 1), rank, 1}}), overlap,
                 "offset 24 ");
  EXPECT_REFUSED(make({{int32, peer, -1, 2}}), invalid_argument, "on rank 1: the tag -1");
  if (rank == 1) setenv(shared_limit, "1GiB", 1);
  EXPECT_REFUSED(make({{int32, peer, 0, 2}}), invalid_argument, "on rank 1: STRIDEPACK_MAX");
}

TEST_P(Halos, ShiftRoundARingInPlace) {
  for (const int64_t doubles : {256, 102'400}) {
    for (const Datatype& type : layouts(doubles)) {
      mpi::Exchange exchange = ring(type);
      Items items(type, 1, rank);
      for (int step = 1; step <= 4; ++step) {
        const auto expected = items.after(Items(type, 1, (rank + 4 * size - step) % size).packed());
        exchange.start(items.memory());
        exchange.wait();
        EXPECT_TRUE(items.bytes == expected) << to_string(type) << step;
      }
    }
  }
}

TEST_P(Halos, KeepTheirStepsApartWhenOnlyOneSideSends) {
  const std::vector<mpi::Face> face = {{int64, peer, 0, 2000}};
  const std::vector<mpi::Face> none;
  mpi::Exchange exchange(first ? face : none, first ? none : face, comm);
  for (int step = 0; step < 8; ++step) {
    std::vector<int64_t> values(2000, first ? step : -1);
    exchange.start(values);
    if (!first) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    exchange.wait();
    EXPECT_EQ(std::ranges::count(values, step), 2000);
  }
}

// The sender finishes its step before the receiver starts.
TEST_P(Halos, LetOneWaySendersRunAheadAsEagerSendsDo) {
  const bool shares = GetParam() == Transport::shared;
  const std::vector<mpi::Face> face = {{int64, peer, 0, shares ? 30'000 : 16}};
  const std::vector<mpi::Face> none;
  mpi::Exchange exchange(first ? face : none, first ? none : face, comm);
  auto values = mpi::allocate<int64_t>(face[0].count);
  if (first) std::ranges::fill(values, 7);
  if (first) exchange.run(values);
  MPI_Barrier(comm);
  if (!first) exchange.run(values);
  EXPECT_EQ(std::ranges::count(values, 7), face[0].count);
}

// Reading or writing the freed memory would crash, or trouble the sanitizer.
TEST_P(Halos, OfARingSurviveAnExceptionThatFreesTheMemory) {
  for (const Datatype& type : layouts(1 << 20)) {
    try {
      mpi::Exchange exchange = ring(type);
      Items items(type, 1, rank);
      const auto expected = items.after(Items(type, 1, left).packed());
      exchange.start(items.memory());
      if (rank % 2 == 0) throw std::runtime_error("the solver failed");
      exchange.wait();
      EXPECT_TRUE(items.bytes == expected) << to_string(type);
    } catch (const std::runtime_error& error) {
      EXPECT_STREQ(error.what(), "the solver failed");
    }
    MPI_Barrier(comm);
  }
}

TEST_P(Halos, OfARingLeaveTheMemoryAloneWhenDestroyedInAStep) {
  for (const Datatype& type : layouts(65536)) {
    Items items(type, 1, rank);
    const auto before = items.bytes;
    ring(type).start(items.memory());
    MPI_Barrier(comm);
    EXPECT_TRUE(items.bytes == before) << to_string(type);
  }
}

TEST_P(Halos, OfARingFailOnEveryRankOnceOneHasLeft) {
  // Open MPI is given the two in the middle in parts.
  for (const int64_t doubles : {4, 700, 20'000, 102'400}) {
    for (const bool within_step : {false, true}) {
      std::optional<mpi::Exchange> kept;
      const Refusal ending = refusal([&] {
        mpi::Exchange own = ring(contiguous(doubles, float64));
        mpi::Exchange& exchange = rank == 0 ? own : kept.emplace(std::move(own));
        std::vector<double> from(doubles);
        std::vector<double> to(doubles);
        for (int step = 0; step < 100; ++step) {
          if (rank == 0 && step == 2) {
            if (within_step) exchange.start(from, to);
            throw Error(ErrorCode::value, "the solver failed");
          }
          exchange.run(from, to);
        }
      });
      EXPECT_TRUE(rank == 0 ? ending.is(ErrorCode::value)
                            : ending.is(ErrorCode::mismatch, "left the exchange"))
          << ending.message;
      if (kept) EXPECT_REFUSED(kept->wait(), invalid_argument, "has ended");
      MPI_Barrier(comm);
    }
  }
}

// The neighbours are not waiting for it, so it must not wait for them.
TEST_P(Halos, OfARingLetAnExceptionPassAtOnce) {
  std::vector<double> values(102'400);
  std::optional<mpi::Exchange> kept;
  const Refusal ending = refusal([&] {
    mpi::Exchange exchange = ring(contiguous(std::ssize(values), float64));
    if (rank != 0) return static_cast<void>(kept.emplace(std::move(exchange)));
    exchange.start(values);
    throw Error(ErrorCode::value, "the solver failed");
  });
  EXPECT_EQ(ending.is(ErrorCode::value), rank == 0);
  MPI_Barrier(comm);
}

// The child stands for a rank. It does not call MPI.
TEST(SharedArrays, AreTheirUsersAloneAndEndWithAKilledProcess) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    [[maybe_unused]] const auto array = mpi::allocate<double>(1 << 16);
    if (write(pipe_ends[1], &last_segment, sizeof last_segment) > 0) pause();
    _exit(1);
  }
  int segment = -1;
  EXPECT_EQ(read(pipe_ends[0], &segment, sizeof segment), sizeof segment);
  shmid_ds facts{};
  EXPECT_EQ(shmctl(segment, IPC_STAT, &facts), 0);
  EXPECT_EQ(facts.shm_cpid, child);
  EXPECT_EQ(facts.shm_perm.mode & 0777, 0600);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_NE(shmctl(segment, IPC_STAT, &facts), 0);
  for (const int end : pipe_ends) close(end);
}

/// One rank finalizes in the middle of a step, as after an exception that it caught.
TEST(FinalizeWithinAStep, EndsTheWaitOfTheNeighbour) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  static std::vector<double> values(102'400);
  const mpi::Face face{float64, 1 - rank, 0, std::ssize(values)};
  static mpi::Exchange exchange({face}, {face}, MPI_COMM_WORLD);
  exchange.start(values);
  if (rank == 0) return;
  exchange.wait();
  exchange.start(values);
  EXPECT_REFUSED(exchange.wait(), mismatch, "rank 0 left the exchange after 1 step,");
}

TEST(FinalizeAmongCallbacks, KeepsOneOrderThoughOneRankBeganSooner) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) static_cast<void>(mpi::Exchange({}, {}, MPI_COMM_SELF));
  const auto meet = [](MPI_Comm, int, void*, void*) {
    static_cast<void>(mpi::Exchange({}, {}, MPI_COMM_WORLD));
    return MPI_Barrier(MPI_COMM_WORLD);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  const mpi::Face face{int32, 1 - rank};
  static mpi::Exchange exchange({face}, {face}, MPI_COMM_WORLD);
  std::array values = {rank};
  exchange.run(values, values);
  EXPECT_EQ(values[0], 1 - rank);
}

}  // namespace
}  // namespace stridepack::support

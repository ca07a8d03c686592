// Sends and receives, against the oracle and against plain MPI at the other end.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <new>
#include <numeric>
#include <optional>
#include <thread>

#include "mpi/ranks.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using mpi::Request;
using mpi::Status;
using std::int64_t;

using Messages = Ranks;

// Run by itself, with a setting that is no number.
TEST(BadSetting, LeavesTheMessageToBeReceived) {
  const int sent = 7;
  std::vector<int> received(1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  EXPECT_REFUSED(mpi::recv(int32, 1, received, 0, 0, MPI_COMM_SELF), invalid_argument,
                 "STRIDEPACK_MAX_STAGED_BYTES");
  MPI_Recv(received.data(), 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received[0], sent);
}

TEST_F(Messages, GoToAndFromPlainMpi) {
  for (const int doubles : {512, 65536}) {
    for (const Datatype& type : layouts(doubles)) {
      Items sent(type, 1, 1);
      Items received(type, 1, 2);
      std::vector<std::byte> plain(type.size());
      if (first) {
        const auto expected = received.after(sent.packed());
        mpi::send(type, 1, sent.memory(), peer, 3, comm);
        const Status status = mpi::recv(type, 1, received.memory(), peer, 4, comm);
        EXPECT_TRUE(received.bytes == expected) << to_string(type);
        EXPECT_EQ(status.counts, (Counts{1, doubles, true, true}));
      } else {
        MPI_Status status;
        int count = 0;
        MPI_Recv(plain.data(), doubles, MPI_DOUBLE, peer, 3, comm, &status);
        MPI_Get_count(&status, MPI_DOUBLE, &count);
        EXPECT_EQ(count, doubles);
        EXPECT_TRUE(plain == sent.packed()) << to_string(type);
        MPI_Send(plain.data(), doubles, MPI_DOUBLE, peer, 4, comm);
      }
    }
  }
}

TEST_F(Messages, OfRandomTypesFillOnlyWhatArrived) {
  TypeOptions options = {.disjoint_items = 4};
  // Hosts need not copy the padding of these.
  std::erase(options.basics, Basic::long_double);
  std::erase(options.basics, Basic::long_double_complex);
  std::deque<Items> sources;
  std::deque<Items> destinations;
  std::vector<Request> sends;
  std::vector<Request> receives;
  std::vector<int64_t> lengths;
  constexpr int cases = 300;
  for (int seed = 0; seed < cases; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random, options);
    Items& source = sources.emplace_back(type, random.between(0, 4), seed);
    Items& destination = destinations.emplace_back(type, 4, cases + seed);
    int64_t& length = lengths.emplace_back(type.size() * source.count);
    if (seed % 3 == 0) {
      length = random.between(0, length);
      while (!source.counts(length).ends_on_element) --length;
      sends.push_back(mpi::isend(byte, length, source.packed(), peer, seed, comm));
    } else {
      sends.push_back(mpi::isend_in_place(type, source.count, source.memory(), peer, seed, comm));
    }
    receives.push_back(seed % 2 == 0 ? mpi::irecv(type, 4, destination.memory(), peer, seed, comm)
                                     : Request());
  }
  for (int seed = 0; seed < cases; ++seed) {
    Items& items = destinations[seed];
    const Status status = seed % 2 == 0
                              ? receives[seed].wait()
                              : mpi::recv(items.type, 4, items.memory(), peer, seed, comm);
    std::vector<std::byte> message = sources[seed].packed();
    message.resize(lengths[seed]);
    EXPECT_TRUE(items.bytes == Items(items.type, 4, cases + seed).after(message) &&
                status.bytes == lengths[seed] && status.counts == items.counts(lengths[seed]))
        << lengths[seed] << " bytes of " << to_string(items.type) << ", seed " << seed;
  }
  mpi::wait_all(sends);
}

TEST_F(Messages, ThatAreTooLongAreRefusedAndStayInBounds) {
  for (const int doubles : {512, 65536}) {
    for (const Datatype& type : layouts(doubles)) {
      std::vector<std::byte> room(2 * type.true_ub());
      const std::span memory = std::span(room).first(type.true_ub());
      for (const int64_t bytes : {type.size() + 1, 2 * type.size()}) {
        const std::vector<char> message(bytes, 1);
        std::ranges::fill(memory, std::byte{0});
        std::array sends = {mpi::isend(char_, bytes, message, peer, 0, comm),
                            mpi::isend(char_, bytes, message, peer, 1, comm)};
        EXPECT_REFUSED(mpi::recv(type, 1, memory, peer, 0, comm), out_of_bounds, "longer than");
        EXPECT_EQ(std::ranges::count(memory, std::byte{0}), std::ssize(memory));
        Request request = mpi::irecv(type, 1, memory, peer, 1, comm);
        EXPECT_REFUSED(request.wait(), out_of_bounds, "longer than");
        EXPECT_TRUE(request.test());
        EXPECT_EQ(std::ranges::count(std::span(room).last(memory.size()), std::byte{0}),
                  std::ssize(memory));
        mpi::wait_all(sends);
      }
    }
  }
}

TEST_F(Messages, ThatAreTooLongForRecvNeedNoErrorHandler) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
  const std::array out = {1, 2};
  std::array in = {0};
  EXPECT_REFUSED(mpi::sendrecv(int32, 2, out, peer, 0, int32, 1, in, peer, 0, comm), out_of_bounds,
                 "the 4 bytes");
}

TEST_F(Messages, ForRecvMayEndInsideAnElement) {
  for (const Datatype& type : layouts(65536)) {
    const std::vector<std::byte> message(30, std::byte{7});
    if (first) {
      mpi::send(byte, std::ssize(message), message, peer, 0, comm);
      continue;
    }
    Items items(type, 1, 1);
    const auto expected = items.after(message);
    EXPECT_EQ(mpi::recv(type, 1, items.memory(), peer, 0, comm).bytes, 30);
    EXPECT_TRUE(items.bytes == expected) << to_string(type);
  }
}

TEST_F(Messages, WaitForARecvThatHasMemory) {
  for (const auto& [doubles, sent] : {std::pair(512, 512), {512, 3}, {4096, 4096}, {4096, 1000}}) {
    const std::vector<std::byte> message = Random(1).bytes(8 * sent);
    for (const int layout : {0, 1, 2}) {
      bool failed = true;
      for (int nth = 1; failed; ++nth) {
        // A new type each time, since each is compiled only once.
        Items items(layouts(doubles)[layout], 1, 2);
        const auto expected = items.after(message);
        Request sending = mpi::isend(byte, std::ssize(message), message, rank, 0, comm);
        try {
          failing_allocation = allocations + nth;
          mpi::recv(items.type, 1, items.memory(), rank, 0, comm);
          failed = false;
          failing_allocation = 0;
        } catch (const std::bad_alloc&) {
          int waiting = 0;
          // A host may need several calls to notice a message.
          for (int tries = 0; tries < 10000 && waiting == 0; ++tries) {
            MPI_Iprobe(rank, 0, comm, &waiting, MPI_STATUS_IGNORE);
          }
          ASSERT_NE(waiting, 0) << nth << ", " << sent << " of " << to_string(items.type);
          mpi::recv(items.type, 1, items.memory(), rank, 0, comm);
        }
        sending.wait();
        ASSERT_TRUE(items.bytes == expected);
      }
    }
  }
}

TEST_F(Messages, AreCountedBeforeTheyAreReceived) {
  const Datatype pair = contiguous(2, int32);
  EXPECT_FALSE(mpi::iprobe(pair, peer, 5, comm));
  EXPECT_EQ(mpi::probe(pair, MPI_PROC_NULL, 5, comm).source, MPI_PROC_NULL);
  MPI_Barrier(comm);
  const std::array sent = {0, 1, 2, 3, 4, 5, 6, 7};
  Request leaving = mpi::isend(indexed_block(1, {3, 0, 2}, pair), 1, sent, peer, 5, comm);
  const Status status = mpi::probe(pair, peer, MPI_ANY_TAG, comm);
  EXPECT_EQ(status.tag, 5);
  EXPECT_EQ(status.counts, (Counts{3, 6, true, true}));
  EXPECT_EQ(mpi::iprobe(contiguous(4, int32), peer, 5, comm).value_or(Status{}).counts,
            (Counts{1, 6, false, true}));
  std::vector<int> arrived(2 * status.counts.items);
  mpi::recv(pair, status.counts.items, arrived, status.source, status.tag, comm);
  EXPECT_EQ(arrived, (std::vector{6, 7, 0, 1, 4, 5}));
  leaving.wait();
}

TEST_F(Messages, OfListsAreRightBeforeAndAfterTheirExport) {
  std::vector<int> indices(500);
  std::iota(indices.begin(), indices.end(), 0);
  Random(1).shuffle(indices);
  const Datatype list = indexed_block(1, indices, resized(0, 264, contiguous(32, float64)));
  for (int step = 0; step < 6; ++step) {
    Items sent(list, 1, 2 * step + rank % 2);
    Items received(list, 1, 100);
    const auto expected = received.after(Items(list, 1, 2 * step + peer % 2).packed());
    mpi::sendrecv(list, 1, sent.memory(), peer, 0, list, 1, received.memory(), peer, 0, comm);
    EXPECT_TRUE(received.bytes == expected) << step;
  }
}

TEST_F(Messages, MatchWildcards) {
  const Datatype column = vector(2, 1, 2, int32);
  if (rank != 0) {
    mpi::send(column, 1, std::array{rank, 0, -rank}, 0, 10 + rank, comm);
    return;
  }
  int sources = 0;
  for (int i = 1; i < size; ++i) {
    std::array in = {0, 7, 0};
    const Status status = i % 2 == 1
                              ? mpi::recv(column, 1, in, MPI_ANY_SOURCE, MPI_ANY_TAG, comm)
                              : mpi::irecv(column, 1, in, MPI_ANY_SOURCE, MPI_ANY_TAG, comm).wait();
    EXPECT_EQ(in, (std::array{status.source, 7, -status.source}));
    EXPECT_EQ(status.tag, 10 + status.source);
    sources |= 1 << status.source;
  }
  EXPECT_EQ(sources, (1 << size) - 2);
}

TEST_F(Messages, ShiftAlongALineThatEndsInProcNull) {
  const int next = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
  const int previous = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  for (const Datatype& type : layouts(16384)) {
    Items out(type, 1, rank);
    Items in(type, 1, size);
    const auto expected = rank > 0 ? in.after(Items(type, 1, previous).packed()) : in.bytes;
    const Status status =
        mpi::sendrecv(type, 1, out.memory(), next, 0, type, 1, in.memory(), previous, 0, comm);
    EXPECT_TRUE(in.bytes == expected);
    EXPECT_EQ(status.source, previous);
    EXPECT_EQ(status.counts.items, rank > 0 ? 1 : 0);
  }
  std::vector<int> none;
  mpi::isend(int32, 5, none, MPI_PROC_NULL, 0, comm).wait();
  EXPECT_EQ(mpi::irecv(int32, 5, none, MPI_PROC_NULL, 0, comm).wait().source, MPI_PROC_NULL);
}

TEST_F(Messages, AreNotStartedWithBadArguments) {
  std::vector<double> small(10);
  for (const Datatype& type : layouts(16384)) {
    EXPECT_REFUSED(mpi::send(type, 1, small, peer, 0, comm), out_of_bounds, "80 bytes");
    EXPECT_REFUSED(mpi::isend(type, 1, small, peer, 0, comm), out_of_bounds, "80 bytes");
    EXPECT_REFUSED(mpi::recv(type, 1, small, peer, 0, comm), out_of_bounds, "80 bytes");
    EXPECT_REFUSED(mpi::irecv(type, 1, small, peer, 0, comm), out_of_bounds, "80 bytes");
    EXPECT_REFUSED(mpi::sendrecv(float64, 1, small, peer, 0, type, 1, small, peer, 0, comm),
                   out_of_bounds, "80 bytes");
  }
  EXPECT_REFUSED(mpi::recv(vector(2, 1, 0, float64), 1, small, peer, 0, comm), overlap, "twice");
  EXPECT_REFUSED(mpi::send(float64, -1, small, peer, 0, comm), invalid_argument, "-1");
  EXPECT_REFUSED(mpi::send(float64, 1, small, size, 0, comm), mpi, "MPI_Send");
  EXPECT_REFUSED(mpi::sendrecv(float64, 1, small, peer, 0, float64, 1, small, size, 0, comm), mpi,
                 "MPI_Iprobe");
}

TEST_F(Messages, AreTestedAndWaitedFor) {
  std::array<std::array<int, 3>, 2> in{};
  const Datatype column = vector(2, 1, 2, int32);
  std::array requests = {mpi::irecv(int32, 1, in[0], peer, 0, comm),
                         mpi::irecv(column, 1, in[1], peer, 1, comm)};
  EXPECT_FALSE(requests[1].test());
  MPI_Barrier(comm);
  for (const int tag : {0, 1}) mpi::send(int32, 2, std::array{4, 5}, peer, tag, comm);
  EXPECT_REFUSED(mpi::wait_all(requests), out_of_bounds, "tag 0");
  EXPECT_EQ(in[1], (std::array{4, 0, 5}));

  Request last = mpi::irecv(column, 1, in[1], peer, 2, comm);
  mpi::send(int32, 1, std::array{6}, peer, 2, comm);
  while (!last.test()) std::this_thread::yield();
  EXPECT_EQ(in[1], (std::array{6, 0, 5}));
  EXPECT_EQ(last.wait().counts, (Counts{0, 1, false, true}));
}

TEST_F(Messages, SurviveTheirRequestsAndTypes) {
  for (const int i : {0, 1, 2}) {
    Items in(layouts(65536)[i], 1, 2);
    const auto expected = in.after(Items(in.type, 1, 1).packed());
    {
      Items gone(layouts(65536)[i], 1, 1);
      const Request cancelled = mpi::irecv(gone.type, 1, gone.memory(), peer, 1, comm);
      const Request orphan = mpi::isend(gone.type, 1, gone.memory(), peer, 0, comm);
      std::ranges::fill(gone.bytes, std::byte{0});
    }
    MPI_Barrier(comm);
    mpi::irecv(layouts(65536)[i], 1, in.memory(), peer, 0, comm).wait();
    EXPECT_TRUE(in.bytes == expected);

    Items kept(in.type, 1, 3);
    const auto next = in.after(kept.packed());
    static_cast<void>(mpi::isend_in_place(kept.type, 1, kept.memory(), peer, 1, comm));
    mpi::recv(in.type, 1, in.memory(), peer, 1, comm);
    EXPECT_TRUE(in.bytes == next);
    MPI_Barrier(comm);
  }
}

TEST_F(Messages, PassTwoGibibytes) {
  HugeMessage huge;
  const int64_t bytes = huge.repeated.size();
  if (first) {
    mpi::send(huge.repeated, 1, huge.source, peer, 0, comm);
  } else {
    EXPECT_EQ(mpi::recv(byte, bytes, huge.destination, peer, 0, comm).counts.items, bytes);
    EXPECT_TRUE(huge.arrived());
  }
}

TEST_F(Messages, ShiftRoundARingInPlace) {
  const mpi::Channel channel(comm);
  for (const int64_t doubles : {256, 102'400}) {
    for (const Datatype& sent : layouts(doubles)) {
      for (const Datatype& received : layouts(doubles)) {
        for (const int way : {0, 1, 2}) {
          // The receive starts one element further on, so it overwrites what is not yet sent.
          std::vector<std::byte> memory = Random(rank).bytes(24 * doubles + 48);
          std::vector<std::byte> expected = memory;
          const std::vector<std::byte> theirs = Random(left).bytes(std::ssize(memory));
          Oracle(received, 1).unpack(Oracle(sent, 1).pack(theirs.data()), &expected[8]);
          if (way == 0) {
            mpi::sendrecv(sent, 1, memory, right, 0, received, 1, {memory, 8}, left, 0, comm);
          } else {
            channel.sendrecv(sent, 1, memory, right, 0, received, 1, {memory, 8}, left, 0,
                             {.encoding = way == 1 ? Encoding::native : Encoding::external32});
          }
          EXPECT_TRUE(memory == expected) << to_string(sent) << to_string(received) << way;
        }
      }
    }
  }
}

TEST_F(Messages, ThatInterleaveInOneArrayAreNotCopied) {
  const mpi::Channel channel(comm);
  const Datatype rows = vector(1024, 1024, 2048, float64);
  std::vector<double> grid(std::size_t{1024} * 2048, rank);
  const Memory odd_rows(grid, 8192);
  const int64_t before = allocated_bytes;
  mpi::sendrecv(rows, 1, grid, peer, 0, rows, 1, odd_rows, peer, 0, comm);
  EXPECT_EQ(std::ranges::count(grid, peer), rows.elements());
  channel.sendrecv(rows, 1, odd_rows, peer, 0, rows, 1, grid, peer, 0);
  EXPECT_EQ(std::ranges::count(grid, peer), rows.elements());
  const bool staged = std::getenv("STRIDEPACK_LONG_BLOCK_BYTES") != nullptr;
  EXPECT_LT(allocated_bytes - before, staged ? 3 * rows.size() : rows.size() / 2);
}

/// The statics die after `MPI_Finalize`, and one rank finalizes with a send under way
/// and another that is never received.
TEST(Finalize, MayComeBeforeTheEndOfEverything) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  static Items items(layouts(65536)[1], 1, 1);
  static std::optional<mpi::Exchange> exchange;
  // Set first, so it runs after the library's own callbacks. Its buffer differs from the others.
  const auto send_last = [](MPI_Comm, int, void*, void*) {
    const std::vector<std::byte> zeros(items.type.size());
    for (const int tag : {0, 1}) {
      static_cast<void>(mpi::isend(byte, std::ssize(zeros), zeros, 0, tag, MPI_COMM_SELF));
      std::vector<std::byte> received(zeros.size());
      mpi::recv(byte, std::ssize(received), received, 0, tag, MPI_COMM_SELF);
    }
    Items ghosts(items.type, 1, 2);
    const auto expected = ghosts.after(items.packed());
    exchange->start(items.memory(), ghosts.memory());
    exchange->wait();
    // The results of the tests have been reported by now.
    if (ghosts.bytes != expected) std::abort();
    return MPI_SUCCESS;
  };
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_last, &keyval, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
  MPI_Comm_free_keyval(&keyval);
  static const mpi::Channel channel(MPI_COMM_WORLD);
  exchange = mpi::Exchange({{items.type, rank}}, {{items.type, rank}}, MPI_COMM_WORLD);
  if (rank % 2 == 0) {
    for (const int tag : {0, 1}) {
      static_cast<void>(mpi::isend(items.type, 1, items.memory(), rank + 1, tag, MPI_COMM_WORLD));
    }
    return;
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::vector<std::byte> message(items.type.size());
  mpi::recv(byte, std::ssize(message), message, rank - 1, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(message == items.packed());
}

}  // namespace
}  // namespace stridepack::support

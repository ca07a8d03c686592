// The checked stream, with faults at either end and on the way.
#include <fmt/format.h>
#include <sys/shm.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfloat>
#include <cstdlib>
#include <thread>

#include "mpi/ranks.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using mpi::Status;
using mpi::StreamOptions;
using std::int64_t;

class Streams : public Ranks {
 protected:
  /// Whatever a test did, the channel must still work.
  void TearDown() override {
    tamper = nullptr;
    std::array in = {-1};
    channel.sendrecv(int32, 1, std::array{rank}, peer, 0, int32, 1, in, peer, MPI_ANY_TAG);
    EXPECT_EQ(in[0], peer);
    Ranks::TearDown();
  }

  /// From the first rank of the pair to the second.
  void stream(Items& out, Items& in, const StreamOptions& options = {}) const {
    if (first) channel.send(out.type, out.count, out.memory(), peer, 0, options);
    if (!first) channel.recv(in.type, in.count, in.memory(), peer, 0);
  }

  /// Flips bits in one byte of the `message`th message that the first rank sends from now on.
  void damage(int message, int offset, int bits = 1) const {
    if (!first) return;
    tamper = [=, sent = 0](std::span<std::byte> bytes) mutable {
      if (sent++ == message) bytes[offset] ^= static_cast<std::byte>(bits);
    };
  }

  mpi::Channel channel{comm};
};

TEST_F(Streams, CarryRandomTypesRoundARing) {
  const TypeOptions types = {
      .basics = {Basic::int8, Basic::int32, Basic::float64, Basic::complex64}, .disjoint_items = 4};
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random, types);
    Items out(type, random.between(0, 4), rank);
    Items in(type, 4, size);
    const auto message = Items(type, out.count, left).packed();
    const auto expected = in.after(message);
    const StreamOptions options = {static_cast<Encoding>(seed % 3),
                                   std::ssize(message) / random.between(1, 11) + 1};
    const Status status = channel.sendrecv(type, out.count, out.memory(), right, seed, type, 4,
                                           in.memory(), MPI_ANY_SOURCE, seed, options);
    EXPECT_TRUE(in.bytes == expected && status.source == left && status.tag == seed &&
                status.counts == in.counts(std::ssize(message)))
        << to_string(type) << ", seed " << seed;
  }
}

TEST_F(Streams, MayEndInsideAnItemOrGoToTheSameRankOrNowhere) {
  std::array<long, 5> in{};
  const Status status =
      channel.sendrecv(long_, 2, std::array{-1L, 2L}, rank, 1, vector(3, 1, 2, long_), 1, in, rank,
                       1, {.encoding = Encoding::external32});
  EXPECT_EQ(in, (std::array<long, 5>{-1, 0, 2, 0, 0}));
  EXPECT_EQ(status.bytes, 8);
  EXPECT_EQ(status.counts, (Counts{0, 2, false, true}));
  channel.send(long_, 1, in, MPI_PROC_NULL, 0);
  EXPECT_EQ(channel.recv(long_, 1, in, MPI_PROC_NULL, 0).source, MPI_PROC_NULL);
}

TEST_F(Streams, ThatDoNotMatchWriteNothing) {
  Items out(vector(1000, 1, 2, int32), 1, 1);
  Items floats(float32, 1000, 2);
  Items few(int32, 999, 2);
  EXPECT_REFUSED(stream(out, floats), mismatch, "signature");
  EXPECT_REFUSED(stream(out, few), out_of_bounds,
                 "1000 elements, but the receive has room for 999");
  EXPECT_TRUE(floats.bytes == Random(2).bytes(4000) && few.bytes == Random(2).bytes(3996));
}

TEST_F(Streams, ReportALocalErrorAtBothEnds) {
  Items good(int32, 100, 1);
  Items small(int32, 100, 2);
  small.bytes.resize(399);
  Items overlapping(vector(100, 1, 0, int32), 1, 3);
  EXPECT_REFUSED(stream(small, good), out_of_bounds, "has 399 bytes");
  EXPECT_REFUSED(stream(good, small), out_of_bounds, "has 399 bytes");
  EXPECT_REFUSED(stream(small, small), out_of_bounds, first ? "399" : "the stream's sender, rank");
  EXPECT_REFUSED(stream(good, overlapping), overlap, first ? "the stream's receiver" : "twice");
  EXPECT_REFUSED(stream(good, good, {.fragment_bytes = 0}), invalid_argument, "fragment_bytes");
  EXPECT_REFUSED(channel.send(int32, 1, good.memory(), size, 0), invalid_argument, "no rank");
  EXPECT_REFUSED(channel.recv(int32, 1, good.memory(), peer, -7), invalid_argument, "-7");
}

TEST_F(Streams, ReportAValueErrorPartWayAtBothEnds) {
  std::vector<long> values(1000);
  values[500] = int64_t{1} << 40;
  const auto both_ways = [&] {
    std::vector<long> in(1000);
    channel.sendrecv(long_, first ? 1000 : 400, values, peer, 0, long_, 1000, in, peer, 0,
                     {Encoding::external32, 300});
  };
  EXPECT_REFUSED(both_ways(), value, "");
}

TEST_F(Streams, ReportTheReceiversValueErrorAtBothEnds) {
  // The largest binary128 rounds up to infinity in a narrower format.
  if (LDBL_MANT_DIG >= 113) GTEST_SKIP();
  tamper = [](std::span<std::byte> bytes) {
    if (bytes.size() != 16) return;
    std::ranges::fill(bytes, std::byte{0xff});
    bytes[1] = std::byte{0xfe};
  };
  Items zeros(long_double, 20, 0);
  std::ranges::fill(zeros.bytes, std::byte{0});
  EXPECT_REFUSED(stream(zeros, zeros, {Encoding::external32, 16}), value, "this machine's");
}

TEST_F(Streams, CatchDamage) {
  Items items(vector(1000, 1, 2, int32), 1, 1);
  const StreamOptions ten_fragments = {.fragment_bytes = 400};
  for (const int fragment : {1, 6, 10}) {
    damage(fragment, 399);
    EXPECT_REFUSED(stream(items, items, ten_fragments), mismatch, "CRC-32C");
  }
  for (const int record : {0, 11}) {
    damage(record, 15);
    EXPECT_REFUSED(stream(items, items, ten_fragments), mismatch,
                   "record of the stream was damaged");
  }
  damage(0, 5, 3);
  EXPECT_REFUSED(stream(items, items), mismatch, "versions 2 and 1");
}

/// Streams that are long enough to pass through shared memory.
class LongStreams : public Streams {
 protected:
  /// Notes the first rank's messages. With `spoils_cookie`, it flips a bit of the ring's cookie.
  void watch(bool spoils_cookie = false) {
    if (!first) return;
    messages = 0;
    tamper = [=, this](std::span<std::byte> bytes) {
      if (messages++ != 0) return;
      read_segment(bytes);
      if (spoils_cookie) in_segment([](std::byte* start) { start[0] ^= std::byte{1}; });
    };
  }

  void read_segment(std::span<const std::byte> record) {
    unpack(int32, record.subspan(44), segment, {.encoding = Encoding::external32});
  }

  void in_segment(const std::function<void(std::byte*)>& change) const {
    auto* const start = static_cast<std::byte*>(shmat(segment[0], nullptr, 0));
    change(start);
    shmdt(start);
  }

  void expect_delivery(const StreamOptions& options, bool shared) {
    Items in(vector(rows + 1, 250, 260, float32), 1, 2);
    const auto expected = in.after(out.packed());
    stream(out, in, options);
    EXPECT_TRUE(first ? (messages == 2) == shared : in.bytes == expected);
    shmid_ds facts{};
    MPI_Barrier(comm);
    EXPECT_NE(shmctl(segment[0], IPC_STAT, &facts), 0) << "the segment is still there";
  }

  static constexpr int rows = 8500;
  Items out{vector(rows, 250, 251, float32), 1, 1};
  std::array<int, 1> segment = {-1};
  int messages = 0;
};

TEST_F(LongStreams, ShareMemoryIfTheyMayAndCan) {
  watch();
  expect_delivery({}, true);
  watch();
  expect_delivery({.share_memory = false}, false);
  watch();
  if (!first) setenv("STRIDEPACK_MAX_SHARED_BYTES", "0", 1);
  expect_delivery({}, false);
  unsetenv("STRIDEPACK_MAX_SHARED_BYTES");
  // With another cookie, the segment looks as one on another machine would.
  watch(true);
  expect_delivery({}, false);
}

TEST_F(LongStreams, ReportDamageAndValueErrors) {
  // Once its verdict has left, the receiver waits for the first fragment and flips a bit of it.
  after_send = [this](std::span<const std::byte> record) {
    if (first || messages++ != 0) return;
    read_segment(record);
    in_segment([](std::byte* start) {
      const std::atomic_ref number(*reinterpret_cast<std::int64_t*>(start + 256));
      while (number.load() == 0) std::this_thread::yield();
      start[1000] ^= std::byte{1};
    });
  };
  EXPECT_REFUSED(stream(out, out), mismatch, "CRC-32C");
  after_send = nullptr;
  Items longs(long_, 2 << 20, 1);
  std::ranges::fill(std::span(longs.bytes).first(9 << 20), std::byte{0});
  EXPECT_REFUSED(stream(longs, longs, {Encoding::external32}), value, "element 1179648");
}

TEST_F(Streams, HaveTheDocumentedFormat) {
  std::vector<std::string> sent;
  tamper = [&](std::span<std::byte> bytes) {
    std::string& text = sent.emplace_back();
    for (const std::byte each : bytes) text += fmt::format("{:02x}", static_cast<int>(each));
  };
  Items digits(char_, 9, 0);
  std::ranges::copy(std::as_bytes(std::span("123456789", 9)), digits.bytes.begin());
  stream(digits, digits, {Encoding::external32, 5});
  if (!first) return;
  const std::string fields = fmt::format("53504353{:04x}0200{:08x}{:08x}{:016x}{:016x}{:016x}", 1,
                                         0, 5, 9, 9, signature(char_, 9));
  ASSERT_EQ(sent.size(), 4);
  const std::string no_ring = "ffffffff0000000000000000";
  EXPECT_EQ(sent[0].substr(0, 112), fields + "00000000" + no_ring);
  EXPECT_EQ(sent[1] + " " + sent[2], "3132333435 36373839");
  // The check value of CRC-32C.
  EXPECT_EQ(sent[3].substr(0, 112), fields + "e3069283" + no_ring);
  EXPECT_EQ(sent[3].size(), 120);
}

TEST_F(Streams, MixNeitherWithEachOtherNorWithOtherMessages) {
  std::array<int, 1> other{};
  mpi::Request wildcard = mpi::irecv(int32, 1, other, MPI_ANY_SOURCE, MPI_ANY_TAG, comm);
  constexpr int streams = 3;
  std::array<std::vector<int>, streams> received;
  std::vector<std::jthread> threads;
  threads.reserve(streams);
  for (int i = 0; i < streams; ++i) {
    threads.emplace_back([&, i] {
      received[i].resize(600);
      channel.sendrecv(int32, 600, std::vector(600, i), peer, 0, int32, 600, received[i], peer, 0,
                       {.fragment_bytes = 400});
    });
  }
  threads.clear();
  std::ranges::sort(received);
  for (int i = 0; i < streams; ++i) EXPECT_TRUE(received[i] == std::vector(600, i));
  EXPECT_FALSE(wildcard.test());
}

TEST_F(Streams, PassTwoGibibytesInLittleMemory) {
  HugeMessage huge;
  const int64_t bytes = huge.repeated.size();
  const int64_t before = allocated_bytes;
  if (first) {
    channel.send(huge.repeated, 1, huge.source, peer, 0);
  } else {
    EXPECT_EQ(channel.recv(byte, bytes, huge.destination, peer, 0).bytes, bytes);
    EXPECT_TRUE(huge.arrived());
  }
  EXPECT_LT(allocated_bytes - before, 3 << 20);
}

}  // namespace
}  // namespace stridepack::support

// The transports and their protocols, with threads for ranks.
#include "exchange/executor.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "exchange/agreement.hpp"
#include "exchange/random_graph.hpp"
#include "exchange/thread_network.hpp"
#include "stridepack/shared_array.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"

namespace stridepack::support {
namespace {

using exchange::Executor;
using exchange::Piece;
using std::int64_t;

/// Nothing is shared; there is room for the ring of a long piece but not for its slots; all fits.
constexpr std::array<int64_t, 3> shared_limits = {0, 600 << 10, 1 << 30};

Piece piece_at(const RandomGraph::End& end, int peer, int tag) {
  return {peer, tag, end.array, end.offset_bytes, end.type, end.count};
}

exchange::Plan plan_of(const RandomGraph& graph, int rank) {
  exchange::Plan plan;
  for (const auto& [tag, from, to] : graph.edges()) {
    if (from.rank == rank) plan.sends.push_back(piece_at(from, to.rank, tag));
    if (to.rank == rank) plan.receives.push_back(piece_at(to, from.rank, tag));
  }
  return plan;
}

/// Two arrays, one of which other ranks can read in place.
class Arrays {
 public:
  Arrays(const RandomGraph& graph, int rank)
      : graph_(graph),
        rank_(rank),
        ordinary_(graph.length()),
        shared_(mpi::allocate<double>(graph.length())) {}

  /// The two take turns as array 0.
  void fill(int step) {
    arrays_ = {ordinary_, shared_};
    if (step % 2 == 1) std::swap(arrays_[0], arrays_[1]);
    for (const int i : {0, 1}) graph_.fill(arrays_[i], step, rank_, i);
  }

  [[nodiscard]] std::array<ConstMemory, 2> read() const { return {arrays_[0], arrays_[1]}; }
  [[nodiscard]] std::array<Memory, 2> written() const { return {arrays_[0], arrays_[1]}; }

  [[nodiscard]] bool hold_result(int step, bool accumulates) const {
    return std::ranges::equal(arrays_[0], graph_.after(step, rank_, 0, accumulates)) &&
           std::ranges::equal(arrays_[1], graph_.after(step, rank_, 1, accumulates));
  }

 private:
  const RandomGraph& graph_;
  int rank_;
  std::vector<double> ordinary_;
  mpi::SharedVector<double> shared_;
  std::array<std::span<double>, 2> arrays_;
};

/// A rank mostly runs the step whole. Otherwise it spoils its sources once they have been read.
void take_step(Executor& executor, Arrays& sources, Arrays& destinations, int step, Random& random,
               bool accumulates) {
  sources.fill(step);
  destinations.fill(step);
  if (!accumulates && !random.one_in(3)) {
    executor.run(sources.read(), destinations.written());
    return;
  }
  if (accumulates) {
    executor.start_accumulation(sources.read(), destinations.written());
  } else {
    executor.start(sources.read(), destinations.written());
  }
  if (&sources != &destinations) sources.fill(-1);
  if (random.one_in(2)) executor.wait();
  while (!executor.test()) {
  }
}

class RandomPlans : public testing::TestWithParam<int> {
 protected:
  /// The first seeds give all ranks one limit, and the others mix them.
  static void on_each_graph(const auto& body) {
    for (int seed = 0; seed < 48 / GetParam() + 3; ++seed) {
      const RandomGraph graph(100 * GetParam() + seed, GetParam(), 2);
      on_threads(GetParam(), [&](int rank, const NetworkMaker& network) {
        SCOPED_TRACE(testing::Message() << "seed " << seed << ", rank " << rank);
        Random random(100 * seed + rank);
        const int64_t limit =
            seed < 6 ? shared_limits[seed % 3] : random.pick<int64_t>(shared_limits);
        Executor executor(network(), plan_of(graph, rank), limit);
        body(graph, executor, rank, random, *network());
        close_and_settle(executor);
      });
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, RandomPlans, testing::Values(1, 2, 3, 4, 8));

TEST_P(RandomPlans, MatchTheirListsOfIndices) {
  on_each_graph([](const RandomGraph& graph, Executor& executor, int rank, Random& random,
                   exchange::Network& /*other*/) {
    Arrays first(graph, rank);
    Arrays second(graph, rank);
    for (int step = 0; step < 9; ++step) {
      const bool accumulates = step == 3 || step == 7;
      Arrays& destinations = random.one_in(2) ? first : second;
      take_step(executor, first, destinations, step, random, accumulates);
      EXPECT_TRUE(destinations.hold_result(step, accumulates)) << "step " << step;
    }
  });
}

// Each step is either right or refused, and no rank needs more from one that has left.
TEST_P(RandomPlans, EndWhereverTheirRanksLeave) {
  on_each_graph([](const RandomGraph& graph, Executor& executor, int rank, Random& random,
                   exchange::Network& other) {
    const Refusal ending = refusal([&] {
      Arrays arrays(graph, rank);
      for (int step = 0; step < 5 && !random.one_in(10); ++step) {
        take_step(executor, arrays, arrays, step, random, step == 2);
        EXPECT_TRUE(arrays.hold_result(step, step == 2)) << "step " << step;
        if (step == 1 || !random.one_in(10)) continue;
        arrays.fill(step + 1);
        executor.start(arrays.read(), arrays.written());
        break;
      }
    });
    EXPECT_TRUE(!ending.code || ending.is(ErrorCode::mismatch, "left the")) << ending.message;
    executor.leave();
    barrier(other);
  });
}

/// Two ranks, with each limit on shared memory, and a short and a long piece.
class TwoRanks : public testing::TestWithParam<std::tuple<int64_t, int64_t>> {
 protected:
  const int64_t limit = std::get<0>(GetParam());
  const int64_t elements = std::get<1>(GetParam());

  [[nodiscard]] std::vector<Piece> doubles(int peer) const {
    return {{.peer = peer, .type = float64, .count = elements}};
  }
};
INSTANTIATE_TEST_SUITE_P(, TwoRanks,
                         testing::Combine(testing::ValuesIn(shared_limits),
                                          testing::Values(16, 50'000)));

TEST_P(TwoRanks, NeedNothingFromOneThatHasStarted) {
  on_threads(2, [&](int rank, const NetworkMaker& network) {
    const auto other = network();
    Executor executor(network(), {doubles(1 - rank), doubles(1 - rank)}, limit);
    auto from = mpi::allocate<double>(elements);
    auto to = mpi::allocate<double>(elements);
    const std::array<ConstMemory, 1> sources = {from};
    const std::array<Memory, 1> destinations = {to};
    for (int step = 0; step < 4; ++step) {
      std::ranges::fill(from, step + 10 * rank);
      if (rank == step % 2) {
        executor.start(sources, destinations);
      } else {
        executor.run(sources, destinations);
      }
      barrier(*other);
      executor.wait();
      EXPECT_EQ(std::ranges::count(to, step + 10 * (1 - rank)), elements);
    }
    close_and_settle(executor);
  });
}

TEST_P(TwoRanks, KeepTheOrderOfASenderThatRunsAhead) {
  on_threads(2, [&](int rank, const NetworkMaker& network) {
    const auto other = network();
    exchange::Plan plan;
    (rank == 0 ? plan.sends : plan.receives) = doubles(1 - rank);
    Executor executor(network(), plan, limit);
    std::vector<double> values(elements);
    const int ahead = elements == 16 ? 1000 : 0;
    for (int step = 0; step < 3 * ahead + 8; ++step) {
      if (step == (rank == 0 ? ahead : 0)) barrier(*other);
      std::ranges::fill(values, rank == 0 ? step : -1);
      executor.start(std::array<ConstMemory, 1>{values}, std::array<Memory, 1>{values});
      executor.wait();
      EXPECT_EQ(std::ranges::count(values, step), elements);
    }
    close_and_settle(executor);
  });
}

TEST_P(TwoRanks, CastWhatTheyReceiveAndOutlastARefusedValue) {
  on_threads(2, [&](int rank, const NetworkMaker& network) {
    exchange::Plan plan;
    for (const int peer : {0, 1}) {
      plan.sends.push_back({.peer = peer, .type = vector(elements / 16, 16, 17, float64)});
      plan.receives.push_back({.peer = peer,
                               .array = peer,
                               .type = vector(elements, 1, 1 + rank, int32),
                               .cast = Cast{Dtype::float64, Overflow::error}});
    }
    Executor executor(network(), plan, limit);
    std::vector<double> ordinary(2 * elements);
    auto shared = mpi::allocate<double>(2 * elements);
    std::array<std::vector<std::int32_t>, 2> got;
    for (int step = 0; step < 6; ++step) {
      const std::span<double> from = step % 2 == 0 ? std::span(ordinary) : std::span(shared);
      std::iota(from.begin(), from.end(), step + 100 * rank);
      const bool spoilt = step == 2 || step == 3;
      if (spoilt && rank == 0) from[5] = 1e30;
      got.fill(std::vector<std::int32_t>(2 * elements, -1));
      const Refusal outcome = refusal([&] {
        executor.run(std::array<ConstMemory, 1>{from}, std::array<Memory, 2>{got[0], got[1]});
      });
      EXPECT_TRUE(spoilt ? outcome.is(ErrorCode::value, "element 5") : !outcome.code);
      for (int peer = spoilt ? 1 : 0; peer < 2; ++peer) {
        std::vector<std::int32_t> expected(2 * elements, -1);
        for (int64_t i = 0; i < elements; ++i) {
          expected[i * (1 + rank)] = static_cast<std::int32_t>(step + 100 * peer + i + i / 16);
        }
        EXPECT_TRUE(got[peer] == expected) << "step " << step;
      }
    }
    EXPECT_REFUSED(executor.start_accumulation(std::array<ConstMemory, 2>{got[0], got[1]},
                                               std::array<Memory, 1>{ordinary}),
                   invalid_argument, "cast");
    close_and_settle(executor);
  });
}

/// Loops of these counts, from the innermost, over a block. Each may be joined to the one within
/// it, or go backwards, and the two innermost may change places in memory.
Datatype random_nest(Random& random, int64_t block_bytes, const std::vector<int64_t>& counts) {
  std::vector<int64_t> strides(counts.size());
  const bool swapped = random.one_in(5);
  int64_t span = block_bytes;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::size_t level = swapped && i < 2 ? 1 - i : i;
    const int64_t stride = span + random.pick<int64_t>({0, 3, 64, 200});
    strides[level] = random.one_in(4) ? -stride : stride;
    span = stride * counts[level];
  }
  Datatype type = contiguous(block_bytes, byte);
  for (std::size_t i = 0; i < counts.size(); ++i) type = hvector(counts[i], 1, strides[i], type);
  return type;
}

TEST(OwnPieces, AreCopiedBetweenAnyTwoNestsOfStrides) {
  on_threads(1, [](int /*rank*/, const NetworkMaker& network) {
    Random random(1);
    for (int trial = 0; trial < 120; ++trial) {
      // The first two are long enough to be prefetched.
      auto block_bytes = random.pick<int64_t>({1, 4, 8, 8, 12, 23, 64, 128, 300});
      std::vector<int64_t> counts = {random.one_in(3) ? 2 : random.between(1, 12),
                                     random.pick({9, 9, 70}), random.between(1, 3),
                                     random.between(1, 2)};
      if (trial < 2)
        std::tie(block_bytes, counts[0], counts[1]) = std::tuple(130 - 30 * trial, 1000, 9);
      const int64_t items = random.between(1, 2);
      const Datatype read = random_nest(random, block_bytes, counts);
      if (random.one_in(3)) random.shuffle(counts);
      const Datatype written = random_nest(random, block_bytes, counts);
      const Oracle source(read, items);
      const Oracle destination(written, items);
      std::vector<std::byte> from = random.bytes(source.high() - source.low());
      std::vector<std::byte> to = random.bytes(destination.high() - destination.low());
      std::vector<std::byte> expected = to;
      destination.unpack(source.pack(address(from.data(), -source.low())),
                         address(expected.data(), -destination.low()));
      Executor(network(), {{{.type = read, .count = items}}, {{.type = written, .count = items}}})
          .run(std::array{ConstMemory(from, -source.low())},
               std::array{Memory(to, -destination.low())});
      ASSERT_TRUE(to == expected) << to_string(read) << " to " << to_string(written);
    }
  });
}

TEST(Agreement, TellsAllRanksOfAnyException) {
  on_threads(3, [](int rank, const NetworkMaker& network) {
    const auto above_rank_0 = [&](const auto& exception) {
      agree(*network(), [&] {
        if (rank > 0) throw std::decay_t<decltype(exception)>(exception);
      });
    };
    EXPECT_REFUSED(above_rank_0(Error(ErrorCode::value, std::to_string(rank))), value, "rank 1: 1");
    EXPECT_REFUSED(above_rank_0(std::bad_alloc()), limit, "on rank 1: out of memory");
    if (rank == 0) {
      EXPECT_REFUSED(above_rank_0(std::length_error("")), invalid_argument, "1: the call was stop");
    } else {
      EXPECT_THROW(above_rank_0(std::length_error("")), std::length_error);
    }
    try {
      above_rank_0(IoError("full", ENOSPC, "f"));
      ADD_FAILURE();
    } catch (const IoError& error) {
      EXPECT_EQ(error.error_number(), ENOSPC);
      EXPECT_EQ(error.path(), rank == 0 ? "" : "f");
    }
  });
}

TEST(Accumulation, CombinesRecordsThatRepeat) {
  struct Record {
    double mass;
    std::int32_t hits;
    bool operator==(const Record&) const = default;
  };
  const Datatype record = struct_of(&Record::mass, &Record::hits);
  on_threads(1, [&](int /*rank*/, const NetworkMaker& network) {
    Executor executor(network(), {{{.type = indexed_block(1, {0, 2, 0}, record)}},
                                  {{.type = record, .count = 3}}});
    const std::vector<Record> ghosts = {{1, 30}, {2, 20}, {3, 10}};
    std::vector<Record> owners(3);
    const auto accumulate = [&](Reduction reduction) {
      executor.start_accumulation(std::array<ConstMemory, 1>{ghosts}, std::array<Memory, 1>{owners},
                                  reduction);
      executor.wait();
    };
    accumulate(Reduction::max);
    EXPECT_TRUE(owners == (std::vector<Record>{{3, 30}, {0, 0}, {2, 20}}));
    accumulate(Reduction::sum);
    EXPECT_TRUE(owners == (std::vector<Record>{{7, 70}, {0, 0}, {4, 40}}));
    EXPECT_REFUSED(accumulate(Reduction::bitwise_or), invalid_argument, "not defined on float64");
    EXPECT_REFUSED(accumulate(Reduction::none), invalid_argument, "needs a reduction");
    EXPECT_REFUSED(accumulate(Reduction::minloc), invalid_argument, "needs a reduction");
    EXPECT_REFUSED(executor.run({}, {}), invalid_argument, "has 0 arrays");
  });
}

}  // namespace
}  // namespace stridepack::support

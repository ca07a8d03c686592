// What only a simulation can tell: the kernel that is chosen, its traffic, and grids too large to
// have memory.
#include <algorithm>
#include <functional>
#include <utility>

#include "cuda/mock_runtime.hpp"
#include "cuda/planner.hpp"
#include "stridepack/stridepack.hpp"

namespace stridepack::support {
namespace {

using detail::gpu::Launch;
using std::int64_t;
using std::uint64_t;

/// Of a pack or an unpack between aligned buffers.
Trace traffic(const Datatype& type, bool packs, int64_t position = 0) {
  const rig::Buffer memory = rig::allocate(type.true_extent());
  const rig::Buffer packed = rig::allocate(type.size() - 2 * position);
  MockCuda& mock = mock_cuda();
  if (packs) {
    cuda::pack_fragment(type, 1, memory.bytes, position, packed.bytes, &mock.stream);
  } else {
    cuda::unpack_fragment(type, 1, position, packed.bytes, memory.bytes, &mock.stream);
  }
  return mock.finish(mock.stream, {.counts_traffic = true});
}

void expect_least_traffic(const Datatype& type, int64_t word_bytes) {
  SCOPED_TRACE(to_string(type));
  for (const bool packs : {true, false}) {
    const Trace trace = traffic(type, packs);
    EXPECT_EQ(std::ssize(trace.stores), type.size() / word_bytes);
    EXPECT_EQ(trace.load_sectors, type.size() / 32);
    EXPECT_EQ(trace.store_sectors, type.size() / 32);
    EXPECT_LE(trace.busiest_bank, 4);
  }
}

Datatype scattered_blocks(bool ragged) {
  Random random(1);
  Integers lengths;
  Integers offsets;
  for (int64_t i = 0; i < 128; ++i) {
    lengths.push_back(!ragged ? 128 : i < 64 ? 64 + i % 5 * 32 : 192 - (i - 64) % 5 * 32);
    offsets.push_back(i == 0 ? 0 : 512 * i + 32 * random.between(0, 4));
  }
  return hindexed(lengths, offsets, byte);
}

TEST(Traffic, OfLongBlocksIsWholeSectorsInWideWords) {
  for (const Datatype& type : {contiguous(1 << 14, byte), vector(128, 128, 160, byte),
                               scattered_blocks(false), scattered_blocks(true)}) {
    expect_least_traffic(type, 16);
  }
}

TEST(Traffic, OfTransposesIsWholeSectorsInWideWordsAndSpreadOverTheBanks) {
  for (const Datatype& element : {int8, int16, int32, int64, int128}) {
    const auto transposed = [&](int64_t rows, int64_t columns) {
      return contiguous(columns, resized(0, element.size(), vector(rows, 1, columns, element)));
    };
    expect_least_traffic(transposed(128, 256), 16);
    for (const int64_t thin : {2, 3, 4, 8}) {
      for (const bool packs : {true, false}) {
        const Trace trace = traffic(transposed(thin, 4096), packs);
        EXPECT_EQ(std::ssize(trace.loads), thin * 4096 * element.size() / 16);
        EXPECT_EQ(trace.stores.size(), trace.loads.size());
        EXPECT_LE(trace.busiest_bank, 4) << thin << " by " << element.size();
      }
    }
    // An odd pitch moves element by element, but its tiles are no smaller.
    EXPECT_LE(traffic(transposed(3, 16'383), true).blocks, 4 * element.size());
    EXPECT_LE(traffic(transposed(16'383, 3), true).blocks, 4 * element.size());
    const Trace odd = traffic(transposed(301, 259), true);
    EXPECT_EQ(std::ssize(odd.stores), 301 * 259);
    EXPECT_EQ(odd.busiest_bank, 1);
  }
}

TEST(Traffic, OfARangeWithOddEndsIsStillWideWords) {
  for (const Datatype& type : {contiguous(1 << 14, byte), vector(128, 128, 160, byte),
                               scattered_blocks(false), scattered_blocks(true)}) {
    for (const bool packs : {true, false}) {
      const Trace trace = traffic(type, packs, 1001);
      EXPECT_LE(std::ranges::count(trace.stores, 1, &Access::bytes), 64);
      EXPECT_GE(std::ranges::count(trace.stores, 16, &Access::bytes), (type.size() - 2066) / 16);
    }
  }
}

/// Runs some blocks from all over the grid. `source_of` maps the destination's addresses.
void expect_sources(const Launch& launch, uint64_t end,
                    const std::function<uint64_t(uint64_t)>& source_of) {
  Random random(1);
  Simulation how{.addresses_only = true, .blocks = {0, launch.blocks - 1}};
  // The last word need not be the last thread's.
  for (const std::uint32_t back : {2, 3, 4}) how.blocks.push_back(launch.blocks - back);
  for (int i = 0; i < 12; ++i) {
    how.blocks.push_back(static_cast<std::uint32_t>(random.between(0, launch.blocks - 1)));
  }
  const Trace trace = simulate(launch, random, how);
  uint64_t highest = 0;
  auto stored = trace.stored.begin();
  for (const auto& [address, bytes] : trace.stores) {
    highest = std::max(highest, address + bytes);
    for (uint64_t at = address; at < address + bytes; ++at) {
      ASSERT_EQ(*stored++, imagined_byte(source_of(at))) << at;
    }
  }
  EXPECT_EQ(highest, end);
}

TEST(LargeGrids, MoveWordsOnEitherSideOf32Bits) {
  for (const int64_t block : {3, 48}) {
    const int64_t pitch = block + 16;
    for (const int64_t rows : {INT32_MAX / pitch, INT32_MAX / pitch + 1, INT32_MAX / block + 1,
                               UINT32_MAX / block + 1, int64_t{1} << 36}) {
      for (const uint64_t to : {0, 5}) {
        const Launch launch = detail::gpu::plan_strides(
            {{4096, to}, {{rows, {pitch, block}}}, block}, {0, rows * block});
        expect_sources(launch, to + rows * block, [&](uint64_t at) {
          return 4096 + (at - to) / block * pitch + (at - to) % block;
        });
      }
    }
  }
}

TEST(LargeGrids, MoveTilesPast32Bits) {
  for (const int64_t rows : {100'003, 100'004}) {
    constexpr int64_t columns = 90'000;
    const Launch launch = detail::gpu::plan_strides(
        {{},
         {{3, {rows * columns, rows * columns}}, {columns, {1, rows}}, {rows, {columns, 1}}},
         1},
        {0, 3 * rows * columns});
    using Tiles = detail::gpu::TileLaunch<detail::gpu::Verbatim<std::uint8_t>>;
    ASSERT_TRUE(std::holds_alternative<Tiles>(launch.parameters));
    expect_sources(launch, 3 * rows * columns, [&](uint64_t at) {
      const uint64_t within = at % (rows * columns);
      return at - within + within % rows * columns + within / rows;
    });
  }
}

TEST(LargeGrids, CastPast32Bits) {
  constexpr int64_t elements = (int64_t{1} << 33) + 5;
  // It widens tfloat32, which keeps every bit.
  const Launch launch = detail::gpu::plan_cast(
      {{}, {{elements, {8, 4}}}, 4}, *detail::float_cast(Dtype::tfloat32, Dtype::float32));
  expect_sources(launch, 4 * elements, [](uint64_t at) { return at / 4 * 8 + at % 4; });
}

template <class Index>
void expect_quotients() {
  using Divisor = detail::gpu::Divisor<Index>;
  constexpr auto most = static_cast<int64_t>(Divisor::limit - 1);
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    const int64_t near_power = (int64_t{1} << random.between(1, 62)) + random.between(-1, 1);
    const int64_t d = i % 2 == 0 ? random.magnitude(most / 2) : near_power;
    const Divisor divisor(d);
    const int64_t multiple = most / d * d;
    for (const int64_t n : {int64_t{0}, most, multiple, std::max<int64_t>(multiple - 1, 0),
                            random.magnitude(most / 2)}) {
      ASSERT_EQ(divisor.quotient(static_cast<Index>(n)), n / d) << n << " / " << d;
    }
  }
}

TEST(Divisors, AreExact) {
  expect_quotients<std::uint32_t>();
  expect_quotients<uint64_t>();
}

}  // namespace
}  // namespace stridepack::support

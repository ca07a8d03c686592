// Halos and redistributions against a global array, with threads for ranks.
#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "exchange/decompositions.hpp"
#include "exchange/geometry/halo.hpp"
#include "exchange/geometry/redistribution.hpp"
#include "exchange/thread_network.hpp"
#include "stridepack/view_copy.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

using exchange::Dimension;
using exchange::Network;
using exchange::ViewExchange;

struct Planned : ViewExchange {
  using ViewExchange::ViewExchange;
  Planned(const Planned&) = delete;
  Planned& operator=(const Planned&) = delete;
  ~Planned() { close_and_settle(*executor()); }

  /// In one call, or in two with a wait or with tests.
  void step(int way = 0, const Views& from = {}, const Views& to = {}) {
    if (way % 3 == 0) return run(from, to);
    start(from, to);
    if (way % 3 == 1) wait();
    while (!test()) {
    }
  }

  void accumulate() {
    start_accumulation({}, Reduction::sum);
    wait();
  }
};

Planned halo_of(const NetworkMaker& network, const std::vector<Dimension>& grid,
                const std::vector<Field>& fields, const HaloOptions& options = {}) {
  return {network(), [&](Network& ranks) { return plan_halo(ranks, grid, fields, options); }};
}

Planned redistribution_of(const NetworkMaker& network, const View& from, const Shape& from_origin,
                          const View& to, const Shape& to_origin,
                          Overflow overflow = Overflow::saturate) {
  return {network(), [&](Network& ranks) {
            return plan_redistribution(ranks, from, from_origin, to, to_origin, overflow);
          }};
}

TEST(Halo, OfRandomFieldsMatchesAGlobalArray) {
  for (int ranks = 1; ranks <= 8; ++ranks) {
    on_threads(ranks, [&](int rank, const NetworkMaker& network) {
      for (int seed = ranks; seed < 320; seed += 8) {
        RandomHalo random(seed, ranks, rank);
        std::vector<Dimension> grid;
        grid.reserve(random.grid.size());
        for (const int size : random.grid)
          grid.push_back({size, random.periodic[grid.size()] != 0});
        Planned halo = halo_of(network, grid, random.fields(), random.options);
        if (random.accumulates) {
          halo.accumulate();
        } else {
          halo.step(seed / 8 + rank / 2);
        }
        EXPECT_TRUE(random.is_right()) << "seed " << seed << ", rank " << rank;
      }
    });
  }
}

TEST(Redistribution, OfRandomBoxesMatchesAGlobalArrayOrIsRefused) {
  for (int ranks = 1; ranks <= 8; ++ranks) {
    on_threads(ranks, [&](int rank, const NetworkMaker& network) {
      for (int seed = ranks; seed < 640; seed += 8) {
        RandomRedistribution random(seed, ranks, rank);
        auto& [from_origin, from] = random.sides[0];
        auto& [to_origin, to] = random.sides[1];
        try {
          redistribution_of(network, from.view(), from_origin, to.view(), to_origin)
              .step(seed / 8 + rank / 2);
          EXPECT_TRUE(random.fault.empty() && to.bytes == random.expected) << "seed " << seed;
        } catch (const Error& error) {
          EXPECT_TRUE(!random.fault.empty() && std::string(error.what()).starts_with(random.fault))
              << "seed " << seed << ": " << error.what();
        }
      }
    });
  }
}

TEST(Halo, ReachesPastItsNeighbours) {
  on_threads(3, [](int rank, const NetworkMaker& network) {
    std::array cells = {9, 9, rank, 9, 9};
    halo_of(network, {{3, true}}, {View::of(cells, {5})}, {.width = 2}).step();
    const int next = (rank + 1) % 3;
    const int last = (rank + 2) % 3;
    EXPECT_EQ(cells, (std::array{next, last, rank, next, last}));
  });
}

TEST(Halo, TakesFewPiecesForManyImages) {
  on_threads(2, [](int rank, const NetworkMaker& network) {
    constexpr int width = 13;
    constexpr int side = 2 * width + 1;
    std::vector<int> cells(std::size_t{side} * side * side, -1);
    int& own = cells[cells.size() / 2] = rank;
    const std::vector<Dimension> grid = {{2, true}, {1, true}, {1, true}};
    const std::vector<Field> fields = {View::of(cells, {side, side, side})};
    EXPECT_LE(
        exchange::plan_halo(*network(), grid, fields, {.width = width}).pieces.receives.size(), 50);

    Planned halo = halo_of(network, grid, fields, {.width = width});
    halo.step();
    for (int i = 0; i < std::ssize(cells); ++i) {
      ASSERT_EQ(cells[i], (rank + width + i / (side * side)) % 2) << i;
    }
    std::ranges::fill(cells, 1);
    halo.accumulate();
    EXPECT_EQ(own, side * side * side);
  });
}

TEST(Halo, IsRefusedOnAllRanksForOne) {
  on_threads(4, [](int rank, const NetworkMaker& network) {
    const View good = View::allocate(Dtype::float32, {5, 6, 2});
    const auto with = [&](const std::vector<Field>& bad) {
      halo_of(network, {{2, true}, {2, false}}, rank == 3 ? bad : std::vector<Field>{good});
    };
    const auto shaped = [](const Shape& shape) { return View::allocate(Dtype::float32, shape); };
    EXPECT_REFUSED(with({}), mismatch, "on rank 3: it has 0 fields");
    EXPECT_REFUSED(with({shaped({6, 6, 2})}), mismatch, "ranks 2 and 3 lie at one place");
    EXPECT_REFUSED(with({shaped({5, 6, 3})}), mismatch, "[3] on rank 3");
    EXPECT_REFUSED(with({shaped({5})}), invalid_argument, "name one, or none");
    EXPECT_REFUSED(with({View::allocate(Dtype::int32, {5, 6, 2})}), mismatch, "int32");
    EXPECT_REFUSED(with({{good, {.width = 3}}}), invalid_argument, "in field 0, along dimension 0");
    EXPECT_REFUSED(with({{good, {.width = INT64_MAX}}}), invalid_argument, "no room");
    EXPECT_REFUSED(with({{good, {.width = -1}}}), invalid_argument, "negative");
    EXPECT_REFUSED(with({{good, {.width = Widths{1, 1, 1}}}}), invalid_argument, "3 widths");
    EXPECT_REFUSED(with({{good, {.axes = {1, -2}}}}), invalid_argument, "twice");
    EXPECT_REFUSED(with({{good, {.axes = {0, 3}}}}), invalid_argument, "no axis 3");
    EXPECT_REFUSED(with({{good, {.staggered = {2}}}}), invalid_argument, "no dimension 2");
    EXPECT_REFUSED(with({View(good.memory(), good.layout())}), invalid_argument, "read-only");
    EXPECT_REFUSED(with({shaped({6, 2}).broadcast({5, 6, 2})}), overlap, "itself");
    EXPECT_REFUSED(with({View(good.writable_memory(), good.layout(), {Device::Kind::cuda})}),
                   invalid_argument, "host memory");
    EXPECT_REFUSED(halo_of(network, {{4, true}}, {good, good.select(2, 1)}), overlap, "0 and 1");
    EXPECT_REFUSED(halo_of(network, {{4, true}}, {shaped({2})}), invalid_argument, "only ghosts");
  });
}

TEST(Halo, TakesOtherViewsOfTheSameLayout) {
  on_threads(1, [](int, const NetworkMaker& network) {
    std::array cells = {0, 0, 1, 2, 3, 4, 0, 0};
    std::array others = {0, 0, 5, 6, 7, 8, 0, 0};
    const auto column = [](auto& array, int i) { return View::of(array, {4, 2}).select(1, i); };
    Planned halo = halo_of(network, {{1, true}}, {column(cells, 0), column(cells, 1)});
    const auto step = [&](const Views& views) { halo.step(0, views, views); };
    const View left = column(others, 0);
    step({column(others, 1), left});
    EXPECT_EQ(others, (std::array{7, 8, 5, 6, 7, 8, 5, 6}));
    EXPECT_EQ(cells[0], 0);
    EXPECT_REFUSED(step(left), mismatch, "1 view,");
    EXPECT_REFUSED(step(std::vector<View>()), mismatch, "0 views");
    EXPECT_REFUSED(step({left, left}), overlap, "share memory");
    EXPECT_REFUSED(step({left, View::of(cells, {4})}), mismatch, "strides of [4] bytes");
    EXPECT_REFUSED(step({left, column(std::as_const(cells), 0)}), invalid_argument, "read-only");
    halo.start({}, {});
    EXPECT_REFUSED(step({}), invalid_argument, "not been waited for");
    halo.wait();
    EXPECT_EQ(cells, (std::array{3, 4, 1, 2, 3, 4, 1, 2}));
  });
}

TEST(Halo, AccumulatesOnlyNumbers) {
  on_threads(2, [](int, const NetworkMaker& network) {
    Format swapped(Dtype::int32);
    swapped.swapped = true;
    for (const Format format : {swapped, Format(Dtype::int4), Format(Dtype::float8_e5m2)}) {
      Planned halo = halo_of(network, {{2, true}}, {View::allocate(format, {4})});
      EXPECT_REFUSED(halo.accumulate(), invalid_argument, "can't be accumulated");
    }
  });
}

TEST(Redistribution, IsRefusedOnAllRanksForOne) {
  on_threads(3, [](int rank, const NetworkMaker& network) {
    const View row = View::allocate(Dtype::complex64, {1, 4});
    const auto with = [&](const Shape& from_origin, const View& to, const Shape& to_origin) {
      if (rank == 2) {
        redistribution_of(network, row, from_origin, to, to_origin);
      } else {
        redistribution_of(network, row, {rank, 0}, row, {1, 0});
      }
    };
    EXPECT_REFUSED(with({2, 0}, row, {2, 1}), out_of_bounds, "[2, 4], which no rank has");
    EXPECT_REFUSED(with({1, 3}, row, {0, 0}), overlap, "[1, 3], which ranks 1 and 2 both have");
    EXPECT_REFUSED(with({2}, row, {0, 0}), invalid_argument, "its origin is [2]");
    EXPECT_REFUSED(with({2, INT64_MAX}, row, {0, 0}), overflow, "on rank 2");
    EXPECT_REFUSED(with({2, 0}, row.select(0, 0), {0}), mismatch, "rank 2 has 1 axis");
    EXPECT_REFUSED(with({2, 0}, View::allocate(Dtype::float32, {1, 4}), {0, 0}), invalid_argument,
                   "complex64");
  });
}

TEST(Redistribution, TransposesInPlace) {
  constexpr int side = 600;
  on_threads(2, [](int rank, const NetworkMaker& network) {
    std::vector<int> band(side * side / 2);
    std::iota(band.begin(), band.end(), rank * side * side / 2);
    const View rows = View::of(band, {side / 2, side});
    redistribution_of(network, rows, {rank * side / 2, 0}, rows.transpose(), {0, rank * side / 2})
        .step();
    int wrong = 0;
    for (int i = 0; i < std::ssize(band); ++i) {
      wrong += band[i] != i % side * side + rank * side / 2 + i / side ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0);
  });
}

TEST(Redistribution, CastsAsACopyDoes) {
  on_threads(1, [](int, const NetworkMaker& network) {
    Random random(1);
    for (int pair = 0; pair < dtype_count * dtype_count; ++pair) {
      const Layout had(static_cast<Dtype>(pair / dtype_count), {4, 6});
      const Layout wanted(static_cast<Dtype>(pair % dtype_count), {4, 6}, Order::fortran);
      std::vector<std::byte> source = random.bytes(had.size_bytes());
      // Ones fit everything, and are the only true values.
      if (had.dtype() == Dtype::bool_ || random.one_in(2)) {
        const std::array one = {1};
        copy(View::of(one, {1}).broadcast({4, 6}), {source, had});
      }
      std::vector<std::byte> copied(wanted.size_bytes());
      std::vector<std::byte> moved = copied;
      const Overflow overflow = random.pick({Overflow::saturate, Overflow::nan, Overflow::error});
      const Refusal expected = refusal([&] { copy({source, had}, {copied, wanted}, {overflow}); });
      const Refusal thrown = refusal([&] {
        redistribution_of(network, {source, had}, {0, 0}, {moved, wanted}, {0, 0}, overflow).step();
      });
      EXPECT_TRUE(thrown.code == expected.code && (thrown.code || moved == copied))
          << name(had.dtype()) << " to " << name(wanted.dtype()) << ": " << thrown.message;
    }
  });
}

TEST(Redistribution, GoesOnAfterAValueThatDoesNotFit) {
  for (const Dtype narrow : {Dtype::int8, Dtype::int4}) {
    on_threads(2, [&](int rank, const NetworkMaker& network) {
      std::array had = {rank == 0 ? 300 : 1};
      std::array<std::int8_t, 1> wanted = {0};
      Planned swap = redistribution_of(network, View::of(had, {1}), {rank},
                                       {wanted, Layout(narrow, {1})}, {1 - rank});
      if (rank == 0) swap.step();
      if (rank == 1) EXPECT_REFUSED(swap.step(), value, "300");
      had = {rank + 2};
      swap.step();
      EXPECT_EQ(wanted[0], 3 - rank);
    });
  }
}

}  // namespace
}  // namespace stridepack::support

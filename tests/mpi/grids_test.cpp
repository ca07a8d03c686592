// `Halo` and `Redistribution` over MPI. tests/exchange/ tries their planning on many more cases.
#include <array>

#include "exchange/decompositions.hpp"
#include "mpi/ranks.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

class Grids : public Ranks {
 protected:
  ~Grids() override {
    for (MPI_Comm& made : made_) MPI_Comm_free(&made);
  }

  MPI_Comm cartesian(const std::vector<int>& grid, const std::vector<int>& periodic) {
    MPI_Cart_create(comm, static_cast<int>(grid.size()), grid.data(), periodic.data(), 0,
                    &made_.emplace_back());
    return made_.back();
  }

 private:
  std::vector<MPI_Comm> made_;
};

TEST_F(Grids, OfRandomShapesMatchAGlobalArray) {
  for (int seed = 0; seed < 12 / size + 1; ++seed) {
    RandomHalo fields(seed, size, rank);
    mpi::Halo halo(cartesian(fields.grid, fields.periodic), fields.fields(), fields.options);
    if (fields.accumulates) halo.accumulate();
    if (!fields.accumulates) halo.exchange();
    EXPECT_TRUE(fields.is_right()) << "seed " << seed;

    RandomRedistribution boxes(seed, size, rank);
    auto& from = boxes.sides[0];
    auto& to = boxes.sides[1];
    const Refusal thrown = refusal([&] {
      mpi::Redistribution(comm, from.array.view(), from.origin, to.array.view(), to.origin).run();
    });
    EXPECT_TRUE(boxes.fault.empty() ? to.array.bytes == boxes.expected
                                    : thrown.message.starts_with(boxes.fault))
        << "seed " << seed << ": " << thrown.message;
  }
}

TEST_F(Grids, TakeStepsWithoutAllocating) {
  std::array<std::array<int, 3>, 4> cells = {};
  std::vector<View> views;
  for (auto& each : cells) {
    each[1] = rank + 1;
    views.push_back(View::of(each, {3}));
  }
  mpi::Halo halo(cartesian({size}, {1}), {views[0], views[1]});
  const View own = views[0].slice(0, {1, 2});
  const View other = views[3].slice(0, {0, 1});
  mpi::Redistribution shift(comm, own, {rank}, own, {right});

  const std::int64_t before = allocations;
  halo.exchange();
  halo.accumulate({views[1], views[3]});
  halo.start({views[2], views[3]});
  while (!halo.test()) {
  }
  EXPECT_EQ(cells[1], (std::array{left + 1, 3 * rank + 3, right + 1}));
  EXPECT_EQ(cells[2], (std::array{left + 1, rank + 1, right + 1}));
  shift.run();
  shift.start(own, other);
  shift.wait();
  EXPECT_TRUE(shift.test());
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(cells[0][1], right + 1);
  EXPECT_EQ(cells[3][0], (right + 1) % size + 1);
}

TEST_F(Grids, KeepTheirViewsAlive) {
  std::array cells = {0, rank, 0};
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watched = owner;
  mpi::Halo halo(cartesian({size}, {0}), {View::allocate(Dtype::int32, {3})});
  halo.start(View(cells, Layout(Dtype::int32, {3}), {}, std::move(owner)));
  mpi::Halo moved = std::move(halo);
  EXPECT_FALSE(watched.expired());
  moved.wait();
  EXPECT_EQ(cells, (std::array{rank == 0 ? 0 : rank - 1, rank, rank + 1 == size ? 0 : rank + 1}));
  moved.exchange();
  EXPECT_TRUE(watched.expired());
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_REFUSED(halo.exchange(), invalid_argument, "moved from");
  EXPECT_REFUSED(mpi::Halo(comm, {}), invalid_argument, "MPI_Cart_create");
}

}  // namespace
}  // namespace stridepack::support

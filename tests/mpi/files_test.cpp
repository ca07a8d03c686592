// A file that all ranks write.
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <map>
#include <string>

#include "files/handmade.hpp"
#include "ranks.hpp"
#include "stridepack/tensor_file.hpp"
#include "support/errors.hpp"
#include "support/scratch_directory.hpp"

namespace stridepack::support {
namespace {

class Files : public Ranks {
 protected:
  Files() {
    if (rank == 0) own.write("f", "old");
    std::string name = own.path("");
    name.resize(4096);
    MPI_Bcast(name.data(), static_cast<int>(name.size()), MPI_CHAR, 0, comm);
    folder = name.substr(0, name.find('\0'));
  }
  ~Files() override { MPI_Barrier(comm); }

  void expect_old() const {
    MPI_Barrier(comm);
    if (rank == 0) {
      EXPECT_EQ(own.files(), (std::map<std::string, std::string>{{"f", "old"}}));
    }
    MPI_Barrier(comm);
  }

  template <class Tensor>
  [[nodiscard]] Tensor share(const Tensor& tensor) const {
    return tensor.slice(1, {rank, {}, size});
  }
  [[nodiscard]] TensorWriter start() const {
    return mpi::create(comm, folder / "f", {{"w", view.dtype(), view.shape()}});
  }
  [[nodiscard]] bool last() const { return rank == size - 1; }

  ScratchDirectory own;
  std::filesystem::path folder;
  Random random{3};
  const std::string values = noise(random, 30'000);
  const View view{values, Layout(Dtype::float6_e2m3fn, {40, 1000})};
};

TEST_F(Files, RanksWriteElementsThatShareBytes) {
  TensorWriter out = start();
  for (int row = 0; row < 40; ++row) {
    share(out["w"]).select(0, row).write(share(view).select(0, row));
  }
  out.commit();
  EXPECT_TRUE(bytes_in(TensorFile(folder / "f").tensor().read()) == values);
  EXPECT_REFUSED(out.commit(), invalid_argument, "committed or discarded");

  const StoredTensor bytes = TensorFile(folder / "f").tensor().reinterpret(Dtype::uint8);
  out = mpi::create(comm, {folder / "f", {.order = Order::fortran}}, Dtype::int16, bytes.shape());
  share(out["array"]).write(share(bytes));
  out.commit();
  EXPECT_TRUE(bytes_in(TensorFile(folder / "f").tensor().read(Dtype::uint8)) == values);
}

TEST_F(Files, RanksWriteShards) {
  for (int round = 0; round < 2; ++round) {
    TensorWriter out =
        mpi::create(comm, {folder / "set", {.durable = false, .max_shard_bytes = 1}},
                    {{"a", view.dtype(), view.shape()}, {"b", view.dtype(), view.shape()}});
    share(out["a"]).write(share(view));
    if (last()) out["b"].write(view);
    out.commit();
    const TensorFile set(folder / "set");
    EXPECT_TRUE(bytes_in(set["a"].read()) == values && bytes_in(set["b"].read()) == values);
  }
}

TEST_F(Files, EachElementNeedsOneRank) {
  TensorWriter out = start();
  if (rank != 1) share(out["w"]).write(share(view));
  EXPECT_REFUSED(out.commit(), invalid_argument, "index [0, 1] was never written");
  expect_old();

  out = start();
  share(out["w"]).write(share(view));
  if (rank == 1) out["w"].region({7, 0}, {1, 1}).write(view.region({7, 0}, {1, 1}));
  EXPECT_REFUSED(out.commit(), overlap, "index [7, 0] was written by both ranks 0 and 1");
  expect_old();
}

TEST_F(Files, DeclarationsMustAgree) {
  const auto declare = [&](const std::string& file, Dtype dtype, const std::string& step) {
    return mpi::create(comm, folder / file, {{"w", dtype, {8}}}, {{"step", step}});
  };
  EXPECT_REFUSED(declare("f", last() ? Dtype::int8 : Dtype::uint8, "1"), mismatch,
                 "of int8, shape [8], where rank 0");
  EXPECT_REFUSED(declare("f", Dtype::int8, last() ? "1" : "2"), mismatch, "metadata");
  EXPECT_REFUSED(declare(last() ? "f" : "g", Dtype::int8, "1"), mismatch, "the file");
  EXPECT_REFUSED(declare("f", last() ? Dtype::bit : Dtype::int8, "1"), invalid_argument, "no bit");
  EXPECT_REFUSED(declare("no/f", Dtype::int8, "1"), io, "No such file");
  EXPECT_REFUSED(mpi::create(comm, own.path("f"), Dtype::int8, {}), io, "see rank 0's");
  expect_old();
}

TEST_F(Files, ADiscardWaitsForNoOtherRank) {
  for (const int failing : {0, size - 1}) {
    TensorWriter out = start();
    if (rank == failing) out = TensorWriter(nullptr);
    MPI_Barrier(comm);
    if (rank != failing) {
      share(out["w"]).write(share(view));
      EXPECT_REFUSED(out.commit(), invalid_argument, "was discarded");
    }
    expect_old();
  }
  start().discard();
  expect_old();
}

TEST_F(Files, AFailureOfOneRankIsAnErrorOnAll) {
  struct Stop {};
  for (const int failing : {0, size - 1}) {
    {
      TensorWriter out = start();
      share(out["w"]).write(share(view));
      if (rank != failing) EXPECT_REFUSED(out.commit(), invalid_argument, "was discarded");
    }
    expect_old();

    TensorWriter out = start();
    if (rank == failing) {
      rlimit original{};
      getrlimit(RLIMIT_FSIZE, &original);
      const rlimit small{10'000, original.rlim_max};
      const auto handler = std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &small);
      EXPECT_REFUSED(share(out["w"]).write(share(view)), io, "File too large");
      setrlimit(RLIMIT_FSIZE, &original);
      std::signal(SIGXFSZ, handler);
    } else {
      share(out["w"]).write(share(view));
    }
    EXPECT_REFUSED(out.commit(), invalid_argument, "a write has failed");
    expect_old();
  }
  TensorWriter out = start();
  share(out["w"]).write(share(view));
  if (rank == 0) {
    EXPECT_THROW(out.commit([] { throw Stop(); }), Stop);
  } else {
    EXPECT_REFUSED(out.commit(), invalid_argument, "on rank 0: the call was stopped");
  }
  expect_old();
}

}  // namespace
}  // namespace stridepack::support

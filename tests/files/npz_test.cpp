// What only C++ sees of .npz files. tests/python/npz_test.py compares them with NumPy's.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "files/fixture.hpp"
#include "stridepack/save_npz.hpp"

namespace stridepack::support {
namespace {

class Npz : public TensorFiles {
 protected:
  Npz() { std::iota(cells_.begin(), cells_.end(), 0); }

  static std::string values_of(const View& view) {
    const View dense = View::allocate(view.dtype(), view.shape());
    copy(view, dense);
    return bytes_in(dense);
  }

  std::vector<std::int32_t> cells_ = std::vector<std::int32_t>(1100 * 1000);
  View grid_ = View::of(cells_, {1100, 1000});
};

TEST_F(Npz, ThreadsShareAMember) {
  for (const Compression compression : {Compression::none, Compression::deflate}) {
    save_npz(path("a"), {{"w", grid_}}, {}, compression, {.threads = 3});
    const StoredTensor stored = TensorFile(path("a"))["w"];
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&, thread] {
        for (std::int64_t row = 1090 - thread; row >= 0; row -= 200) {
          EXPECT_TRUE(bytes_in(stored.select(0, row).read()) == values_of(grid_.select(0, row)));
        }
        EXPECT_TRUE(bytes_in(stored.read()) == bytes_in(grid_));
      });
    }
  }
}

TEST_F(Npz, ADeflatedMemberIsTransposedFromFileToFile) {
  save_npz(path("a"), {{"w", grid_}}, {}, Compression::deflate);
  save_npz(path("a"), {{"w", TensorFile(path("a"))["w"].transpose()}});
  EXPECT_TRUE(bytes_in(TensorFile(path("a"))["w"].read()) == values_of(grid_.transpose()));
}

TEST_F(Npz, ProgressRisesToTheTotalAndAPollStopsTheSave) {
  std::vector<std::int64_t> reports;
  const auto note = [&](std::int64_t done, std::int64_t total) {
    EXPECT_EQ(total, 4'400'000);
    reports.push_back(done);
  };
  const auto drop = [](std::span<const std::byte> /*bytes*/) {};
  for (const Output& output : {Output(path("a"), {.progress = note}), {drop, {.progress = note}}}) {
    reports.clear();
    save_npz(output, {{"w", grid_}});
    EXPECT_TRUE(std::ranges::is_sorted(reports));
    EXPECT_EQ(std::pair(reports.front(), reports.back()), std::pair(0L, 4'400'000L));
  }
  const auto before = files();
  EXPECT_THROW(save_npz(path("a"), {{"v", grid_}}, {}, {}, {}, [] { throw std::range_error(""); }),
               std::range_error);
  EXPECT_TRUE(files() == before);
}

TEST_F(Npz, WhatTheFormatCannotHoldIsRefused) {
  const View bytes = grid_.select(0, 0).reinterpret(Dtype::uint8);
  const auto saving = [&](const std::vector<NamedArray>& arrays) { save_npz(path("a"), arrays); };
  EXPECT_REFUSED(saving({{"a", bytes}, {"b", bytes}, {"a", bytes}}), invalid_argument, "twice");
  EXPECT_REFUSED(saving({{"\xFF", bytes}}), invalid_argument, "UTF-8");
  EXPECT_REFUSED(saving({{"a", bytes, Dtype::bit}}), invalid_argument, "\"a\"");
  EXPECT_REFUSED(saving({{"a", bytes, {}, "'|S3'"}}), invalid_argument, "last axis of 3");
  EXPECT_REFUSED(saving({{"a", bytes, Dtype::int8, "'|S4000'"}}), invalid_argument, "no cast");
  EXPECT_REFUSED(save_npz({path("a"), {.max_shard_bytes = 1}}, {}), invalid_argument, "no shards");
}

}  // namespace
}  // namespace stridepack::support

// What the tests need of a GPU. There is a simulated one and a real one.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "stridepack/constructors.hpp"
#include "stridepack/cuda.hpp"
#include "support/guarded_buffer.hpp"

namespace stridepack::support::rig {

/// Memory of the current device. It starts at a multiple of 256, unless it is flush at its end.
struct Buffer {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;  ///< Null if the device has too little memory.
};
Buffer allocate(std::int64_t bytes, Flush flush = Flush::start);

/// These two have finished when they return.
void write(std::byte* to, std::span<const std::byte> bytes);
std::vector<std::byte> read(std::span<const std::byte> bytes);

using Spans = std::vector<std::span<const std::byte>>;

/// Gives `call` a stream, and waits for it. The simulation also expects one launch, which reads
/// only `readable` and writes each byte of `written` once.
void run(const std::function<void(cuda::Stream)>& call, const Spans& readable,
         const Spans& written);

/// A new type each time, which needs an upload. It packs 24 of 40 bytes.
inline Datatype irregular() { return indexed({1, 3, 2}, {9, 0, 5}, int32); }

class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda::available()) return;
    if (std::getenv("STRIDEPACK_REQUIRE_GPU") != nullptr) FAIL() << "there is no GPU";
    GTEST_SKIP() << "there is no GPU";
  }
};

}  // namespace stridepack::support::rig

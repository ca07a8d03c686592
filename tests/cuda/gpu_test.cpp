// What the mock runtime can only imitate.
#include <algorithm>
#include <future>
#include <utility>

#include "cuda/real_cuda.hpp"
#include "cuda/rig.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace stridepack::support {

namespace {

using rig::irregular;
using rig::OnDevice;
using std::int64_t;

/// Device memory for one pack of `irregular()`.
struct Packing {
  Packing() {
    rig::write(memory.bytes.data(), source);
    rig::write(packed.bytes.data(), std::vector<std::byte>(24));
  }
  void start(const Datatype& type, cuda::Stream stream) const {
    cuda::pack(type, 1, memory.bytes, packed.bytes, stream);
  }
  [[nodiscard]] bool right() const {
    check_cuda(cudaDeviceSynchronize());
    std::vector<std::byte> expected(24);
    pack(irregular(), source, expected);
    return rig::read(packed.bytes) == expected;
  }

  std::vector<std::byte> source = Random(1).bytes(40);
  rig::Buffer memory = rig::allocate(40);
  rig::Buffer packed = rig::allocate(24);
};

TEST(HostMemory, IsAClearErrorWithOrWithoutAGpu) {
  std::vector<std::byte> memory(40);
  std::vector<std::byte> packed(24);
  const Refusal thrown = refusal([&] { cuda::pack(irregular(), 1, memory, packed, nullptr); });
  EXPECT_TRUE(cuda::available() ? thrown.is(ErrorCode::invalid_argument, "pageable")
                                : thrown.is(ErrorCode::cuda, "cudaError"))
      << thrown.message;
}

TEST(CallersErrors, AreNeitherClearedNorCaused) {
  const cudaError_t pending = cudaSetDevice(-1);
  ASSERT_NE(pending, cudaSuccess);
  std::vector<std::byte> memory(64);
  const auto use_library = [&] {
    return refusal([&] { cuda::pack(int32, 1, memory, std::span(memory).last(4), nullptr); });
  };
  EXPECT_TRUE(use_library().code);
  EXPECT_EQ(cudaGetLastError(), pending);
  const cudaError_t before = cudaGetLastError();
  use_library();
  EXPECT_EQ(cudaGetLastError(), before);
}

TEST_F(OnDevice, PinnedAndManagedMemoryAreMoved) {
  const Packing packing;
  void* pinned = nullptr;
  void* managed = nullptr;
  check_cuda(cudaMallocHost(&pinned, 24));
  check_cuda(cudaMallocManaged(&managed, 40));
  const std::span wire(static_cast<std::byte*>(pinned), 24);
  const std::span landed(static_cast<std::byte*>(managed), 40);
  cuda::pack(irregular(), 1, packing.memory.bytes, wire, nullptr);
  cuda::unpack(irregular(), 1, wire, landed, nullptr);
  cuda::pack(irregular(), 1, landed, packing.packed.bytes, nullptr);
  EXPECT_TRUE(packing.right());
  check_cuda(cudaFreeHost(pinned));
  check_cuda(cudaFree(managed));
}

TEST_F(OnDevice, RegisteredAndStreamOrderedMemoryAreMoved) {
  const Packing packing;
  const auto stream = new_stream();
  std::vector<std::byte> wire(24);
  void* pooled = nullptr;
  check_cuda(cudaHostRegister(wire.data(), wire.size(), cudaHostRegisterDefault));
  check_cuda(cudaMallocAsync(&pooled, 40, stream.get()));
  const std::span landed(static_cast<std::byte*>(pooled), 40);
  cuda::pack(irregular(), 1, packing.memory.bytes, wire, stream.get());
  cuda::unpack(irregular(), 1, wire, landed, stream.get());
  cuda::pack(irregular(), 1, landed, packing.packed.bytes, stream.get());
  check_cuda(cudaFreeAsync(pooled, stream.get()));
  EXPECT_TRUE(packing.right());
  check_cuda(cudaHostUnregister(wire.data()));
}

// Each thread starts without a context.
TEST_F(OnDevice, NewThreadsShareAType) {
  const Datatype type = irregular();
  const auto shared = new_stream();
  const cuda::Stream streams[] = {cudaStreamPerThread, cudaStreamPerThread, shared.get(), nullptr};
  const Packing packings[std::size(streams)];
  std::future<void> threads[std::size(streams)];
  for (std::size_t i = 0; i < std::size(streams); ++i) {
    threads[i] = std::async(std::launch::async, [&, i] { packings[i].start(type, streams[i]); });
  }
  std::async(std::launch::async, cuda::trim).get();
  for (auto& thread : threads) thread.get();
  for (const Packing& packing : packings) EXPECT_TRUE(packing.right());
}

TEST_F(OnDevice, AFirstUseIsCapturedAsOneNodeThatOutlivesItsType) {
  const Packing packing;
  const auto stream = new_stream();
  // This leaves an upload to be freed during the capture.
  const Packing earlier;
  earlier.start(irregular(), stream.get());
  EXPECT_TRUE(earlier.right());
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  packing.start(irregular(), stream.get());
  check_cuda(cudaStreamEndCapture(stream.get(), &graph));
  std::size_t nodes = 0;
  check_cuda(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1);
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, graph));
  check_cuda(cudaGraphDestroy(graph));
  cuda::trim();
  check_cuda(cudaGraphLaunch(executable, stream.get()));
  EXPECT_TRUE(packing.right());
  check_cuda(cudaGraphExecDestroy(executable));
}

TEST_F(OnDevice, ATypeSurvivesAReset) {
  // Static, so that it is also destroyed during the exit.
  static const Datatype type = irregular();
  for (int round = 0; round < 2; ++round) {
    check_cuda(cudaDeviceReset());
    const Packing packing;
    packing.start(type, nullptr);
    EXPECT_TRUE(packing.right());
  }
}

TEST_F(OnDevice, OneLaunchMovesOver2To32Words) {
  constexpr int64_t count = (int64_t{1} << 32) / 3 + 1000;
  const rig::Buffer packed = rig::allocate(3 * count);
  if (!packed.owner) GTEST_SKIP() << "the GPU has too little memory";
  const Packing packing;
  for (const Integers& offsets : {Integers{0, 2, 4}, Integers{7, 1, 3}}) {
    const Datatype type = resized(0, 0, hindexed_block(1, offsets, byte));
    cuda::pack(type, count, packing.memory.bytes, packed.bytes, nullptr);
    for (const int64_t first : {int64_t{0}, count / 2 - 1000, count - 2000}) {
      const std::vector<std::byte> part = rig::read(packed.bytes.subspan(3 * first, 6000));
      for (int i = 0; i < 6000; ++i) ASSERT_EQ(part[i], packing.source[offsets[i % 3]]);
    }
  }
}

}  // namespace
}  // namespace stridepack::support

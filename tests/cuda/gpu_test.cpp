// What the mock runtime can only imitate.
#include <cudaTypedefs.h>

#include <algorithm>
#include <future>
#include <utility>

#include "cuda/cases.hpp"
#include "cuda/real_cuda.hpp"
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

bool reaches_pageable_memory() {
  int reaches = 0;
  return cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, 0) == cudaSuccess &&
         reaches != 0;
}

/// By way of the runtime, so that the tests load where there is no driver.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  check_cuda(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableLegacyStream));
  check_cuda(static_cast<cudaError_t>(reinterpret_cast<Function>(function)(arguments...)));
}

TEST(PageableMemory, IsMovedOrAClearErrorWithOrWithoutAGpu) {
  const std::vector<std::byte> memory = Random(1).bytes(40);
  std::vector<std::byte> packed(24);
  const Refusal thrown = refusal([&] { cuda::pack(irregular(), 1, memory, packed, nullptr); });
  if (!reaches_pageable_memory()) {
    EXPECT_TRUE(cuda::available() ? thrown.is(ErrorCode::invalid_argument, "pageable")
                                  : thrown.is(ErrorCode::cuda, "cudaError"))
        << thrown.message;
    return;
  }
  check_cuda(cudaDeviceSynchronize());
  std::vector<std::byte> expected(24);
  pack(irregular(), memory, expected);
  EXPECT_EQ(packed, expected) << thrown.message;
}

TEST(CallersErrors, AreNeitherClearedNorCaused) {
  const cudaError_t pending = cudaSetDevice(-1);
  ASSERT_NE(pending, cudaSuccess);
  std::vector<std::byte> packed(4);
  const auto use_library = [&] {
    return refusal(
        [&] { cuda::pack(int32, 1, unchecked(static_cast<int*>(nullptr)), packed, nullptr); });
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

TEST_F(OnDevice, AReservedRangeIsServedWhereItIsMapped) {
  const Packing packing;
  CUmemAllocationProp where{};
  where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  std::size_t page = 0;
  CUdeviceptr start = 0;
  call_driver<PFN_cuMemGetAllocationGranularity_v10020>("cuMemGetAllocationGranularity", &page,
                                                        &where, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  call_driver<PFN_cuMemAddressReserve_v10020>("cuMemAddressReserve", &start, 3 * page, 0, 0, 0);
  for (const CUdeviceptr at : {start, start + page}) {
    CUmemGenericAllocationHandle handle = 0;
    call_driver<PFN_cuMemCreate_v10020>("cuMemCreate", &handle, page, &where, 0);
    call_driver<PFN_cuMemMap_v10020>("cuMemMap", at, page, 0, handle, 0);
    call_driver<PFN_cuMemRelease_v10020>("cuMemRelease", handle);
  }
  call_driver<PFN_cuMemSetAccess_v10020>("cuMemSetAccess", start, 2 * page, &access, 1);
  const auto around = [](CUdeviceptr at) {
    return std::span(reinterpret_cast<std::byte*>(at) - 8, 40);
  };
  rig::write(around(start + page).data(), packing.source);
  cuda::pack(irregular(), 1, around(start + page), packing.packed.bytes, nullptr);
  EXPECT_TRUE(packing.right());
  if (!reaches_pageable_memory()) {
    EXPECT_REFUSED(
        cuda::pack(irregular(), 1, around(start + 2 * page), packing.packed.bytes, nullptr),
        invalid_argument, "the layout");
    EXPECT_REFUSED(cuda::pack(irregular(), 1, unchecked(&packing.memory.bytes[8]),
                              packing.packed.bytes, nullptr),
                   invalid_argument, "the layout");
  }
  call_driver<PFN_cuMemUnmap_v10020>("cuMemUnmap", start, 2 * page);
  call_driver<PFN_cuMemAddressFree_v10020>("cuMemAddressFree", start, 3 * page);
}

TEST_F(OnDevice, AStreamOfAnotherContextIsRefused) {
  const Packing packing;
  CUcontext other = nullptr;
  cuda::Stream foreign = nullptr;
  call_driver<PFN_cuCtxCreate_v12050>("cuCtxCreate", &other, nullptr, 0, 0);
  call_driver<PFN_cuStreamCreate_v2000>("cuStreamCreate", &foreign, 0);
  call_driver<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent", &other);
  EXPECT_REFUSED(packing.start(irregular(), foreign), invalid_argument, "another context");

  call_driver<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent", other);
  {
    const Packing in_other;
    in_other.start(irregular(), foreign);
    EXPECT_TRUE(in_other.right());
  }
  call_driver<PFN_cuCtxDestroy_v4000>("cuCtxDestroy", other);
  packing.start(irregular(), nullptr);
  EXPECT_TRUE(packing.right());
}

TEST_F(OnDevice, AStreamOfAGreenContextIsServed) {
  const Packing packing;
  CUdevResource multiprocessors{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  cuda::Stream stream = nullptr;
  call_driver<PFN_cuDeviceGetDevResource_v12040>("cuDeviceGetDevResource", 0, &multiprocessors,
                                                 CU_DEV_RESOURCE_TYPE_SM);
  call_driver<PFN_cuDevResourceGenerateDesc_v12040>("cuDevResourceGenerateDesc", &description,
                                                    &multiprocessors, 1);
  call_driver<PFN_cuGreenCtxCreate_v12040>("cuGreenCtxCreate", &green, description, 0,
                                           CU_GREEN_CTX_DEFAULT_STREAM);
  call_driver<PFN_cuGreenCtxStreamCreate_v12050>("cuGreenCtxStreamCreate", &stream, green,
                                                 CU_STREAM_NON_BLOCKING, 0);
  packing.start(irregular(), stream);
  check_cuda(cudaStreamSynchronize(stream));
  EXPECT_TRUE(packing.right());
  check_cuda(cudaStreamDestroy(stream));
  call_driver<PFN_cuGreenCtxDestroy_v12040>("cuGreenCtxDestroy", green);
  cuda::trim();
}

/// It lets the next kernel start at once, and only a millisecond later writes four ones.
constexpr const char* late_writer = R"(
  .version 7.8
  .target sm_90
  .address_size 64
  .visible .entry write_late(.param .u64 to) {
    .reg .u64 address;
    ld.param.u64 address, [to];
    griddepcontrol.launch_dependents;
    nanosleep.u32 1000000;
    st.u32 [address], 0x01010101;
  })";

TEST_F(OnDevice, AKernelThatStartsEarlyWaitsForTheOneBefore) {
  int major = 0;
  check_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major < 9) GTEST_SKIP() << "no kernel starts early on this GPU";
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  check_cuda(cudaLibraryLoadData(&library, late_writer, nullptr, nullptr, 0, nullptr, nullptr, 0));
  check_cuda(cudaLibraryGetKernel(&kernel, library, "write_late"));
  const Datatype type = irregular();
  const auto stream = new_stream();
  const auto branch = new_stream();
  const auto event = new_event();
  const auto follow = [&](cuda::Stream later, cuda::Stream earlier) {
    check_cuda(cudaEventRecord(event.get(), earlier));
    check_cuda(cudaStreamWaitEvent(later, event.get()));
  };
  // The first call is too slow to be early.
  for (const bool captures : {false, false, true}) {
    Packing packing;
    std::ranges::fill(std::span(packing.source).first(8), std::byte{1});
    std::byte* written = packing.memory.bytes.data();
    void* arguments[] = {static_cast<void*>(&written)};
    if (captures) check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
    follow(branch.get(), stream.get());
    check_cuda(cudaMemsetAsync(written + 4, 1, 4, branch.get()));
    // In the graph, the pack follows both a kernel and a node of another kind.
    if (!captures) follow(stream.get(), branch.get());
    check_cuda(cudaLaunchKernel(kernel, 1, 1, arguments, 0, stream.get()));
    if (captures) follow(stream.get(), branch.get());
    packing.start(type, stream.get());
    if (captures) {
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      check_cuda(cudaStreamEndCapture(stream.get(), &graph));
      check_cuda(cudaGraphInstantiate(&executable, graph));
      check_cuda(cudaGraphLaunch(executable, stream.get()));
      check_cuda(cudaStreamSynchronize(stream.get()));
      check_cuda(cudaGraphExecDestroy(executable));
      check_cuda(cudaGraphDestroy(graph));
    }
    EXPECT_TRUE(packing.right()) << captures;
  }
  check_cuda(cudaLibraryUnload(library));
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

// The shared cases are so small that a GPU gives each word a thread.
TEST_F(OnDevice, ProgramsWithMoreWordsThanThreadsMoveAsOnTheHost) {
  Random random(1);
  for (const Datatype& word : {int8, int16, int32, int64, int128}) {
    const Datatype ragged = indexed({50, 1, 9, 130}, {150, 0, 3, 15}, word);
    const Datatype mixed =
        structure({1, 1}, {0, 201 * word.size()}, {ragged, vector(333, 1, 2, word)});
    for (const Datatype& type : {ragged, mixed, indexed({1, 3, 2}, {9, 0, 5}, word)}) {
      for (const int64_t skew : {0, 3}) {
        const int64_t count = 600'000 * word.size() / type.size();
        Mirrored memory(count * type.extent(), random, false);
        Mirrored packed(count * type.size() + skew, random, false);
        cuda::pack(type, count, memory.bytes, packed.bytes.subspan(skew), nullptr);
        pack(type, count, memory.expected, packed.expected.subspan(skew));
        EXPECT_TRUE(packed.as_expected()) << to_string(type);
        Mirrored landed(count * type.extent(), random, false);
        cuda::unpack(type, count, packed.bytes.subspan(skew), landed.bytes, nullptr);
        unpack(type, count, packed.expected.subspan(skew), landed.expected);
        EXPECT_TRUE(landed.as_expected()) << to_string(type);
      }
    }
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

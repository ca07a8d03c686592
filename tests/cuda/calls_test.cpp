// What the back end asks of CUDA, and what it refuses.
#include <algorithm>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "cuda/mock_runtime.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

using Kind = MockCuda::Location::Kind;
using rig::irregular;
using std::int64_t;

class Calls : public testing::Test {
 protected:
  Calls() {
    Random(1).fill(memory);
    mock.reset_device();
    cuda::trim();
    mock.destroyed.clear();
    mock.calls = mock.launches = mock.uploads = 0;
  }
  ~Calls() override {
    mock.device = 0;
    mock.reaches_pageable = false;
    mock.capturing = nullptr;
    mock.failing.clear();
    mock.waiting.clear();
  }

  void pack_on(const Datatype& type, CUstream_st& queue) const {
    cuda::pack(type, 1, memory, packed, &queue);
  }

  /// Runs the kernels, which must have packed `irregular()`.
  void finish(const CUstream_st& queue) {
    std::ranges::fill(packed, std::byte{0});
    mock.finish(queue);
    std::vector<std::byte> expected(packed.size());
    pack(irregular(), memory, expected);
    EXPECT_TRUE(std::ranges::equal(packed, expected));
  }

  /// Of a fragment of new bytes, against the host's unpack.
  void expect_unpack(const Datatype& type, int64_t position, std::span<std::byte> layout) {
    Random(2).fill(packed);
    const int64_t bytes = cuda::unpack_fragment(type, 1, position, packed, layout, &stream);
    EXPECT_EQ(bytes, std::min<int64_t>(std::ssize(packed), type.size() - position));
    std::vector<std::byte> expected(layout.begin(), layout.end());
    Unpacker unpacker(type, 1, expected);
    unpacker.seek(position);
    unpacker.unpack(packed.first(bytes));
    mock.finish(stream);
    EXPECT_TRUE(std::ranges::equal(layout, expected));
  }

  [[nodiscard]] View view(const Layout& layout, int64_t origin = 0,
                          Device device = {Device::Kind::cuda, 0}) const {
    return {Memory(memory, origin), layout, device};
  }

  MockCuda& mock = mock_cuda();
  CUstream_st& stream = mock.stream;
  const rig::Buffer buffers[2] = {rig::allocate(4096), rig::allocate(64)};
  const std::span<std::byte> memory = buffers[0].bytes;
  const std::span<std::byte> packed = buffers[1].bytes;
};

TEST_F(Calls, StridesAndEmptyMovesUploadNothing) {
  EXPECT_EQ(cuda::pack(irregular(), 0, memory, packed, &stream), 0);
  EXPECT_EQ(cuda::pack_fragment(irregular(), 1, memory, 24, packed, &stream), 0);
  cuda::copy(view({Dtype::int8, {0, 3}}), view({Dtype::int8, {0, 3}}), &stream);
  cuda::copy(view({Dtype::int8, {2, 3}}), view({Dtype::int8, {2, 3}}), &stream);
  EXPECT_EQ(mock.calls, 0);
  expect_unpack(subarray({5, 5, 5}, {2, 2, 2}, {1, 1, 1}, Order::c, int32), 0, memory);
  expect_unpack(indexed_block(1, {0, 3, 6, 9}, int32), 0, memory);
  expect_unpack(vector(9, 1, 2, int32), 30, memory);
  EXPECT_EQ(mock.launches, 3);
  EXPECT_EQ(mock.uploads, 0);
}

TEST_F(Calls, ThreadsAndStreamsShareOneUploadOnEachDevice) {
  const Datatype type = irregular();
  CUstream_st queues[4] = {{11}, {12}, {13}, {14}};
  std::vector<std::jthread> threads;
  for (CUstream_st& queue : queues) {
    threads.emplace_back([&] {
      for (int i = 0; i < 20; ++i) pack_on(type, queue);
    });
  }
  threads.clear();
  for (const CUstream_st& queue : queues) finish(queue);
  expect_unpack(type, 0, memory);
  EXPECT_EQ(mock.launches, 81);
  EXPECT_EQ(mock.uploads, 1);
  EXPECT_EQ(mock.events.size(), 4);

  mock.add(memory, Kind::managed);
  mock.add(packed, Kind::pinned);
  CUstream_st second{15, mock.device = 1};
  pack_on(type, second);
  finish(second);
  mock.device = 0;
  pack_on(type, stream);
  finish(stream);
  EXPECT_EQ(mock.uploads, 2);
}

TEST_F(Calls, AnUploadOutlivesItsTypeUntilEveryStreamHasFinished) {
  std::optional type = irregular();
  CUstream_st reused{21};
  pack_on(*type, reused);
  const CUstream_st first = std::exchange(reused, {22});
  pack_on(*type, reused);
  const int calls = mock.calls;
  type.reset();
  EXPECT_EQ(mock.calls, calls);
  for (const CUstream_st& queue : {reused, first}) {
    cuda::trim();
    EXPECT_EQ(mock.live_uploads(), 1);
    finish(queue);
  }
  mock.device = 1;
  cuda::trim();
  EXPECT_EQ(mock.live_uploads(), 1);
  mock.device = 0;
  cuda::trim();
  EXPECT_EQ(mock.live_uploads(), 0);
  EXPECT_TRUE(mock.events.empty());
}

TEST_F(Calls, PassingTypesDoNotPileUp) {
  for (int i = 0; i < 10; ++i) {
    pack_on(irregular(), stream);
    finish(stream);
  }
  EXPECT_EQ(mock.live_uploads(), 1);
}

TEST_F(Calls, AGraphKeepsTheUploadThatItCaptured) {
  pack_on(irregular(), stream);
  finish(stream);
  mock.capturing = &stream;
  pack_on(irregular(), stream);
  mock.capturing = nullptr;
  EXPECT_EQ(mock.graph.launches.size(), 1);
  cuda::trim();
  mock.waiting[stream.id] = mock.graph.launches;
  finish(stream);
  mock.graph = {};
  cuda::trim();
  EXPECT_EQ(mock.live_uploads(), 0);
}

TEST_F(Calls, AResetIsNoticedEvenIfAddressesComeBack) {
  for (const int context_step : {0, 10}) {
    std::optional before = irregular();
    const Datatype kept = irregular();
    pack_on(kept, stream);
    pack_on(*before, stream);
    finish(stream);
    mock.reset_device();
    mock.context += context_step;
    const Datatype after = irregular();
    pack_on(after, stream);
    before.reset();
    pack_on(kept, stream);
    finish(stream);
    EXPECT_EQ(mock.live_uploads(), 2);
  }
}

TEST_F(Calls, AFailedCallIsReportedAndLeavesTheTypeUsable) {
  for (const char* function :
       {"is_capturing", "current_device", "is_in_current_context", "locate", "context_id", "upload",
        "allocation_id", "launch", "stream_id", "create_event", "record"}) {
    const Datatype type = irregular();
    mock.failing = function;
    EXPECT_REFUSED(pack_on(type, stream), cuda, function);
    mock.failing.clear();
    pack_on(type, stream);
    finish(stream);
  }
}

TEST_F(Calls, AnUploadThatFailsHalfwayIsFreed) {
  mock.failing = "allocation_id";
  EXPECT_REFUSED(pack_on(irregular(), stream), cuda, "allocation_id");
  mock.failing.clear();
  cuda::trim();
  EXPECT_EQ(mock.uploads, 1);
  EXPECT_EQ(mock.live_uploads(), 0);
}

TEST_F(Calls, AKernelThatNoEventFollowsKeepsItsUpload) {
  mock.failing = "record";
  EXPECT_REFUSED(pack_on(irregular(), stream), cuda, "record");
  cuda::trim();
  EXPECT_EQ(mock.live_uploads(), 1);
  finish(stream);
}

TEST_F(Calls, MemoryThatTheDeviceCannotReachIsRefused) {
  const Datatype type = irregular();
  std::vector<std::byte> pageable(64);
  EXPECT_REFUSED(cuda::pack(type, 1, pageable, packed, &stream), invalid_argument,
                 "the layout has");
  EXPECT_REFUSED(cuda::unpack(type, 1, pageable, memory, &stream), invalid_argument, "pageable");
  EXPECT_REFUSED(cuda::pack(type, 1, unchecked(&memory[4096 - 39]), packed, &stream),
                 invalid_argument, "pageable");
  mock.add(memory.first(20), Kind::device);
  mock.add(memory.subspan(20), Kind::pinned, 0, 64);
  EXPECT_REFUSED(pack_on(type, stream), invalid_argument, "spans allocations");
  mock.allocations.erase(address_of(&memory[20]));
  mock.add(memory, Kind::device);
  mock.add(packed, Kind::device, 1);
  EXPECT_REFUSED(pack_on(type, stream), invalid_argument, "the packed buffer is on cuda:1");
  mock.add(packed, Kind::pinned, 0, -reinterpret_cast<int64_t>(packed.data()));
  EXPECT_REFUSED(pack_on(type, stream), invalid_argument, "not mapped");
  EXPECT_EQ(mock.launches + mock.uploads, 0);
}

TEST_F(Calls, PageableMemoryIsMovedWhereTheDeviceReachesIt) {
  mock.reaches_pageable = true;
  const std::vector<std::byte> pageable(memory.begin(), memory.end());
  cuda::pack(irregular(), 1, pageable, packed, &stream);
  finish(stream);
  EXPECT_REFUSED(cuda::pack(int32, 1, unchecked(static_cast<int*>(nullptr)), packed, &stream),
                 invalid_argument, "at 0x0");
}

TEST_F(Calls, AStreamOfAnotherContextIsRefusedEvenDuringItsCapture) {
  for (CUstream_st foreign : {CUstream_st{31, 1}, CUstream_st{32, 0, true}}) {
    for (cuda::Stream capturing : {cuda::Stream{}, &foreign}) {
      mock.capturing = capturing;
      EXPECT_REFUSED(pack_on(irregular(), foreign), invalid_argument, "another context");
      EXPECT_REFUSED(cuda::copy(view({Dtype::int8, {8}}), view({Dtype::int8, {8}}, 64), &foreign),
                     invalid_argument, "another context");
    }
  }
  EXPECT_EQ(mock.launches + mock.uploads, 0);
}

TEST_F(Calls, RegisteredMemoryIsReachedAtItsAlias) {
  const rig::Buffer host = rig::allocate(64);
  mock.add(host.bytes, Kind::pinned, 0, packed.data() - host.bytes.data());
  Random(2).fill(host.bytes);
  const std::vector<std::byte> untouched(host.bytes.begin(), host.bytes.end());
  cuda::pack(irregular(), 1, memory, host.bytes, &stream);
  finish(stream);
  EXPECT_TRUE(std::ranges::equal(host.bytes, untouched));
}

TEST_F(Calls, SizesAreCheckedAsOnTheHost) {
  const Datatype type = irregular();
  EXPECT_REFUSED(cuda::pack(type, -1, memory, packed, &stream), invalid_argument, "negative");
  EXPECT_REFUSED(cuda::pack(type, INT64_MAX, memory, packed, &stream), overflow, "64 bits");
  EXPECT_REFUSED(cuda::pack(type, 3, memory, packed, &stream), out_of_bounds, "has 64 bytes");
  EXPECT_REFUSED(cuda::unpack(type, 1, packed, memory.first(39), &stream), out_of_bounds, "to 40");
  EXPECT_REFUSED(cuda::pack(type, 1, memory, memory.subspan(39), &stream), overlap, "within");
  for (const int64_t position : {-1, 25}) {
    EXPECT_REFUSED(cuda::pack_fragment(type, 1, memory, position, packed, &stream), out_of_bounds,
                   "outside the stream");
  }
  EXPECT_EQ(mock.calls, 0);
}

TEST_F(Calls, OverlapIsDecidedInLargeInterleavedLayouts) {
  constexpr int64_t n = 2'200'000;
  const rig::Buffer large = rig::allocate(8 * n);
  const auto interleaved = [](int64_t second) {
    return structure({1, 1}, {0, second}, {vector(n, 1, 2, byte), vector(n, 1, 4, byte)});
  };
  expect_unpack(interleaved(1), n - 9, large.bytes);
  const Datatype late = structure({1, 1}, {0, 2 * n - 2}, {interleaved(1), byte});
  EXPECT_REFUSED(cuda::unpack_fragment(late, 1, 0, packed, large.bytes, &stream), overlap, "twice");
}

TEST_F(Calls, ViewsThatTheDeviceDoesNotServeAreRefusedByName) {
  const auto copy_between = [&](Format from, Format to, int64_t origin = 2048) {
    cuda::copy(view({from, {8}}), view({to, {8}}, origin), &stream);
  };
  Format swapped = Dtype::float32;
  swapped.swapped = true;
  EXPECT_REFUSED(copy_between(Dtype::int4, Dtype::int4), invalid_argument, "int4");
  EXPECT_REFUSED(copy_between(Dtype::float32, Dtype::int8), invalid_argument, "float32 to int8");
  EXPECT_REFUSED(copy_between(swapped, Dtype::float16), invalid_argument, "byte-swapped float32");
  EXPECT_REFUSED(copy_between(Dtype::float32, swapped), invalid_argument, "byte-swapped float32");
  EXPECT_REFUSED(copy_between(Dtype::float16, Dtype::float32, 2050), invalid_argument, "aligned");

  const Layout row(Dtype::int32, {8});
  const View to = view(row, 2048);
  EXPECT_REFUSED(cuda::copy(view({Dtype::int32, {9}}), to, &stream), mismatch, "shape");
  EXPECT_REFUSED(cuda::copy(view({Dtype::float32, {8}}), view({Dtype::float16, {8}}), &stream,
                            Overflow::error),
                 invalid_argument, "can't report a value that overflows");
  EXPECT_REFUSED(cuda::copy(to, View(ConstMemory(memory), row), &stream), invalid_argument,
                 "read-only");
  EXPECT_REFUSED(cuda::copy(to, view({Dtype::int32, {1}}).broadcast({8}), &stream), overlap,
                 "itself");
  EXPECT_REFUSED(cuda::copy(view(row, 0, {Device::Kind::cuda, 1}), to, &stream), invalid_argument,
                 "the source is on cuda:1");
  EXPECT_REFUSED(cuda::copy(View::allocate(Dtype::int32, {8}), to, &stream), invalid_argument,
                 "pageable");
  EXPECT_EQ(mock.launches, 0);
}

TEST_F(Calls, HostFunctionsRefuseViewsOnADevice) {
  const View device = view({Dtype::int32, {8}});
  const View host = View::allocate(Dtype::int32, {8});
  std::vector<std::byte> bytes(32);
  EXPECT_REFUSED(copy(device, host), invalid_argument, "cuda:0");
  EXPECT_REFUSED(copy(host, device), invalid_argument, "cuda:0");
  EXPECT_REFUSED(pack(device, bytes), invalid_argument, "cuda:0");
  EXPECT_REFUSED(unpack(bytes, device), invalid_argument, "cuda:0");
  EXPECT_REFUSED(gather(device, 0, {1}, host.region({0}, {1})), invalid_argument, "cuda:0");
  EXPECT_REFUSED(device.memory(), invalid_argument, "cuda:0");
}

TEST_F(Calls, ViewsAreRefusedExactlyIfTheyShareAByte) {
  Random random(1);
  int refusals = 0;
  for (int i = 0; i < 4000; ++i) {
    const Shape shape = {random.between(1, 5), random.between(2, 5)};
    std::set<int64_t> bytes[2];
    std::vector<View> views;
    for (std::set<int64_t>& held : bytes) {
      const int64_t inner = random.between(2, 12) * random.pick({-1, 1});
      const int64_t outer = random.pick({-60, 60, 64});
      const int64_t origin = random.between(400, 440);
      views.push_back(view(Layout::in_bytes(Dtype::int16, shape, {outer, inner}), origin));
      for (int64_t n = 0; n < shape[0] * shape[1] * 2; ++n) {
        held.insert(origin + n / 2 / shape[1] * outer + n / 2 % shape[1] * inner + n % 2);
      }
    }
    if (views[0].origin() == views[1].origin()) continue;
    const bool shares =
        std::ranges::any_of(bytes[0], [&](int64_t at) { return bytes[1].contains(at); });
    const Refusal thrown = refusal([&] { cuda::copy(views[0], views[1], &stream); });
    ASSERT_TRUE(shares ? thrown.is(ErrorCode::overlap, "share") : !thrown.code) << i;
    refusals += shares ? 1 : 0;
  }
  EXPECT_GT(refusals, 500);
  EXPECT_GT(mock.launches, 500);
}

TEST_F(Calls, AViewIsItselfWhateverTheStridesOfItsSingleAxes) {
  for (const Shape& shape : {Shape{1, 8}, Shape{1, 1}}) {
    cuda::copy(view(Layout::in_elements(Dtype::int32, shape, {8, 1})),
               view(Layout::in_elements(Dtype::int32, shape, {100, 1})), &stream);
  }
  EXPECT_EQ(mock.calls, 0);
}

TEST_F(Calls, AFaceOfALargeGridIsCopiedToItsHalo) {
  const rig::Buffer large = rig::allocate(int64_t{8} << 30);
  const View grid(large.bytes, Layout(Dtype::float64, {1024, 1024, 1024}));
  for (int axis = 0; axis < 3; ++axis) {
    // Only the first block is run, since a whole face would touch gigabytes of pages.
    const View face = grid.select(axis, 1);
    const View halo = grid.select(axis, -1);
    const auto corner = [](const View& of) { return of.region({0, 0}, {1, 8}); };
    const std::vector<std::byte> sent = Random(axis).bytes(64);
    unpack(sent, corner(face));
    cuda::copy(face, halo, &stream);
    mock.finish(stream, {.blocks = {0}});
    std::vector<std::byte> arrived(sent.size());
    pack(corner(halo), arrived);
    EXPECT_EQ(arrived, sent) << axis;
  }
}

}  // namespace
}  // namespace stridepack::support

#include "cuda/mock_runtime.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

struct CUevent_st {
  std::uint64_t stream_id = 0;
  std::size_t after_launches = 0;
};

namespace stridepack::support {
namespace {

using std::int64_t;
using std::uint64_t;

thread_local int relaxed_depth = 0;

/// Locks the mock for one call.
struct MockCall {
  explicit MockCall(std::string_view function) {
    ++mock.calls;
    if (function == mock.failing) throw Error(ErrorCode::cuda, mock.failing + " failed");
  }
  void must_not_disturb_capture() const {
    EXPECT_TRUE(mock.capturing == nullptr || relaxed_depth > 0);
  }

  MockCuda& mock = mock_cuda();
  std::scoped_lock<std::mutex> lock{mock.mutex};
};

}  // namespace

MockCuda& mock_cuda() {
  static MockCuda mock;
  return mock;
}

void MockCuda::add(std::span<const std::byte> memory, Location::Kind kind, int owner,
                   int64_t alias_shift) {
  const uint64_t address = address_of(memory.data());
  allocations[address] = {
      memory.size(), {kind, owner, address + alias_shift, address + memory.size()}, ++last_id};
}

Trace MockCuda::finish(const CUstream_st& queue, const Simulation& how) {
  Trace trace;
  for (const Launch& launch : std::exchange(waiting[queue.id], {})) {
    const auto require_program = [&](const auto& parameters) {
      if constexpr (requires { parameters.map.program.nodes; }) {
        if (!allocations.contains(address_of(parameters.map.program.nodes))) {
          throw std::runtime_error("a kernel's program has been freed");
        }
      }
    };
    std::visit(require_program, launch.parameters);
    trace = simulate(launch, random, how);
    ++finished[queue.id];
  }
  return trace;
}

void MockCuda::reset_device() {
  std::erase_if(allocations, [&](const auto& entry) {
    const Allocation& allocation = entry.second;
    if (!allocation.upload) return false;
    std::memset(allocation.upload.get(), 0xff, allocation.bytes);
    destroyed.push_back(allocation);
    return true;
  });
  events.clear();
}

int MockCuda::live_uploads() const {
  return static_cast<int>(std::ranges::count_if(
      allocations, [](const auto& entry) { return entry.second.upload != nullptr; }));
}

}  // namespace stridepack::support

namespace stridepack::detail::gpu::runtime {

using support::address_of;
using support::MockCall;

bool has_device() noexcept { return true; }

bool is_capturing(Stream stream) { return MockCall(__func__).mock.capturing == stream; }

Gpu current_device() {
  const MockCall call(__func__);
  return {call.mock.device, call.mock.device_threads, call.mock.reaches_pageable};
}

uint64_t context_id() {
  const MockCall call(__func__);
  return call.mock.context + call.mock.device;
}

bool is_in_current_context(Stream stream) {
  return MockCall(__func__).mock.device == stream->device && !stream->has_own_context;
}

uint64_t stream_id(Stream stream) {
  EXPECT_NE(MockCall(__func__).mock.capturing, stream);
  return stream->id;
}

Location locate(Address address) {
  const MockCall call(__func__);
  auto entry = call.mock.allocations.upper_bound(address);
  if (entry == call.mock.allocations.begin()) return {};
  const auto& [start, allocation] = *--entry;
  if (address - start >= allocation.bytes) return {};
  Location location = allocation.location;
  if (location.alias != 0) location.alias += address - start;
  return location;
}

void launch(const Launch& launch, const Gpu& device, Stream stream) {
  const MockCall call(__func__);
  support::MockCuda& mock = call.mock;
  EXPECT_EQ(device.index, mock.device);
  (mock.capturing == stream ? mock.graph.launches : mock.waiting[stream->id]).push_back(launch);
  ++mock.launches;
}

void hold_in_graph(Stream stream, std::shared_ptr<const void> object) {
  const MockCall call(__func__);
  EXPECT_EQ(call.mock.capturing, stream);
  call.mock.graph.held.push_back(std::move(object));
}

BesideCapture::BesideCapture() : previous_mode_(support::relaxed_depth++) {}

BesideCapture::~BesideCapture() { support::relaxed_depth = previous_mode_; }

std::byte* upload(std::span<const std::byte> bytes) {
  const MockCall call(__func__);
  call.must_not_disturb_capture();
  support::MockCuda& mock = call.mock;
  std::shared_ptr<void> owner = std::shared_ptr<std::byte[]>(new std::byte[bytes.size()]);
  if (!mock.destroyed.empty() && mock.destroyed.back().bytes == bytes.size()) {
    owner = mock.destroyed.back().upload;
    mock.destroyed.pop_back();
  }
  auto* const memory = static_cast<std::byte*>(owner.get());
  std::ranges::copy(bytes, memory);
  mock.add({memory, bytes.size()}, Location::Kind::device, mock.device);
  mock.allocations.at(address_of(memory)).upload = owner;
  ++mock.uploads;
  return memory;
}

uint64_t allocation_id(const std::byte* memory) {
  const MockCall call(__func__);
  const auto entry = call.mock.allocations.find(address_of(memory));
  return entry == call.mock.allocations.end() ? 0 : entry->second.id;
}

void release(std::byte* memory) {
  const MockCall call(__func__);
  call.must_not_disturb_capture();
  EXPECT_EQ(call.mock.allocations.erase(address_of(memory)), 1);
}

Event create_event() {
  return MockCall(__func__).mock.events.emplace_back(std::make_shared<CUevent_st>()).get();
}

void destroy_event(Event event) {
  const auto is_it = [&](const auto& known) { return known.get() == event; };
  EXPECT_EQ(std::erase_if(MockCall(__func__).mock.events, is_it), 1);
}

void record(Event event, Stream stream) {
  const MockCall call(__func__);
  *event = {stream->id, call.mock.finished[stream->id] + call.mock.waiting[stream->id].size()};
}

bool has_passed(Event event) {
  const MockCall call(__func__);
  call.must_not_disturb_capture();
  return call.mock.finished[event->stream_id] >= event->after_launches;
}

}  // namespace stridepack::detail::gpu::runtime

#include "cuda/call.hpp"

#include "base/fail.hpp"

namespace stridepack::detail::gpu {
namespace {

/// What to add to an address for use on the device. Only registered host memory may need any.
Address alias_shift(Address address, const runtime::Location& location, const runtime::Gpu& device,
                    const char* role) {
  using Kind = runtime::Location::Kind;
  if (location.kind == Kind::pageable) {
    if (address != 0 && device.reaches_pageable_memory) return 0;
    fail(ErrorCode::invalid_argument,
         "{} has a byte at {:#x}, which is pageable host memory or none: cuda:{} needs device, "
         "managed or pinned memory",
         role, address, device.index);
  }
  if (location.kind == Kind::device && location.device != device.index) {
    fail(ErrorCode::invalid_argument, "{} is on cuda:{}, but the current device is cuda:{}", role,
         location.device, device.index);
  }
  if (location.alias == 0) {
    fail(ErrorCode::invalid_argument, "{} is not mapped for cuda:{}", role, device.index);
  }
  return location.alias - address;
}

}  // namespace

Call::Call(cuda::Stream queue) : stream(queue), device(runtime::current_device()) {
  if (!runtime::is_in_current_context(stream)) {
    fail(ErrorCode::invalid_argument,
         "the stream belongs to another context than the current one, which is on cuda:{}",
         device.index);
  }
}

Address Call::reach(Address origin, int64_t low, int64_t high, const char* role) const {
  const Address first = origin + low;
  const Address last = origin + high - 1;
  const runtime::Location location = runtime::locate(first);
  const Address shift = alias_shift(first, location, device, role);
  const bool is_known = first <= last && last < location.end;
  if (!is_known && alias_shift(last, runtime::locate(last), device, role) != shift) {
    fail(ErrorCode::invalid_argument, "{} spans allocations that cuda:{} sees at other distances",
         role, device.index);
  }
  return origin + shift;
}

}  // namespace stridepack::detail::gpu

bool stridepack::cuda::available() noexcept { return detail::gpu::runtime::has_device(); }

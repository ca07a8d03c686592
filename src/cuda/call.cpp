#include "cuda/call.hpp"

#include "base/fail.hpp"

namespace stridepack::detail::gpu {
namespace {

/// What to add to an address for use on the device. Only registered host memory may need any.
Address alias_shift(Address address, int device, const char* role) {
  using Kind = runtime::Location::Kind;
  const runtime::Location location = runtime::locate(address);
  if (location.kind == Kind::pageable) {
    fail(ErrorCode::invalid_argument,
         "{} has a byte at {:#x}, which is pageable host memory or none: a GPU needs device, "
         "managed or pinned memory",
         role, address);
  }
  if (location.kind == Kind::device && location.device != device) {
    fail(ErrorCode::invalid_argument, "{} is on cuda:{}, but the current device is cuda:{}", role,
         location.device, device);
  }
  if (location.alias == 0) {
    fail(ErrorCode::invalid_argument, "{} is not mapped for cuda:{}", role, device);
  }
  return location.alias - address;
}

}  // namespace

Call::Call(cuda::Stream queue)
    : stream(queue), capturing(runtime::is_capturing(queue)), device(runtime::current_device()) {
  if (capturing) return;
  if (const int owner = runtime::stream_device(stream); owner != device) {
    fail(ErrorCode::invalid_argument, "the stream is on cuda:{}, but the current device is cuda:{}",
         owner, device);
  }
}

Address Call::reach(Address origin, int64_t low, int64_t high, const char* role) const {
  const Address shift = alias_shift(origin + low, device, role);
  if (alias_shift(origin + high - 1, device, role) != shift) {
    fail(ErrorCode::invalid_argument, "{} spans allocations that cuda:{} sees at other distances",
         role, device);
  }
  return origin + shift;
}

}  // namespace stridepack::detail::gpu

bool stridepack::cuda::available() noexcept { return detail::gpu::runtime::has_device(); }

// The device and the stream of one call.
#pragma once

#include "cuda/runtime.hpp"

namespace stridepack::detail::gpu {

struct Call {
  /// Throws `invalid_argument` if the stream belongs to another context.
  explicit Call(cuda::Stream queue);

  /// The address at which a kernel finds `origin`. Throws `invalid_argument` unless it can reach
  /// the bytes at the offsets `low` and `high - 1`. `role` names them.
  [[nodiscard]] Address reach(Address origin, int64_t low, int64_t high, const char* role) const;

  cuda::Stream stream;
  runtime::Gpu device;
};

}  // namespace stridepack::detail::gpu

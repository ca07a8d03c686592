// How much memory this process can fill.
#pragma once

#include <cstdint>

namespace stridepack::cli {

/// The least of what the kernel can give without swapping, and the limits of the process and of
/// its control groups. Past it, an allocation may succeed and the process be killed for using it.
std::uint64_t available_memory_bytes();

}  // namespace stridepack::cli

// How much memory this process can fill.
#pragma once

#include <cstdint>
#include <filesystem>

namespace stridepack::cli {

/// The least of what the kernel can give without swapping, and the limits of the process and of
/// its control groups. Past it, an allocation may succeed and the process be killed for using it.
/// `root` is the folder that holds proc/ and sys/.
std::uint64_t available_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace stridepack::cli

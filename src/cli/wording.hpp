// Phrases that the reports share.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace stridepack::cli {

inline std::string counted(std::int64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace stridepack::cli

// Comparing the convertor with the oracle. Each check returns the first difference that it finds,
// with the type and the circumstances, or an empty string.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "stridepack/convertor.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Calls `visit` once for each instruction set, with a copy of `type` that uses it.
void for_each_instruction_set(const Datatype& type,
                              const std::function<void(const Datatype&)>& visit);

/// Packs and unpacks on every instruction set, at once and in random fragments, with each buffer
/// against a guard page at its start, at its end and at neither. No other byte may change, and an
/// unpack must be refused exactly if the items overlap. One thread may call this at a time.
[[nodiscard]] std::string check_moves(const Datatype& type, std::int64_t count, Random& random,
                                      const Options& options = {});

/// Part of a stream that is too long to expand.
struct Window {
  std::int64_t position;
  std::int64_t length;
  /// The offset in memory of the byte at a position in the stream.
  std::function<std::int64_t(std::int64_t)> offset;
};

/// Seeks to `window`, packs it and unpacks it, over sparse memory. The items must not overlap.
[[nodiscard]] std::string check_window(const Datatype& type, std::int64_t count,
                                       const Window& window);

}  // namespace stridepack::support

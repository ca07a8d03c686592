// Memory between two pages that fault on any access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stridepack::support {

/// Which guard page some bytes touch.
enum class Flush : std::uint8_t { start, end };

/// Starts as zeros. Only the pages that are used take memory, so the capacity may be many
/// gigabytes.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(std::int64_t capacity_bytes);
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  /// The first or last `size` bytes.
  [[nodiscard]] std::span<std::byte> bytes(std::int64_t size, Flush flush) const;

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> usable_;
};

}  // namespace stridepack::support

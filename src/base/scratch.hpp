// Uninitialised working memory that grows on demand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/cache.hpp"

namespace stridepack::detail {

/// A copy starts empty.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch& /*other*/) {}
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() = default;

  /// Aligned to a cache line, and valid until the next call.
  std::byte* get(std::int64_t bytes) {
    if (bytes > capacity_) {
      storage_ = std::make_unique_for_overwrite<std::byte[]>(bytes + cache_line_bytes);
      capacity_ = bytes;
    }
    return storage_.get() + bytes_to_boundary(storage_.get(), cache_line_bytes);
  }

 private:
  std::unique_ptr<std::byte[]> storage_;
  std::int64_t capacity_ = -1;
};

}  // namespace stridepack::detail

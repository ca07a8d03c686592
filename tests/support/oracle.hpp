// What moving `count` items must do, worked out from their expanded typemap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stridepack/convertor.hpp"
#include "support/typemap.hpp"

namespace stridepack::support {

/// Bytes that are adjacent both in memory and in the packed stream.
struct Run {
  std::int64_t position;  ///< In the stream.
  std::int64_t offset;    ///< In memory, from the origin.
  std::int64_t length;

  bool operator==(const Run&) const = default;
};

/// `origin` is the address of the layout's offset 0, and may be null or outside any allocation.
class Oracle {
 public:
  Oracle(const Datatype& type, std::int64_t count);

  /// The length of the packed stream.
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The true bounds of all items. Zero without data.
  [[nodiscard]] std::int64_t low() const { return low_; }
  [[nodiscard]] std::int64_t high() const { return high_; }
  /// In packed order, each as long as possible.
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

  /// Whether some byte of memory comes twice in the stream.
  [[nodiscard]] bool overlaps() const;
  /// What the first `bytes` of the stream hold, for `bytes` up to `size()`.
  [[nodiscard]] Counts counts(std::int64_t bytes) const;

  [[nodiscard]] std::vector<std::byte> pack(const void* origin) const;
  /// Writes the part of the stream that starts at `position`.
  void unpack(std::span<const std::byte> fragment, void* origin, std::int64_t position = 0) const;

 private:
  Typemap item_;
  std::vector<Run> runs_;
  std::int64_t size_ = 0;
  std::int64_t low_ = 0;
  std::int64_t high_ = 0;
};

/// `origin + offset`, for an origin that need not point at an object.
std::byte* address(const void* origin, std::int64_t offset);

}  // namespace stridepack::support

// Many short reads as few long ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/scratch.hpp"
#include "files/byte_source.hpp"

namespace stridepack::detail {

/// Reads ranges, with one call for those that ascend and lie near each other.
class RangeReader {
 public:
  /// They go through a buffer of at most this size, which stays in the second-level cache.
  static constexpr std::int64_t max_joined_bytes = std::int64_t{256} << 10;

  RangeReader(const ByteSource& source, std::int64_t max_gap_bytes)
      : source_(source), max_gap_bytes_(max_gap_bytes) {}

  void add(std::int64_t offset, std::span<std::byte> to) {
    const std::int64_t end = offset + std::ssize(to);
    if (!ranges_.empty() &&
        (offset < begin_ || offset - end_ > max_gap_bytes_ ||
         std::max(end, end_) - begin_ > max_joined_bytes || ranges_.size() == max_joined_ranges)) {
      flush();
    }
    if (ranges_.empty()) begin_ = end_ = offset;
    end_ = std::max(end, end_);
    ranges_.emplace_back(offset, to);
  }

  /// Finishes all that were added.
  void flush() {
    if (ranges_.size() == 1) {
      source_.read_at(begin_, ranges_.front().second);
    } else if (!ranges_.empty()) {
      std::byte* const joined = buffer_.get(end_ - begin_);
      source_.read_at(begin_, std::span(joined, end_ - begin_));
      for (const auto& [offset, to] : ranges_) {
        std::copy_n(joined + (offset - begin_), to.size(), to.data());
      }
    }
    ranges_.clear();
  }

 private:
  static constexpr std::size_t max_joined_ranges = 4096;

  const ByteSource& source_;
  std::int64_t max_gap_bytes_;
  std::vector<std::pair<std::int64_t, std::span<std::byte>>> ranges_;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  Scratch buffer_;
};

}  // namespace stridepack::detail

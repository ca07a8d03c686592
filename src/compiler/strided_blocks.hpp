// The one test of whether strides bring two blocks together, for datatypes and for views.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace stridepack::detail {

struct Overlap {
  enum class Verdict : std::uint8_t { none, found, undecided };

  Verdict verdict = Verdict::none;
  std::int64_t offset = 0;  ///< Of a place that was found twice.

  [[nodiscard]] bool ruled_out() const { return verdict == Verdict::none; }
};

/// A block that is repeated along some axes, measured in bytes or in bits. Its blocks and its span
/// must each fit in 63 bits.
class StridedBlocks {
 public:
  struct Axis {
    std::int64_t stride;  ///< Not negative.
    std::int64_t steps;   ///< One less than its length.
  };

  StridedBlocks(std::int64_t offset, std::int64_t width)
      : low_(offset), high_(offset + width), width_(width) {}

  /// Adds an axis. `count` is positive.
  void repeat(std::int64_t count, std::int64_t stride);

  [[nodiscard]] std::int64_t low() const { return low_; }
  [[nodiscard]] std::int64_t high() const { return high_; }
  [[nodiscard]] std::int64_t width() const { return width_; }
  /// Those longer than 1, from the shortest stride up.
  [[nodiscard]] std::span<const Axis> axes() const { return {axes_.data(), rank_}; }

 private:
  std::int64_t low_;
  std::int64_t high_;
  std::int64_t width_;
  std::size_t rank_ = 0;
  std::array<Axis, 64> axes_;
};

/// Exact while its tries last, and `undecided` from then on. Slices and permutations of an array
/// take a few tries for each axis, whatever their size.
class StrideSearch {
 public:
  /// A fraction of a second.
  static constexpr std::int64_t max_tries = std::int64_t{1} << 24;

  explicit StrideSearch(std::int64_t tries = max_tries) : tries_left_(tries) {}

  /// Looks for a place that two of the blocks hold.
  Overlap within(const StridedBlocks& blocks);
  /// Looks for a place that both hold. Either may overlap itself.
  Overlap between(const StridedBlocks& a, const StridedBlocks& b);

 private:
  std::int64_t tries_left_;
};

}  // namespace stridepack::detail

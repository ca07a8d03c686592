// A range of a stream, cut into pieces of one length.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "base/arithmetic.hpp"

namespace stridepack::detail {

struct Piece {
  std::int64_t begin;
  std::int64_t length;

  [[nodiscard]] constexpr std::int64_t end() const { return begin + length; }
};

/// Only the last piece may be shorter, and none is empty. Iterating takes no division.
class Pieces {
 public:
  /// `length` is positive, unless the range is empty.
  constexpr Pieces(std::int64_t begin, std::int64_t end, std::int64_t length)
      : begin_(begin), end_(end), length_(length) {}

  [[nodiscard]] constexpr std::int64_t size() const { return divide_up(end_ - begin_, length_); }
  constexpr Piece operator[](std::int64_t index) const {
    const std::int64_t begin = begin_ + index * length_;
    return {begin, std::min(length_, end_ - begin)};
  }

  // The pieces that are left are their own iterator.
  [[nodiscard]] constexpr Pieces begin() const { return *this; }
  [[nodiscard]] static constexpr std::default_sentinel_t end() { return {}; }
  constexpr Piece operator*() const { return (*this)[0]; }
  constexpr void operator++() { begin_ = (**this).end(); }
  constexpr bool operator==(std::default_sentinel_t /*end*/) const { return begin_ >= end_; }

 private:
  std::int64_t begin_;
  std::int64_t end_;
  std::int64_t length_;
};

}  // namespace stridepack::detail

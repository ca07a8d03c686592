// What encoding and reducing `count` items must give, worked out element by element.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Memory here is the items' true bounds, with the layout's offset 0 at `origin_bytes()`.
class Stream {
 public:
  struct Element {
    Basic basic;
    std::int64_t position;  ///< In the encoded stream.
    std::int64_t end;
    std::int64_t offset;  ///< From the start of the memory.
  };

  Stream(const Datatype& type, std::int64_t count, Encoding encoding,
         Reduction reduction = Reduction::none);

  [[nodiscard]] std::int64_t size() const { return elements_.empty() ? 0 : elements_.back().end; }
  [[nodiscard]] std::int64_t origin_bytes() const { return origin_bytes_; }
  [[nodiscard]] const std::vector<Element>& elements() const { return elements_; }

  /// Noise in the gaps, and values that suit the encoding and the reduction. Items that overlap
  /// may spoil each other's values.
  [[nodiscard]] std::vector<std::byte> random_memory(Random& random) const;

  [[nodiscard]] std::vector<std::byte> pack(std::span<const std::byte> memory) const;
  /// Writes each element, or pair of a reduction, all of whose bytes have `arrived`.
  void unpack(std::span<const std::byte> packed, std::span<std::byte> memory,
              const std::vector<bool>& arrived) const;
  void unpack(std::span<const std::byte> packed, std::span<std::byte> memory) const {
    unpack(packed, memory, std::vector<bool>(size(), true));
  }

  /// Makes all right results of the reduction equal.
  void normalise(std::span<std::byte> memory) const;

 private:
  Encoding encoding_;
  Reduction reduction_;
  std::vector<Element> elements_;
  std::int64_t origin_bytes_ = 0;
  std::int64_t memory_bytes_ = 0;
};

}  // namespace stridepack::support

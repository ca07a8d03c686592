// Which bytes of a stream have been moved, and their CRC.
#pragma once

#include <cstdint>
#include <map>

namespace stridepack::detail {

/// Keeps one entry for each stretch that does not yet touch the start of the stream, so a stream
/// that comes in order allocates nothing.
class MovedRanges {
 public:
  /// Returns the remainder from which the CRC goes on at `begin`. Throws `invalid_argument` if a
  /// byte of the range has been moved.
  [[nodiscard]] std::uint32_t open(std::int64_t begin, std::int64_t end);
  /// Records the range opened last, with the remainder that it led to. It allocates nothing.
  void close(std::int64_t begin, std::int64_t end, std::uint32_t remainder);

  /// Throws `invalid_argument` if there is a hole.
  [[nodiscard]] std::uint32_t crc() const;

 private:
  struct Stretch {
    std::int64_t end;
    std::uint32_t remainder;
  };

  Stretch start_{0, ~std::uint32_t{0}};
  std::map<std::int64_t, Stretch> later_;   ///< By where they begin.
  std::map<std::int64_t, Stretch> opened_;  ///< The entry that `close` will add, if any.
};

}  // namespace stridepack::detail

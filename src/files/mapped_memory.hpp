// Memory in whole pages from the system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "files/file.hpp"
#include "stridepack/view.hpp"

namespace stridepack::detail {

/// A page of a file that cannot be read or stored raises SIGBUS.
class Mapping {
 public:
  enum class Access : std::uint8_t {
    read,
    update,
    copy,  ///< Writes never reach the file.
  };

  /// Of new memory, which is empty until it grows.
  Mapping() = default;
  Mapping(const File& file, std::int64_t size_bytes, Access access);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// For new memory, which may move.
  void grow(std::int64_t size_bytes);
  /// For `read` and `update`: hands the pages touched so far back to the system's cache.
  void release_pages() const;

 private:
  std::span<std::byte> bytes_;
};

/// The first bytes of a file, at least one, as `uint8`. They are the pages of the system's cache,
/// until a write makes a copy of one.
View map_privately(const File& file, std::int64_t size_bytes);

/// New memory of `uint8`, which `fill` writes piece by piece from its start. It grows as it is
/// filled, without copying, and ends early if `fill` returns less than the size of a piece.
View fill_growing(std::int64_t most_bytes,
                  const std::function<std::size_t(std::span<std::byte>)>& fill);

/// For new memory that will all be written, which then takes a sixth of the time on a Zen 5 guest.
void prefer_huge_pages(std::span<std::byte> memory);

}  // namespace stridepack::detail

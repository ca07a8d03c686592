// Memory in whole pages from the system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "files/file.hpp"
#include "stridepack/view.hpp"

namespace stridepack::detail {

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

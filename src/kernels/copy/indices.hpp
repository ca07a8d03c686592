// Lists of positions along an axis, of which negative ones count from its end.
#pragma once

#include <cstdint>

namespace stridepack::detail {

/// Integers that lie side by side, and belong to someone else.
struct Indices {
  const void* data = nullptr;
  std::int64_t count = 0;
  bool wide = true;  ///< Of 64 bits, or else of 32.

  /// Returns `use(list)`, for a pointer to their type.
  template <class Use>
  [[gnu::always_inline]] auto visit(const Use& use) const {
    if (wide) return use(static_cast<const std::int64_t*>(data));
    return use(static_cast<const std::int32_t*>(data));
  }
  [[nodiscard]] std::int64_t operator[](std::int64_t i) const {
    return visit([i](const auto* list) -> std::int64_t { return list[i]; });
  }
  [[nodiscard]] std::int64_t size_bytes() const { return count * (wide ? 8 : 4); }
  [[nodiscard]] Indices part(std::int64_t first, std::int64_t length) const {
    return {static_cast<const char*>(data) + first * (wide ? 8 : 4), length, wide};
  }
};

/// False if an index lies outside the axis, and perhaps also if that is longer than 2^62.
bool surely_inside(const Indices& indices, std::int64_t length);

/// Whether each is greater than the one before.
bool ascend(const Indices& indices);

/// `length` is positive. An index outside the axis is taken as its last, so a list that changes
/// after it was checked still reaches no other memory.
[[gnu::always_inline]] inline std::int64_t position_of(std::int64_t index, std::int64_t length) {
  const auto position = static_cast<std::uint64_t>(index + (length & index >> 63));
  const auto last = static_cast<std::uint64_t>(length - 1);
  return static_cast<std::int64_t>(position < last ? position : last);
}

/// Writes `start + position * step` for each index.
void find_offsets(const Indices& indices, std::int64_t length, std::int64_t start,
                  std::int64_t step, std::int64_t* offsets);

}  // namespace stridepack::detail

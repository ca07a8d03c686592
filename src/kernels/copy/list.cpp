#include "kernels/copy/list.hpp"

#include <bit>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/list.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

/// Short blocks are bound by the number of loads and stores, so one load fetches two narrow
/// offsets. That saves an eighth of the time to scatter floats on a Zen 3.
template <int64_t count, class Offset>
HWY_INLINE std::array<int64_t, count> load_offsets(const Offset* table) {
  std::array<int64_t, count> offsets;
  if constexpr (sizeof(Offset) == 4 && count % 2 == 0) {
    constexpr int low = std::endian::native == std::endian::little ? 0 : 1;
    for (int64_t i = 0; i < count; i += 2) {
      int64_t pair = 0;
      std::memcpy(&pair, table + i, sizeof pair);
      offsets[i + low] = static_cast<std::int32_t>(pair);
      offsets[i + 1 - low] = pair >> 32;
    }
  } else {
    for (int64_t i = 0; i < count; ++i) offsets[i] = table[i];
  }
  return offsets;
}

template <class Width, Direction direction, class Offset>
void move_list(std::byte* memory, std::byte* packed, const void* table, int64_t count,
               int64_t bytes, int64_t packed_stride) {
  const auto* offsets = static_cast<const Offset*>(table);
  if constexpr (requires { Width::bytes; }) packed_stride = Width::bytes;
  const auto sides = [&](int64_t offset, int64_t i) {
    return to_and_from(direction, memory + offset, packed + i * packed_stride);
  };
  // On a Zen 5, one trip of the narrowest widths takes half as long again at some code addresses.
#pragma GCC unroll 2
  for (; count >= Width::unroll; count -= Width::unroll) {
    const auto next = load_offsets<Width::unroll>(offsets);
    copy_several<Width>([&](int64_t i) { return sides(next[i], i); }, bytes);
    offsets += Width::unroll;
    packed += Width::unroll * packed_stride;
  }
  for (int64_t i = 0; i < count; ++i) {
    const auto [to, from] = sides(offsets[i], i);
    Width::copy(to, from, bytes);
  }
}

ListMove choose_list_move(Direction direction, bool wide, int64_t block_bytes) {
  return with_width(block_bytes, [&]<class Width>(Width) -> ListMove {
    if (direction == Direction::pack) {
      return wide ? move_list<Width, Direction::pack, int64_t>
                  : move_list<Width, Direction::pack, std::int32_t>;
    }
    return wide ? move_list<Width, Direction::unpack, int64_t>
                : move_list<Width, Direction::unpack, std::int32_t>;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_list_move);

ListMove list_move(Direction direction, bool wide, std::int64_t block_bytes) {
  return STRIDEPACK_DISPATCH(choose_list_move)(direction, wide, block_bytes);
}

}  // namespace stridepack::detail
#endif

#include "kernels/ragged.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/ragged.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

template <Direction direction, class Entry>
struct Runs {
  std::byte* memory;
  std::byte* packed;
  const Entry* offsets;
  const Entry* starts;
  int64_t unit_bytes;
  int64_t first_unit;

  [[nodiscard]] HWY_INLINE int64_t bytes(int64_t run) const {
    return (starts[run + 1] - starts[run]) * unit_bytes;
  }

  template <class Width>
  HWY_INLINE void move(int64_t run) const {
    const auto [to, from] = to_and_from(direction, memory + offsets[run],
                                        packed + (starts[run] - first_unit) * unit_bytes);
    Width::copy(to, from, bytes(run));
  }

  /// The units of run 0 from `first` to before `end`.
  HWY_INLINE void move_part(int64_t first, int64_t end) const {
    const auto [to, from] =
        to_and_from(direction, memory + (*offsets + (first - *starts) * unit_bytes),
                    packed + (first - first_unit) * unit_bytes);
    AnyWidth::copy(to, from, (end - first) * unit_bytes);
  }

  HWY_INLINE void skip(int64_t count) {
    offsets += count;
    starts += count;
  }
};

// A batch is sorted into classes of up to 2, 4, ... 128 bytes and the rest, by one byte-wide
// counter per class. Within a class the same two overlapping moves serve every run, so the only
// branches that depend on the data are the ends of the eight loops.
constexpr int64_t batch_runs = 255;
constexpr int classes = 8;
using Members = std::array<std::array<std::uint8_t, 256>, classes>;

constexpr auto class_of = [] {
  std::array<std::uint8_t, 130> table{};
  for (unsigned bytes = 3; bytes < table.size(); ++bytes) {
    table[bytes] = static_cast<std::uint8_t>(std::bit_width(bytes - 1) - 1);
  }
  return table;
}();

template <int size_class = 0, class AnyRuns>
HWY_INLINE void move_classes(const AnyRuns runs, const Members& members, std::uint64_t counters) {
  constexpr bool last = size_class == classes - 1;
  using Width = std::conditional_t<last, LongWidth, WidthBetween<int64_t{1} << size_class>>;
  const std::size_t count = counters >> (8 * size_class) & 0xff;
  for (std::size_t i = 0; i < count; ++i) runs.template move<Width>(members[size_class][i]);
  if constexpr (!last) move_classes<size_class + 1>(runs, members, counters);
}

template <Direction direction, class Entry, RaggedOrder order>
void move_runs(std::byte* memory, std::byte* packed, const void* offsets, const void* starts,
               int64_t first, int64_t end, int64_t unit_bytes) {
  Runs<direction, Entry> runs{
      memory,     packed, static_cast<const Entry*>(offsets), static_cast<const Entry*>(starts),
      unit_bytes, first};
  if (runs.starts[1] < end) {
    runs.move_part(first, runs.starts[1]);
    runs.skip(1);
    if constexpr (order == RaggedOrder::listed) {
      for (; runs.starts[1] < end; runs.skip(1)) runs.template move<AnyWidth>(0);
    } else {
      Members members;
      while (runs.starts[1] < end) {
        std::uint64_t counters = 0;
        int64_t run = 0;
        for (; run < batch_runs && runs.starts[run + 1] < end; ++run) {
          const int size_class = class_of[std::min<int64_t>(runs.bytes(run), class_of.size() - 1)];
          members[size_class][counters >> (8 * size_class) & 0xff] = static_cast<std::uint8_t>(run);
          counters += std::uint64_t{1} << (8 * size_class);
        }
        move_classes(runs, members, counters);
        runs.skip(run);
      }
    }
    first = *runs.starts;
  }
  runs.move_part(first, end);
}

template <Direction direction, class Entry>
RaggedMove in_order(RaggedOrder order) {
  return order == RaggedOrder::listed ? move_runs<direction, Entry, RaggedOrder::listed>
                                      : move_runs<direction, Entry, RaggedOrder::by_length>;
}

RaggedMove choose_ragged_move(Direction direction, bool wide, RaggedOrder order) {
  if (direction == Direction::pack) {
    return wide ? in_order<Direction::pack, int64_t>(order)
                : in_order<Direction::pack, std::int32_t>(order);
  }
  return wide ? in_order<Direction::unpack, int64_t>(order)
              : in_order<Direction::unpack, std::int32_t>(order);
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_ragged_move);

RaggedMove ragged_move(Direction direction, bool wide, RaggedOrder order) {
  return STRIDEPACK_DISPATCH(choose_ragged_move)(direction, wide, order);
}

}  // namespace stridepack::detail
#endif

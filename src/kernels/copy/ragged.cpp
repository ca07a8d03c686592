#include "kernels/copy/ragged.hpp"

#include <algorithm>
#include <array>
#include <bit>

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/ragged.cpp"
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

template <class Width>
struct InOrder {
  /// Moves the runs that end before unit `end`, and skips them.
  template <Direction direction, class Entry>
  static HWY_INLINE void move(Runs<direction, Entry>& runs, int64_t end) {
    int64_t start = *runs.starts;
    std::byte* packed = runs.packed + (start - runs.first_unit) * runs.unit_bytes;
    for (; runs.starts[1] < end; runs.skip(1)) {
      const int64_t next = runs.starts[1];
      const int64_t bytes = (next - start) * runs.unit_bytes;
      const auto [to, from] = to_and_from(direction, runs.memory + *runs.offsets, packed);
      Width::copy(to, from, bytes);
      start = next;
      packed += bytes;
    }
  }
};

#if HWY_TARGET == HWY_AVX3_DL
/// Up to `most` bytes, 64 or 128, with no branch on the length: one or two moves under one mask.
template <int64_t most>
struct MaskedWidth {
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    // Masked accesses don't set off a Zen 5's own prefetcher, but these do.
    __builtin_prefetch(from);
    __builtin_prefetch(to);
    if (bytes > most) [[unlikely]] {
      LongWidth::copy(to, from, bytes);
      return;
    }
    const hn::Full512<std::uint8_t> d;
    const auto mask = hn::FirstN(d, bytes);
    hn::BlendedStore(hn::MaskedLoad(mask, d, lanes(from)), mask, d, lanes(to));
    if constexpr (most > 64) {
      // GCC makes a branch of std::max.
      const int64_t last = (bytes - 64) & ~((bytes - 64) >> 63);
      hn::BlendedStore(hn::MaskedLoad(mask, d, lanes(from + last)), mask, d, lanes(to + last));
    }
  }
};
#else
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

struct ByLength {
  template <class AnyRuns>
  static HWY_INLINE void move(AnyRuns& runs, int64_t end) {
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
};
#endif

template <Direction direction, class Entry, class Method>
void move_runs(std::byte* memory, std::byte* packed, const void* offsets, const void* starts,
               int64_t first, int64_t end, int64_t unit_bytes) {
  Runs<direction, Entry> runs{
      memory,     packed, static_cast<const Entry*>(offsets), static_cast<const Entry*>(starts),
      unit_bytes, first};
  if (runs.starts[1] < end) {
    runs.move_part(first, runs.starts[1]);
    runs.skip(1);
    Method::move(runs, end);
    first = *runs.starts;
  }
  runs.move_part(first, end);
}

/// Up to this mean length, a mispredicted branch would be much of a run's time.
constexpr int64_t short_run_bytes = 128;
/// A branch predictor learns fewer runs than this.
constexpr int64_t min_irregular_runs = 64;

template <Direction direction, class Entry>
RaggedMethod method_for(int64_t runs, int64_t mean_bytes) {
  if (runs < min_irregular_runs || mean_bytes > short_run_bytes) {
    return {move_runs<direction, Entry, InOrder<AnyWidth>>, "ragged"};
  }
#if HWY_TARGET == HWY_AVX3_DL
  // Few runs are twice as long as the mean. Set by uniform lengths on a Zen 5.
  return {mean_bytes <= 36 ? move_runs<direction, Entry, InOrder<MaskedWidth<64>>>
                           : move_runs<direction, Entry, InOrder<MaskedWidth<128>>>,
          "masked ragged"};
#else
  return {move_runs<direction, Entry, ByLength>, "ragged by length"};
#endif
}

RaggedMethod choose_ragged_method(Direction direction, bool wide, int64_t runs,
                                  int64_t mean_bytes) {
  if (direction == Direction::pack) {
    return wide ? method_for<Direction::pack, int64_t>(runs, mean_bytes)
                : method_for<Direction::pack, std::int32_t>(runs, mean_bytes);
  }
  return wide ? method_for<Direction::unpack, int64_t>(runs, mean_bytes)
              : method_for<Direction::unpack, std::int32_t>(runs, mean_bytes);
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_ragged_method);

RaggedMethod ragged_method(Direction direction, bool wide, std::int64_t runs,
                           std::int64_t mean_bytes) {
  return STRIDEPACK_DISPATCH(choose_ragged_method)(direction, wide, runs, mean_bytes);
}

}  // namespace stridepack::detail
#endif

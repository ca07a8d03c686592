#include "kernels/copy/bits.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

namespace stridepack::detail {
namespace {

using std::int64_t;
using std::uint64_t;
using std::uint8_t;

static_assert(std::endian::native == std::endian::little);

std::atomic_ref<uint8_t> shared_byte(std::byte* memory, int64_t index) {
  return std::atomic_ref(reinterpret_cast<uint8_t*>(memory)[index]);
}

/// Up to 56 bits.
inline uint64_t read_bits(std::byte* memory, int64_t offset, int count) {
  const int skipped = static_cast<int>(offset & 7);
  uint64_t value = shared_byte(memory, offset >> 3).load(std::memory_order_relaxed);
  for (int have = 8; have < skipped + count; have += 8) {
    value |= uint64_t{shared_byte(memory, (offset + have) >> 3).load(std::memory_order_relaxed)}
             << have;
  }
  return value >> skipped & ((uint64_t{1} << count) - 1);
}

/// Up to 56 bits. No one else writes them, so flipping those that differ is enough.
inline void write_bits(std::byte* memory, int64_t offset, int count, uint64_t value) {
  uint64_t mine = ((uint64_t{1} << count) - 1) << (offset & 7);
  value <<= offset & 7;
  for (int64_t index = offset >> 3; mine != 0; ++index, mine >>= 8, value >>= 8) {
    const auto byte = shared_byte(memory, index);
    if (static_cast<uint8_t>(mine) == 0xff) {
      byte.store(static_cast<uint8_t>(value), std::memory_order_relaxed);
    } else if (const auto flips =
                   static_cast<uint8_t>((byte.load(std::memory_order_relaxed) ^ value) & mine)) {
      byte.fetch_xor(flips, std::memory_order_relaxed);
    }
  }
}

/// The lowest `kept` bits of each `period`.
constexpr uint64_t low_bits(int kept, int period) {
  return ((uint64_t{1} << kept) - 1) * (period == 64 ? 1 : ~uint64_t{0} / ((1ULL << period) - 1));
}

// Eight elements are `bits` whole bytes. Each step of these two joins, or parts, neighbouring
// groups of one, two and then four elements.

template <int bits>
uint64_t squeeze(uint64_t padded) {
#pragma GCC unroll 3
  for (int group = 1; group < 8; group *= 2) {
    const uint64_t lower = low_bits(group * bits, group * 16);
    padded = (padded & lower) | (padded >> group * 8 & lower) << group * bits;
  }
  return padded;
}

template <int bits>
uint64_t spread(uint64_t packed) {
#pragma GCC unroll 3
  for (int group = 4; group > 0; group /= 2) {
    const uint64_t lower = low_bits(group * bits, group * 16);
    packed = (packed & lower) | (packed >> group * bits & lower) << group * 8;
  }
  return packed;
}

/// Groups of eight elements that share no byte with any other.
template <Direction direction, int bits>
void move_whole_bytes(std::byte* __restrict memory, std::byte* __restrict padded, int64_t groups) {
  if constexpr (bits == 4) {
    // In this form the compiler vectorises it.
    for (int64_t i = 0; i < 4 * groups; ++i) {
      if constexpr (direction == Direction::pack) {
        padded[2 * i] = memory[i] & std::byte{15};
        padded[2 * i + 1] = memory[i] >> 4;
      } else {
        memory[i] = (padded[2 * i] & std::byte{15}) | padded[2 * i + 1] << 4;
      }
    }
  } else {
    for (int64_t i = 0; i < groups; ++i) {
      uint64_t word = 0;
      if constexpr (direction == Direction::pack) {
        std::memcpy(&word, memory + i * bits, bits);
        word = spread<bits>(word);
        std::memcpy(padded + i * 8, &word, 8);
      } else {
        std::memcpy(&word, padded + i * 8, 8);
        word = squeeze<bits>(word);
        std::memcpy(memory + i * bits, &word, bits);
      }
    }
  }
}

/// Up to eight adjacent elements.
template <Direction direction, int bits>
void move_few(std::byte* memory, int64_t offset, std::byte* padded, int count) {
  uint64_t word = 0;
  if constexpr (direction == Direction::pack) {
    word = spread<bits>(read_bits(memory, offset, count * bits));
    for (int i = 0; i < count; ++i) padded[i] = static_cast<std::byte>(word >> 8 * i);
  } else {
    for (int i = 0; i < count; ++i) word |= static_cast<uint64_t>(padded[i]) << 8 * i;
    write_bits(memory, offset, count * bits, squeeze<bits>(word));
  }
}

template <Direction direction, int bits>
void move_bits(const BitRun& run, std::byte* padded) {
  auto [memory, offset, stride, count] = run;
  if (stride != bits) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t at = offset + i * stride;
      if constexpr (direction == Direction::pack) {
        padded[i] = static_cast<std::byte>(read_bits(memory, at, bits));
      } else {
        write_bits(memory, at, bits, static_cast<uint64_t>(padded[i]));
      }
    }
    return;
  }
  while (count > 0) {
    int64_t step = count / 8 * 8;
    if (step != 0 && offset % 8 == 0) {
      move_whole_bytes<direction, bits>(memory + offset / 8, padded, step / 8);
    } else {
      // As far as the next element that starts a byte, if one ever does.
      step = 1;
      while (step < std::min<int64_t>(count, 8) && (offset + step * bits) % 8 != 0) ++step;
      if (offset % 8 == 0) step = count;
      move_few<direction, bits>(memory, offset, padded, static_cast<int>(step));
    }
    offset += step * bits;
    padded += step;
    count -= step;
  }
}

template <Direction direction>
BitMove bit_move_of(int element_bits) {
  if (element_bits == 1) return move_bits<direction, 1>;
  return element_bits == 4 ? move_bits<direction, 4> : move_bits<direction, 6>;
}

}  // namespace

BitMove bit_move(Direction direction, int element_bits) {
  return direction == Direction::pack ? bit_move_of<Direction::pack>(element_bits)
                                      : bit_move_of<Direction::unpack>(element_bits);
}

}  // namespace stridepack::detail

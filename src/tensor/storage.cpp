#include "tensor/storage.hpp"

#include <array>
#include <bit>

#include "datatype/dtypes.hpp"
#include "kernels/cast/swap.hpp"
#include "kernels/copy/strided.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Swaps and flips signs. The two differ only in the byte order in which they leave the signs.
void restate(const Format& format, std::byte* to, const std::byte* from, int64_t bytes,
             bool leaves_swapped) {
  const int scalar_bits = facts(format.dtype).scalar_bits();
  const int scalar_bytes = (scalar_bits + 7) / 8;
  (format.swapped ? swap_bytes(scalar_bytes) : run_copy())(to, from, bytes);
  if (!format.negated && !format.conjugated) return;

  const bool sign_last = (std::endian::native == std::endian::little) != leaves_swapped;
  std::array<std::byte, 64> signs{};
  for (int scalar = 0; scalar < std::ssize(signs) / scalar_bytes; ++scalar) {
    if (format.negated != (format.conjugated && scalar % 2 == 1)) {
      signs[scalar * scalar_bytes + (sign_last ? scalar_bytes - 1 : 0)] = std::byte{1}
                                                                          << (scalar_bits - 1) % 8;
    }
  }
  const std::byte kept = std::byte{0xff} >> (8 * scalar_bytes - scalar_bits);
  for (; bytes >= std::ssize(signs); bytes -= std::ssize(signs), to += signs.size()) {
    for (std::size_t i = 0; i < signs.size(); ++i) to[i] = (to[i] ^ signs[i]) & kept;
  }
  for (int64_t i = 0; i < bytes; ++i) to[i] = (to[i] ^ signs[i]) & kept;
}

}  // namespace

void decode(const Format& format, std::byte* values, const std::byte* stored, int64_t bytes) {
  restate(format, values, stored, bytes, false);
}

void encode(const Format& format, std::byte* stored, const std::byte* values, int64_t bytes) {
  restate(format, stored, values, bytes, format.swapped);
}

}  // namespace stridepack::detail

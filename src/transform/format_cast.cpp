#include "transform/format_cast.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/cache.hpp"
#include "base/pieces.hpp"
#include "datatype/dtypes.hpp"
#include "kernels/cast/swap.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Between two steps, this much stays in the first-level cache.
constexpr int64_t recoded_piece_bytes = 8192;

bool has_signs(const Format& format) { return format.negated || format.conjugated; }

RunCopy swap_or_copy(const Format& format) {
  return format.swapped ? swap_bytes(facts(format.dtype).scalar_bits() / 8) : run_copy();
}

/// Swaps bytes and flips signs, which takes stored elements to their values and back. The two ways
/// differ only in the byte order in which they leave the signs.
void recode(const Format& format, RunCopy move, std::byte* to, const std::byte* from, int64_t bytes,
            bool leaves_swapped) {
  move(to, from, bytes);
  if (!has_signs(format)) return;

  const int scalar_bits = facts(format.dtype).scalar_bits();
  const int scalar_bytes = (scalar_bits + 7) / 8;
  const bool sign_last = (std::endian::native == std::endian::little) != leaves_swapped;
  const std::byte sign = std::byte{1} << (scalar_bits - 1) % 8;
  std::array<std::byte, 64> signs{};
  for (int scalar = 0; scalar < std::ssize(signs) / scalar_bytes; ++scalar) {
    if (format.negated != (format.conjugated && scalar % 2 == 1)) {
      signs[scalar * scalar_bytes + (sign_last ? scalar_bytes - 1 : 0)] = sign;
    }
  }
  const std::byte kept = std::byte{0xff} >> (8 * scalar_bytes - scalar_bits);
  for (; bytes >= std::ssize(signs); bytes -= std::ssize(signs), to += signs.size()) {
    for (std::size_t i = 0; i < signs.size(); ++i) to[i] = (to[i] ^ signs[i]) & kept;
  }
  for (int64_t i = 0; i < bytes; ++i) to[i] = (to[i] ^ signs[i]) & kept;
}

}  // namespace

FormatCast::FormatCast(Format from, Format to, Overflow overflow)
    : from_(from),
      to_(to),
      from_bytes_(facts(from.dtype).padded_bytes()),
      to_bytes_(facts(to.dtype).padded_bytes()) {
  if (from != to && !stores_values(from)) decode_ = swap_or_copy(from);
  if (from != to && !stores_values(to)) encode_ = swap_or_copy(to);
  if (from.dtype != to.dtype) {
    caster_.emplace(from.dtype, to.dtype, overflow);
  } else if (decode_ == nullptr && encode_ == nullptr) {
    copy_ = run_copy();
  }
}

int64_t FormatCast::cast_in_pieces(std::byte* to, const std::byte* from, int64_t count) const {
  alignas(cache_line_bytes) std::array<std::byte, recoded_piece_bytes> decoded;
  alignas(cache_line_bytes) std::array<std::byte, recoded_piece_bytes> cast;
  const bool only_swaps = !caster_ && !has_signs(from_) && !has_signs(to_);
  const int64_t most = only_swaps ? count : recoded_piece_bytes / std::max(from_bytes_, to_bytes_);
  for (const auto [first, piece] : Pieces(0, count, most)) {
    const std::byte* values = from + first * from_bytes_;
    std::byte* const result = to + first * to_bytes_;
    if (decode_ != nullptr) {
      std::byte* const out = caster_ || encode_ != nullptr ? decoded.data() : result;
      recode(from_, decode_, out, values, piece * from_bytes_, false);
      values = out;
    }
    if (caster_) {
      std::byte* const out = encode_ != nullptr ? cast.data() : result;
      if (const int64_t done = (*caster_)(out, values, piece); done != piece) return first + done;
      values = out;
    }
    if (encode_ != nullptr) recode(to_, encode_, result, values, piece * to_bytes_, to_.swapped);
  }
  return count;
}

std::string FormatCast::value_text(const std::byte* element) const {
  std::array<std::byte, 16> value{};
  recode(from_, swap_or_copy(from_), value.data(), element, from_bytes_, false);
  return detail::value_text(from_.dtype, value.data());
}

}  // namespace stridepack::detail

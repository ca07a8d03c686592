#include "transform/caster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "base/float_environment.hpp"
#include "datatype/dtypes.hpp"
#include "datatype/ranges.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Between two steps, this many scalars stay in the first-level cache.
constexpr int64_t cast_piece_scalars = 1024;
constexpr int64_t max_block_bytes = cast_block_elements(1, 8) * 8;

constexpr bool has_two_parts(Dtype dtype) { return facts(dtype).kind == NumberKind::complex; }

constexpr bool holds_integers(Dtype dtype) { return facts(dtype).kind < NumberKind::real; }

constexpr bool is_wide(Dtype dtype) { return facts(dtype).bits >= 32 && dtype != Dtype::tfloat32; }

template <class T>
T value_as(Dtype wanted, Dtype dtype, const std::byte* element) {
  T value{};
  if (dtype == wanted) {
    std::memcpy(&value, element, sizeof value);
  } else {
    Caster(dtype, wanted, Overflow::saturate)(reinterpret_cast<std::byte*>(&value), element, 1);
  }
  return value;
}

}  // namespace

void require_cast(Dtype from, Dtype to) {
  if (has_two_parts(from) && !has_two_parts(to)) {
    fail(ErrorCode::invalid_argument, "there is no cast from {} to {}", facts(from).name,
         facts(to).name);
  }
}

Caster::Caster(Dtype from, Dtype to, Overflow overflow)
    : parts_(has_two_parts(from) ? 2 : 1),
      from_bytes_(facts(from).padded_bytes() / parts_),
      to_bytes_(facts(to).padded_bytes() / parts_),
      block_scalars_(cast_block_elements(to_bytes_, from_bytes_)) {
  require_cast(from, to);
  const Dtype source = from == Dtype::tfloat32 ? Dtype::float32 : part_of(from);
  const bool adds_zeros = has_two_parts(to) && !has_two_parts(from);
  if (source != part_of(to) || !adds_zeros) add_real_steps(source, part_of(to), overflow);
  if (adds_zeros) add_step(complex_cast(to_bytes_ / 2));
}

void Caster::add_real_steps(Dtype from, Dtype to, Overflow overflow) {
  const CastKernel direct = narrow_cast(from, to, overflow);
  // Any other source reaches float32 first, which it can't overflow. The range of e8m0 is not one
  // of magnitudes, so its kernel refuses by itself.
  if (overflow == Overflow::error && guard_.step < 0 && may_overflow(from, to) &&
      to != Dtype::float8_e8m0fnu && (direct != nullptr || from == Dtype::float64)) {
    guard_next_step(from, to);
  }
  if (direct != nullptr) {
    add_step(direct);
  } else if (const CastKernel plain = plain_cast(from, to)) {
    add_step(plain);
  } else {
    add_step(is_wide(from) ? stand_in_cast(from, !holds_integers(to))
                           : narrow_cast(from, Dtype::float32, overflow));
    add_real_steps(Dtype::float32, to, overflow);
  }
}

void Caster::guard_next_step(Dtype from, Dtype to) {
  auto least = std::bit_cast<std::uint64_t>(range_end(to));
  std::uint64_t infinity = std::uint64_t{0x7ff} << 52;
  if (from != Dtype::float64) {
    // To float32 or bfloat16, rounding up.
    const int dropped = 61 - facts(from).bits;
    least = ((least - (std::uint64_t{1023 - 127} << 52) - 1) >> dropped) + 1;
    infinity = std::uint64_t{0xff} << (52 - dropped);
  }
  guard_ = {step_count_, find_magnitude(facts(from).padded_bytes()), least,
            has_infinity(to) ? infinity - 1 : infinity};
}

int64_t Caster::operator()(std::byte* to, const std::byte* from, int64_t count) const {
  const DefaultFloatEnvironment environment;
  if (count == 0 || run(to, from, count * parts_)) return count;
  // The kernels don't tell where, so halve the range.
  int64_t first = 0;
  while (count > 1) {
    const int64_t half = count / 2;
    if (run(to + first * parts_ * to_bytes_, from + first * parts_ * from_bytes_, half * parts_)) {
      first += half;
      count -= half;
    } else {
      count = half;
    }
  }
  return first;
}

bool Caster::run(std::byte* to, const std::byte* from, int64_t scalars) const {
  if (scalars < block_scalars_) return run_padded(to, from, scalars);
  const bool at_once = step_count_ == 1 && guard_.step < 0;
  return at_once ? steps_[0](to, from, scalars) : run_in_pieces(to, from, scalars);
}

bool Caster::run_padded(std::byte* to, const std::byte* from, int64_t scalars) const {
  std::array<std::byte, max_block_bytes> source;
  std::array<std::byte, 2 * max_block_bytes> result;
  std::memcpy(source.data(), from, scalars * from_bytes_);
  // Repeats fill the block, since no one code fits every cast.
  for (int64_t filled = scalars; filled < block_scalars_; filled *= 2) {
    std::memcpy(&source[filled * from_bytes_], source.data(),
                std::min(filled, block_scalars_ - filled) * from_bytes_);
  }
  const bool fitted = run(result.data(), source.data(), block_scalars_);
  std::memcpy(to, result.data(), scalars * to_bytes_);
  return fitted;
}

bool Caster::run_in_pieces(std::byte* to, const std::byte* from, int64_t scalars) const {
  alignas(64) std::array<std::array<std::byte, cast_piece_scalars * 8>, 2> between;
  for (int64_t next = 0; next < scalars; next += cast_piece_scalars) {
    const int64_t at = std::min(next, scalars - block_scalars_);
    const int64_t length = std::min(cast_piece_scalars, scalars - at);
    const std::byte* source = from + at * from_bytes_;
    for (int step = 0; step < step_count_; ++step) {
      std::byte* const result = step + 1 < step_count_ ? between[step].data() : to + at * to_bytes_;
      if (!steps_[step](result, source, length)) return false;
      if (step == guard_.step && guard_.find(source, length, guard_.least, guard_.most)) {
        return false;
      }
      source = result;
    }
  }
  return true;
}

bool cast_may_refuse(Dtype from, Dtype to, Overflow overflow) {
  using enum NumberKind;
  const DtypeFacts& source = facts(from);
  const DtypeFacts& target = facts(to);
  if (!holds_integers(to)) {
    return !has_nan(part_of(to)) ||
           (overflow == Overflow::error && may_overflow(part_of(from), part_of(to)));
  }
  if (source.kind == logical) return false;
  if (source.kind == target.kind) return target.bits < source.bits;
  return source.kind != unsigned_integer || target.kind != signed_integer ||
         target.bits <= source.bits;
}

std::string value_text(Dtype dtype, const std::byte* element) {
  if (has_two_parts(dtype)) {
    const std::string imaginary =
        value_text(part_of(dtype), element + facts(dtype).padded_bytes() / 2);
    return fmt::format("({}{}{}j)", value_text(part_of(dtype), element),
                       imaginary.starts_with('-') ? "" : "+", imaginary);
  }
  if (dtype == Dtype::uint64) return fmt::to_string(value_as<std::uint64_t>(dtype, dtype, element));
  if (holds_integers(dtype)) return fmt::to_string(value_as<int64_t>(Dtype::int64, dtype, element));
  const std::string text = dtype == Dtype::float64
                               ? fmt::to_string(value_as<double>(dtype, dtype, element))
                               : fmt::to_string(value_as<float>(Dtype::float32, dtype, element));
  return text == "-nan" ? "nan" : text;
}

}  // namespace stridepack::detail

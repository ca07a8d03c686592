#include "support/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <initializer_list>

#include "support/typemap.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using B = Basic;

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;
/// binary128, which holds every real exactly.
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

static_assert(std::endian::native == std::endian::little);
constexpr std::size_t long_double_bytes = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);

bool among(Basic basic, std::initializer_list<Basic> group) {
  return std::ranges::find(group, basic) != group.end();
}

bool is_signed(Basic basic) {
  return among(basic, {B::int8, B::int16, B::int32, B::int64, B::int128, B::long_});
}

bool is_real(Basic basic) {
  return among(basic,
               {B::float16, B::bfloat16, B::float32, B::float64, B::float128, B::long_double});
}

/// The type of each half of a complex number, or any other type itself.
Basic part_of(Basic basic) {
  if (basic == B::complex32) return B::float16;
  if (basic == B::complex64) return B::float32;
  if (basic == B::complex128) return B::float64;
  return basic == B::long_double_complex ? B::long_double : basic;
}

int64_t parts_in(Basic basic) { return part_of(basic) == basic ? 1 : 2; }

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

void store(std::byte* bytes, auto value) { std::memcpy(bytes, &value, sizeof(value)); }

/// Extended to 128 bits by the type's sign.
Uint128 load_integer(Basic basic, const std::byte* bytes, int64_t size) {
  Uint128 value = is_signed(basic) && bytes[size - 1] >= std::byte{0x80} ? ~Uint128{0} : 0;
  std::memcpy(&value, bytes, size);
  return value;
}

Uint128 load_integer(Basic basic, const std::byte* bytes) {
  return load_integer(basic, bytes, size_of(basic));
}

void store_integer(Basic basic, std::byte* bytes, Uint128 value) {
  std::memcpy(bytes, &value, size_of(basic));
}

/// A 16-bit format. Its codes without the sign ascend with the magnitude.
class Narrow {
 public:
  explicit Narrow(Basic basic) : fraction_bits_(basic == B::float16 ? 10 : 7) {}

  [[nodiscard]] double value(int bits) const {
    const int code = bits & 0x7fff;
    if (code > infinity_) return NAN;
    return (bits == code ? 1 : -1) * (code == infinity_ ? HUGE_VAL : magnitude(code));
  }

  /// Ties go to the even code.
  [[nodiscard]] std::uint16_t nearest(double number) const {
    if (std::isnan(number)) return 0x7fff;
    const double wanted = std::abs(number);
    int code = 0;
    for (int step = 1 << 14; step > 0; step /= 2) {
      if (code + step < infinity_ && magnitude(code + step) <= wanted) code += step;
    }
    const double middle = (magnitude(code) + magnitude(code + 1)) / 2;
    if (wanted > middle || (wanted == middle && code % 2 == 1)) ++code;
    return static_cast<std::uint16_t>(code + (std::signbit(number) ? 0x8000 : 0));
  }

 private:
  /// Treats the code of infinity as the next finite one.
  [[nodiscard]] double magnitude(int code) const {
    const int exponent = std::max(code >> fraction_bits_, 1);
    const int bias = (infinity_ >> fraction_bits_) / 2;
    return std::ldexp(code - ((exponent - 1) << fraction_bits_), exponent - bias - fraction_bits_);
  }

  int fraction_bits_;
  int infinity_ = 0x7fff >> fraction_bits_ << fraction_bits_;
};

Quad load_real(Basic basic, const std::byte* bytes) {
  if (basic == B::float32) return load<float>(bytes);
  if (basic == B::float64) return load<double>(bytes);
  if (basic == B::float128) return load<Quad>(bytes);
  if (basic == B::long_double) return load<long double>(bytes);
  return Narrow(basic).value(load<std::uint16_t>(bytes));
}

void store_real(Basic basic, std::byte* bytes, Quad value) {
  if (basic == B::float32) return store(bytes, static_cast<float>(value));
  if (basic == B::float64) return store(bytes, static_cast<double>(value));
  if (basic == B::float128) return store(bytes, value);
  if (basic != B::long_double) {
    return store(bytes, Narrow(basic).nearest(static_cast<double>(value)));
  }
  store(bytes, static_cast<long double>(value));
  std::fill(bytes + long_double_bytes, bytes + sizeof(long double), std::byte{0});
}

bool is_nan(Basic basic, const std::byte* bytes) {
  return is_real(basic) && std::isnan(static_cast<double>(load_real(basic, bytes)));
}

bool less(Basic basic, const std::byte* a, const std::byte* b) {
  if (is_real(basic)) return load_real(basic, a) < load_real(basic, b);
  const Uint128 x = load_integer(basic, a);
  const Uint128 y = load_integer(basic, b);
  return is_signed(basic) ? static_cast<Int128>(x) < static_cast<Int128>(y) : x < y;
}

/// Whether `a` is strictly the one that a minimum or a maximum keeps.
bool beats(Reduction reduction, Basic basic, const std::byte* a, const std::byte* b) {
  if (is_nan(basic, a) || is_nan(basic, b)) return !is_nan(basic, b);
  const bool least = reduction == Reduction::min || reduction == Reduction::minloc;
  return least ? less(basic, a, b) : less(basic, b, a);
}

Uint128 combine_integers(Reduction reduction, Uint128 a, Uint128 b) {
  // clang-format off
  switch (reduction) {
    case Reduction::sum: return a + b;
    case Reduction::product: return a * b;
    case Reduction::logical_and: return a != 0 && b != 0 ? 1 : 0;
    case Reduction::logical_or: return a != 0 || b != 0 ? 1 : 0;
    case Reduction::logical_xor: return (a != 0) != (b != 0) ? 1 : 0;
    case Reduction::bitwise_and: return a & b;
    case Reduction::bitwise_or: return a | b;
    default: return a ^ b;
  }
  // clang-format on
}

/// Rounding twice is harmless where the first format has over twice the digits of the second, so
/// only `long double` needs its own arithmetic.
Quad combine_reals(Reduction reduction, Basic basic, Quad a, Quad b) {
  const auto combine = [&](auto x, auto y) { return reduction == Reduction::sum ? x + y : x * y; };
  if (basic != B::long_double) return combine(a, b);
  return combine(static_cast<long double>(a), static_cast<long double>(b));
}

void reduce_complex(Reduction reduction, Basic part, const std::byte* incoming, std::byte* target) {
  const int64_t half = size_of(part);
  const Quad a = load_real(part, incoming);
  const Quad b = load_real(part, incoming + half);
  const Quad c = load_real(part, target);
  const Quad d = load_real(part, target + half);
  const bool sum = reduction == Reduction::sum;
  store_real(part, target, sum ? a + c : a * c - b * d);
  store_real(part, target + half, sum ? b + d : a * d + b * c);
}

/// Never -0, since either zero is a right minimum, nor a NaN with a payload.
void fill_real(Random& random, Basic basic, std::byte* bytes) {
  std::array<std::byte, sizeof(Quad)> bits{};
  random.fill(bits);
  Quad value = load_real(basic == B::long_double ? B::float128 : basic, bits.data());
  if (random.one_in(2)) value = static_cast<Quad>(random.between(-100000, 100000)) / 777;
  if (random.one_in(4)) value = random.pick<double>({0, 1, -1, 2, NAN, HUGE_VAL, -HUGE_VAL});
  store_real(basic, bytes, value);
  if (load_real(basic, bytes) == 0) store_real(basic, bytes, 0);
  normalise(basic, bytes);
}

}  // namespace

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  std::uint32_t crc = 0xffffffff;
  for (const std::byte each : bytes) {
    crc ^= std::to_integer<std::uint32_t>(each);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82f63b78);
  }
  return ~crc;
}

int64_t encoded_size(Basic basic, Encoding encoding) {
  if (encoding != Encoding::external32) return size_of(basic);
  if (basic == B::long_ || basic == B::unsigned_long) return 4;
  if (basic == B::wchar) return 2;
  return part_of(basic) == B::long_double ? 16 * parts_in(basic) : size_of(basic);
}

void encode(Basic basic, Encoding encoding, const std::byte* native, std::byte* encoded) {
  const Basic part = part_of(basic);
  const int64_t size = encoded_size(part, encoding);
  for (int64_t i = 0; i < parts_in(basic); ++i, native += size_of(part), encoded += size) {
    std::copy_n(native, size, encoded);
    if (encoding == Encoding::native) continue;
    if (part == B::long_double) store(encoded, load_real(part, native));
    std::reverse(encoded, encoded + size);
  }
}

void decode(Basic basic, Encoding encoding, const std::byte* encoded, std::byte* native) {
  const Basic part = part_of(basic);
  const int64_t size = encoded_size(part, encoding);
  for (int64_t i = 0; i < parts_in(basic); ++i, native += size_of(part), encoded += size) {
    std::array<std::byte, 16> bytes{};
    std::copy_n(encoded, size, bytes.begin());
    if (encoding != Encoding::native) std::reverse(bytes.begin(), bytes.begin() + size);
    const Uint128 bits = load_integer(part, bytes.data(), size);
    if (encoding == Encoding::external32 && part == B::long_double) {
      store_real(part, native, load<Quad>(bytes.data()));
    } else if (encoding == Encoding::external32 && part == B::bool_) {
      store(native, bits != 0);
    } else {
      store_integer(part, native, bits);
    }
  }
}

bool is_integer(Basic basic) {
  return is_signed(basic) ||
         among(basic, {B::uint8, B::uint16, B::uint32, B::uint64, B::uint128, B::unsigned_long});
}

bool takes_pairs(Reduction reduction) {
  return reduction == Reduction::minloc || reduction == Reduction::maxloc;
}

bool allows(Reduction reduction, Basic basic) {
  using enum Reduction;
  // clang-format off
  switch (reduction) {
    case none: return true;
    case sum: case product: return is_integer(basic) || is_real(part_of(basic));
    case min: case max: case minloc: case maxloc: return is_integer(basic) || is_real(basic);
    case logical_and: case logical_or: case logical_xor:
      return is_integer(basic) || basic == B::bool_;
    default: return is_integer(basic) || basic == B::byte;
  }
  // clang-format on
}

void reduce(Reduction reduction, Basic basic, const std::byte* incoming, std::byte* target) {
  if (reduction == Reduction::none) {
    std::copy_n(incoming, size_of(basic), target);
  } else if (reduction == Reduction::min || reduction == Reduction::max) {
    if (beats(reduction, basic, incoming, target)) std::copy_n(incoming, size_of(basic), target);
  } else if (parts_in(basic) == 2) {
    reduce_complex(reduction, part_of(basic), incoming, target);
  } else if (is_real(basic)) {
    store_real(
        basic, target,
        combine_reals(reduction, basic, load_real(basic, incoming), load_real(basic, target)));
  } else {
    store_integer(
        basic, target,
        combine_integers(reduction, load_integer(basic, incoming), load_integer(basic, target)));
  }
}

bool replaces(Reduction reduction, Basic value, Basic index, Pair incoming, Pair target) {
  if (beats(reduction, value, incoming.value, target.value)) return true;
  return !beats(reduction, value, target.value, incoming.value) &&
         less(index, incoming.index, target.index);
}

void normalise(Basic basic, std::byte* element) {
  const Basic part = part_of(basic);
  for (int64_t i = 0; i < parts_in(basic); ++i, element += size_of(part)) {
    if (is_nan(part, element)) store_real(part, element, NAN);
    if (part == B::long_double) store_real(part, element, load_real(part, element));
  }
}

void fill_element(Random& random, Basic basic, Encoding encoding, Reduction reduction,
                  std::byte* element) {
  const Basic part = part_of(basic);
  const bool reduced = reduction != Reduction::none;
  const bool external = encoding == Encoding::external32;
  for (int64_t i = 0; i < parts_in(basic); ++i, element += size_of(part)) {
    random.fill({element, static_cast<std::size_t>(size_of(part))});
    if (reduced && part != basic) {
      // Products of these are exact, whichever formula gives them.
      store_real(part, element, static_cast<Quad>(random.between(-20, 20)));
    } else if (is_real(part)) {
      if (reduced || (external && part == B::long_double)) fill_real(random, part, element);
    } else if (part == B::bool_) {
      if (reduced || external) store(element, random.one_in(2));
    } else {
      if (reduced && random.one_in(2)) store_integer(part, element, random.between(-1, 2));
      store_integer(part, element, load_integer(part, element, encoded_size(part, encoding)));
    }
  }
}

void fill_index(Random& random, Basic basic, std::byte* element) {
  const int64_t index = random.between(is_integer(basic) && !is_signed(basic) ? 0 : -2, 300);
  if (is_real(basic)) return store_real(basic, element, static_cast<Quad>(index));
  store_integer(basic, element, index);
}

}  // namespace stridepack::support

#include "transform/encodings.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/fail.hpp"
#include "datatype/node.hpp"
#include "kernels/cast/swap.hpp"
#include "transform/scalars.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

constexpr bool little_endian = std::endian::native == std::endian::little;

/// Below this, finding the vector kernel takes longer than swapping without it.
constexpr int64_t min_vector_bytes = 64;

template <int64_t bytes>
void reverse(std::byte* to, const std::byte* from) {
  if constexpr (bytes == 1) {
    *to = *from;
  } else if constexpr (bytes == 2) {
    store(to, __builtin_bswap16(load<std::uint16_t>(from)));
  } else if constexpr (bytes == 4) {
    store(to, __builtin_bswap32(load<std::uint32_t>(from)));
  } else if constexpr (bytes == 8) {
    store(to, __builtin_bswap64(load<std::uint64_t>(from)));
  } else {
    reverse<bytes / 2>(to, from + bytes / 2);
    reverse<bytes / 2>(to + bytes / 2, from);
  }
}

/// An element of one scalar, or of the two of a complex number.
template <int64_t scalar_bytes, int64_t bytes>
bool reverse_scalars(std::byte* to, const std::byte* from) {
  for (int64_t at = 0; at < bytes; at += scalar_bytes) reverse<scalar_bytes>(to + at, from + at);
  return true;
}

template <int64_t scalar_bytes, int64_t bytes>
int64_t reverse_elements(const Elements& elements) {
  if (scalar_bytes > 1 && elements.to_stride == bytes && elements.from_stride == bytes &&
      elements.count * bytes >= min_vector_bytes) {
    swap_bytes(scalar_bytes)(elements.to, elements.from, elements.count * bytes);
    return elements.count;
  }
  return for_each_element<bytes, bytes, reverse_scalars<scalar_bytes, bytes>>(elements);
}

template <class T>
constexpr int64_t scalar_size = sizeof(T);
template <class Part>
constexpr int64_t scalar_size<Complex<Part>> = sizeof(Part);

template <bool swap>
Rule same_format_rule(Basic basic) {
  return with_scalar(basic, []<class T>() -> Rule {
    return reverse_elements<(swap ? scalar_size<T> : 1), sizeof(T)>;
  });
}

template <class T>
T load_big_endian(const std::byte* from) {
  std::array<std::byte, sizeof(T)> bytes;
  reverse_scalars<little_endian ? sizeof(T) : 1, sizeof(T)>(bytes.data(), from);
  return load<T>(bytes.data());
}

template <class T>
void store_big_endian(std::byte* to, const T& value) {
  reverse_scalars<little_endian ? sizeof(T) : 1, sizeof(T)>(
      to, reinterpret_cast<const std::byte*>(&value));
}

template <class Native, class External>
bool encode_integer(std::byte* to, const std::byte* from) {
  const auto value = load<Native>(from);
  store_big_endian(to, static_cast<External>(value));
  return std::in_range<External>(value);
}

template <class Native, class External>
bool decode_integer(std::byte* to, const std::byte* from) {
  store(to, static_cast<Native>(load_big_endian<External>(from)));
  return true;
}

template <Direction direction, class Native, class External>
constexpr Rule integer_rule =
    direction == Direction::pack
        ? for_each_element<sizeof(External), sizeof(Native), encode_integer<Native, External>>
        : for_each_element<sizeof(Native), sizeof(External), decode_integer<Native, External>>;

bool decode_bool(std::byte* to, const std::byte* from) {
  store(to, *from != std::byte{0});
  return true;
}

template <Direction direction, int64_t parts>
bool convert_long_doubles(std::byte* to, const std::byte* from) {
  static_assert(sizeof(long double) == sizeof(Float128));
  for (int64_t at = 0; at < parts * 16; at += 16) {
    if constexpr (direction == Direction::pack) {
      store_big_endian(to + at, static_cast<Float128>(load<long double>(from + at)));
    } else {
      const auto exact = load_big_endian<Float128>(from + at);
      const auto nearest = static_cast<long double>(exact);
      if (std::isinf(nearest) && static_cast<Float128>(nearest) != exact) return false;
      std::memset(to + at, 0, sizeof nearest);
      std::memcpy(to + at, &nearest, long_double_value_bytes);
    }
  }
  return true;
}

template <Direction direction>
Rule external32_rule(Basic basic) {
  switch (basic) {
    case Basic::long_:
      return integer_rule<direction, long, std::int32_t>;
    case Basic::unsigned_long:
      return integer_rule<direction, unsigned long, std::uint32_t>;
    case Basic::wchar:
      return integer_rule<direction, std::make_unsigned_t<wchar_t>, std::uint16_t>;
    case Basic::long_double:
      return for_each_element<16, 16, convert_long_doubles<direction, 1>>;
    case Basic::long_double_complex:
      return for_each_element<32, 32, convert_long_doubles<direction, 2>>;
    case Basic::bool_:
      if (direction == Direction::unpack) return for_each_element<1, 1, decode_bool>;
      [[fallthrough]];
    default:
      return same_format_rule<little_endian>(basic);
  }
}

Rules encoding_rules(Encoding encoding, Direction direction, const TypedPlan& plan) {
  if (encoding == Encoding::external32) {
    const auto [to, from] =
        to_and_from<Scale>(direction, &StreamOffset::native_bytes, scale_of(encoding));
    return {direction == Direction::pack ? external32_rule<Direction::pack>
                                         : external32_rule<Direction::unpack>,
            to, from};
  }
  for (const Basic basic : plan.basics()) {
    if (basic == Basic::long_double || basic == Basic::long_double_complex) {
      fail(ErrorCode::invalid_argument,
           "{} has another format on machines of the other byte order; use external32",
           name(basic));
    }
  }
  return {same_format_rule<true>};
}

}  // namespace

Encoder::Encoder(Direction direction, const Datatype& type, Encoding encoding)
    : direction_(direction),
      only_basic_(type.node().summary.only_basic),
      plan_(&TypedPlan::of(type)),
      rules_(encoding_rules(encoding, direction, *plan_)) {}

void Encoder::operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                         const StreamOffset& end) const {
  // Elements of one type need no walk, unless it has to find a refusal.
  if (only_basic_) {
    const StreamOffset each = length_of(*only_basic_);
    const Elements all{to, from, end.elements - begin.elements, each.*rules_.to_scale,
                       each.*rules_.from_scale};
    if (rules_.rule_for(*only_basic_)(all) == all.count) return;
  }
  const int64_t reached = apply(rules_, *plan_, to, from, begin, end);
  if (reached == end.native_bytes) return;
  const auto [basic, at] = plan_->locate(&StreamOffset::native_bytes, reached);
  fail(ErrorCode::value, "the {} at byte {} of the stream (element {}) does not fit {}",
       name(basic), at.external_bytes, at.elements,
       direction_ == Direction::pack ? "external32" : "this machine's");
}

bool external32_may_refuse(Direction direction, Basic basic) {
  // It is narrower than memory for the first three, and more precise for the other two.
  return direction == Direction::pack
             ? basic == Basic::long_ || basic == Basic::unsigned_long || basic == Basic::wchar
             : basic == Basic::long_double || basic == Basic::long_double_complex;
}

}  // namespace stridepack::detail

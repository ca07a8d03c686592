#include "transform/reductions.hpp"

#include <array>
#include <bit>
#include <complex>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/fail.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/signature.hpp"
#include "transform/scalars.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using enum Reduction;

constexpr std::array reduction_names = {
    "none",        "sum",        "product",     "min",         "max",        "minloc",     "maxloc",
    "logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"};

const char* name_of(Reduction reduction) { return reduction_names[static_cast<int>(reduction)]; }

// The groups of types in MPI 4.1, section 6.9.2.

template <class T, class... Others>
constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);
template <class T>
constexpr bool is_integer =
    (std::is_integral_v<T> && !is_one_of<T, char, wchar_t>) || is_one_of<T, Int128, Uint128>;
template <class T>
constexpr bool is_half = is_one_of<T, Half<Dtype::bfloat16>, Half<Dtype::float16>>;
template <class T>
constexpr bool is_ordered =
    is_integer<T> || is_half<T> || is_one_of<T, float, double, long double, Float128>;
template <class T>
constexpr bool is_complex = false;
template <class Part>
constexpr bool is_complex<Complex<Part>> = true;

template <class T>
constexpr bool allows(Reduction reduction) {
  if (reduction <= product) return is_ordered<T> || is_complex<T>;
  if (reduction <= maxloc) return is_ordered<T>;
  return is_integer<T> ||
         (reduction <= logical_xor ? is_one_of<T, Logical> : is_one_of<T, std::byte>);
}

/// The value to compute with.
template <class T>
auto widen(const T& value) {
  if constexpr (is_half<T>) {
    return static_cast<float>(value);
  } else if constexpr (is_complex<T>) {
    return std::complex(widen(value.real), widen(value.imaginary));
  } else {
    return value;
  }
}

/// Leaves the padding of a `long double` as it is.
template <class T, class Wide>
void store_as(std::byte* to, const Wide& value) {
  if constexpr (is_complex<T>) {
    store_as<decltype(T::real)>(to, value.real());
    store_as<decltype(T::real)>(to + sizeof(T) / 2, value.imag());
  } else {
    const auto narrow = static_cast<T>(value);
    std::memcpy(to, &narrow, std::is_same_v<T, long double> ? long_double_value_bytes : sizeof(T));
  }
}

/// Whether `a` takes the place of `b`. NaN beats any number, so the order of arrival can't matter.
template <bool least, class T>
bool beats(T a, T b) {
  // NOLINTNEXTLINE(misc-redundant-expression): std::isnan lacks the 128-bit types
  return (least ? a < b : a > b) || (a != a && b == b);
}

template <Reduction reduction, class T>
bool reduce(std::byte* to, const std::byte* from) {
  const auto a = widen(load<T>(to));
  const auto b = widen(load<T>(from));
  if constexpr (reduction == min || reduction == max) {
    store_as<T>(to, beats<(reduction == min)>(b, a) ? b : a);
  } else if constexpr (reduction == sum) {
    store_as<T>(to, a + b);
  } else if constexpr (reduction == product && is_integer<T>) {
    store_as<T>(to, 1U * a * b);  // Narrow integers would be promoted to a signed type.
  } else if constexpr (reduction == product) {
    store_as<T>(to, a * b);
  } else if constexpr (reduction <= logical_xor) {
    const int truths = (a != 0 ? 1 : 0) + (b != 0 ? 1 : 0);
    store_as<T>(to, reduction == logical_and
                        ? truths == 2
                        : (reduction == logical_or ? truths > 0 : truths == 1));
  } else {
    store_as<T>(to, reduction == bitwise_and ? a & b : (reduction == bitwise_or ? a | b : a ^ b));
  }
  return true;
}

template <class T>
using UnsignedLike = std::tuple_element_t<
    std::countr_zero(sizeof(T)),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Uint128, void>>;

template <Reduction reduction>
Rule rule_for(Basic basic) {
  return with_scalar(basic, []<class T>() -> Rule {
    if constexpr (reduction != none && reduction != minloc && reduction != maxloc &&
                  allows<T>(reduction)) {
      // Only an order depends on the sign. Unsigned arithmetic wraps.
      constexpr bool bits =
          (is_integer<T> || std::is_enum_v<T>) && reduction != min && reduction != max;
      using Value = std::conditional_t<bits, UnsignedLike<T>, T>;
      return for_each_element<sizeof(T), sizeof(T), reduce<reduction, Value>>;
    }
    return nullptr;
  });
}

template <std::size_t... all>
constexpr auto by_reduction(std::index_sequence<all...> /*indices*/) {
  return std::array{&rule_for<static_cast<Reduction>(all)>...};
}

template <bool least, class T>
void reduce_pairs(const Elements& pairs, Reducer::IndexLess index_less) {
  for (int64_t i = 0; i < pairs.count; ++i) {
    std::byte* const to = pairs.to + i * pairs.to_stride;
    const std::byte* const from = pairs.from + i * pairs.from_stride;
    const auto a = widen(load<T>(to));
    const auto b = widen(load<T>(from));
    if (beats<least>(b, a) ||
        (!beats<least>(a, b) && index_less(from + sizeof(T), to + sizeof(T)))) {
      std::memcpy(to, from, pairs.to_stride);
    }
  }
}

template <class T>
bool less(const std::byte* a, const std::byte* b) {
  return widen(load<T>(a)) < widen(load<T>(b));
}

}  // namespace

Reducer::Reducer(Reduction reduction, const Datatype& type, const TypedPlan& plan) : plan_(&plan) {
  for (const Basic basic : plan.basics()) {
    if (!with_scalar(basic, [&]<class T>() { return allows<T>(reduction); })) {
      fail(ErrorCode::invalid_argument, "the reduction {} is not defined on {}", name_of(reduction),
           name(basic));
    }
  }
  if (reduction != minloc && reduction != maxloc) {
    constexpr auto rules = by_reduction(std::make_index_sequence<reduction_names.size()>());
    rules_.rule_for = rules[static_cast<int>(reduction)];
    return;
  }

  const Basic value = plan.locate(&StreamOffset::elements, 0).basic;
  const Basic index = plan.locate(&StreamOffset::elements, type.elements() > 1 ? 1 : 0).basic;
  const Datatype pair = structure({1, 1}, {0, 0}, {Datatype(value), Datatype(index)});
  with_scalar(index, [&]<class T>() {
    if constexpr (is_ordered<T>) index_less_ = is_integer<T> || index == value ? less<T> : nullptr;
  });
  if (index_less_ == nullptr || signature(type) != signature(pair, type.elements() / 2)) {
    fail(ErrorCode::invalid_argument,
         "the reduction {} needs pairs of one kind: a value, then an index that is an integer or "
         "of the value's type",
         name_of(reduction));
  }
  with_scalar(value, [&]<class T>() {
    if constexpr (is_ordered<T>)
      pairs_ = reduction == minloc ? reduce_pairs<true, T> : reduce_pairs<false, T>;
  });
  pair_bytes_ = pair.size();
}

void Reducer::operator()(std::byte* current, const std::byte* incoming, const StreamOffset& begin,
                         const StreamOffset& end) const {
  if (pairs_ == nullptr) {
    apply(rules_, *plan_, current, incoming, begin, end);
  } else {
    pairs_({current, incoming, (end.elements - begin.elements) / 2, pair_bytes_, pair_bytes_},
           index_less_);
  }
}

}  // namespace stridepack::detail

#include <type_traits>

#include "kernels/cast/cast.hpp"
#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast/narrow.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cast/blocks-inl.hpp"
#include "kernels/cast/formats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t word_lanes = hn::MaxLanes(WordTag());

/// F16C converts float16 in one instruction, with the same bits as `Float16`.
template <class Format>
constexpr bool in_hardware =
#if HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
    std::is_same_v<Format, Float16>;
#else
    false;
#endif

template <class Vector>
HWY_INLINE void store_lanes(Vector v, std::byte* to) {
  const hn::Repartition<std::uint8_t, hn::DFromV<Vector>> d;
  hn::StoreU(hn::BitCast(d, v), d, lanes(to));
}

/// One vector of elements, as the bits of float32 values.
template <class Format>
HWY_INLINE Words load_values(const std::byte* from) {
  using Storage = Format::Storage;
  const hn::Rebind<Storage, WordTag> d;
  const auto codes = load_lanes(d, from);
  if constexpr (in_hardware<Format>) {
    const hn::Rebind<hwy::float16_t, decltype(d)> halves;
    return as_words(hn::PromoteTo(FloatTag(), hn::BitCast(halves, codes)));
  } else if constexpr (sizeof(Storage) == 4) {
    return Format::decode(codes);
  } else {
    return Format::decode(hn::PromoteTo(WordTag(), codes));
  }
}

/// A full vector of `Lane`, cut from the codes of as many elements.
template <class To, class From, class Lane>
HWY_INLINE auto cast_vector(const std::byte* from, Words& refused) {
  if constexpr (sizeof(Lane) == 4) {
    return To::encode(load_values<From>(from), refused);
  } else {
    using Wider = hwy::MakeWide<Lane>;
    const hn::Repartition<Lane, WordTag> d;
    constexpr int64_t half_bytes = word_lanes * 4 / sizeof(Wider) * sizeof(typename From::Storage);
    const auto lower = hn::BitCast(d, cast_vector<To, From, Wider>(from, refused));
    const auto upper = hn::BitCast(d, cast_vector<To, From, Wider>(from + half_bytes, refused));
    // Scalar Highway lacks this operation, and argument lookup finds it only if it is needed.
    return ConcatEven(d, upper, lower);
  }
}

template <class To, class From>
struct VectorBlock {
  static constexpr int64_t from_bytes = sizeof(typename From::Storage);
  static constexpr int64_t to_bytes = sizeof(typename To::Storage);
  /// With 2, float32 to int8 takes half as long again under AVX2, on a Zen 5.
  static constexpr int unroll = 1;

  static HWY_INLINE Words none_refused() { return words(0); }
  static HWY_INLINE bool all_fitted(Words refused) {
    return hn::AllTrue(WordTag(), hn::Eq(refused, words(0)));
  }

  static HWY_INLINE void cast(std::byte* to, const std::byte* from, Words& refused) {
    using Storage = To::Storage;
    // A full vector of bytes may be more than a block, and then half of one is stored.
    constexpr bool too_long = word_lanes * 4 / sizeof(Storage) > cast_block_elements;
    using Lane = std::conditional_t<too_long, std::uint16_t, Storage>;
    constexpr int64_t step =
        word_lanes == 1 || in_hardware<To> ? word_lanes : word_lanes * 4 / sizeof(Lane);
#pragma GCC unroll 2
    for (int64_t at = 0; at < cast_block_elements; at += step) {
      const std::byte* const source = from + at * from_bytes;
      std::byte* const destination = to + at * to_bytes;
      if constexpr (word_lanes == 1) {
        const Words codes = cast_vector<To, From, std::uint32_t>(source, refused);
        const auto code = static_cast<Storage>(hn::GetLane(codes));
        std::memcpy(destination, &code, sizeof code);
      } else if constexpr (in_hardware<To>) {
        const hn::Rebind<hwy::float16_t, hn::Rebind<Storage, WordTag>> halves;
        store_lanes(hn::DemoteTo(halves, as_floats(load_values<From>(source))), destination);
      } else if constexpr (too_long) {
        const auto codes = cast_vector<To, From, Lane>(source, refused);
        store_lanes(TruncateTo(hn::Rebind<Storage, hn::DFromV<decltype(codes)>>(), codes),
                    destination);
      } else {
        store_lanes(cast_vector<To, From, Storage>(source, refused), destination);
      }
    }
  }
};

template <class To, class From>
constexpr CastKernel by_vectors = &cast_blocks<VectorBlock<To, From>>;

template <template <bool> class Format, class Choose>
CastKernel with_saturation(Overflow overflow, const Choose& choose) {
  return overflow == Overflow::saturate ? choose(Format<true>()) : choose(Format<false>());
}

template <class Choose>
CastKernel with_float8(Dtype dtype, Overflow overflow, const Choose& choose) {
  // clang-format off
  switch (dtype) {
    case Dtype::float8_e5m2: return choose(E5m2());
    case Dtype::float8_e4m3fn: return with_saturation<E4m3>(overflow, choose);
    case Dtype::float8_e4m3fnuz: return with_saturation<E4m3uz>(overflow, choose);
    case Dtype::float8_e5m2fnuz: return with_saturation<E5m2uz>(overflow, choose);
    case Dtype::float8_e8m0fnu:
      if (overflow == Overflow::error) return choose(E8m0<Overflow::error>());
      if (overflow == Overflow::nan) return choose(E8m0<Overflow::nan>());
      return choose(E8m0<Overflow::saturate>());
    default: return nullptr;
  }
  // clang-format on
}

template <class Choose>
CastKernel with_format(Dtype dtype, Overflow overflow, const Choose& choose) {
  // clang-format off
  switch (dtype) {
    case Dtype::bool_: return choose(Boolean());
    case Dtype::bit: return choose(SmallInteger<1, false>());
    case Dtype::int4: return choose(SmallInteger<4, true>());
    case Dtype::int8: return choose(SmallInteger<8, true>());
    case Dtype::int16: return choose(SmallInteger<16, true>());
    case Dtype::uint4: return choose(SmallInteger<4, false>());
    case Dtype::uint8: return choose(SmallInteger<8, false>());
    case Dtype::uint16: return choose(SmallInteger<16, false>());
    case Dtype::float4_e2m1fn: return with_saturation<E2m1>(overflow, choose);
    case Dtype::float6_e2m3fn: return with_saturation<E2m3>(overflow, choose);
    case Dtype::float6_e3m2fn: return with_saturation<E3m2>(overflow, choose);
    case Dtype::float16: return choose(Float16());
    case Dtype::bfloat16: return choose(Bfloat16());
    case Dtype::tfloat32: return choose(Tfloat32());
    case Dtype::float32: return choose(Float32());
    default: return with_float8(dtype, overflow, choose);
  }
  // clang-format on
}

CastKernel choose_narrow_cast(Dtype from, Dtype to, Overflow overflow) {
  // Decoding is the same for each mode, so a constant lets the compiler drop the others.
  constexpr Overflow any = Overflow::saturate;
  if (from == Dtype::float32) {
    return with_format(to, overflow, []<class To>(To) { return by_vectors<To, Float32>; });
  }
  if (to == Dtype::float32) {
    return with_format(from, any, []<class From>(From) { return by_vectors<Float32, From>; });
  }
  if (from == Dtype::bfloat16) {
    return with_float8(to, overflow, []<class To>(To) { return by_vectors<To, Bfloat16>; });
  }
  if (to != Dtype::bfloat16) return nullptr;
  return with_float8(from, any, []<class From>(From) { return by_vectors<ExactBfloat16, From>; });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_narrow_cast);

CastKernel narrow_cast(Dtype from, Dtype to, Overflow overflow) {
  return STRIDEPACK_DISPATCH(choose_narrow_cast)(from, to, overflow);
}

}  // namespace stridepack::detail
#endif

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

template <class To, class From>
struct VectorBlock {
  static constexpr int64_t from_bytes = sizeof(typename From::Storage);
  static constexpr int64_t to_bytes = sizeof(typename To::Storage);

  static HWY_INLINE Words none_refused() { return words(0); }
  static HWY_INLINE bool all_fitted(Words refused) {
    return hn::AllTrue(WordTag(), hn::Eq(refused, words(0)));
  }

  static HWY_INLINE void cast(std::byte* to, const std::byte* from, Words& refused) {
    using Storage = To::Storage;
    constexpr int64_t elements = cast_block_elements(to_bytes, from_bytes);
    if constexpr (in_hardware<To>) {
      const hn::Rebind<hwy::float16_t, hn::Rebind<Storage, WordTag>> halves;
#pragma GCC unroll 4
      for (int64_t at = 0; at < elements; at += word_lanes) {
        store_lanes(hn::DemoteTo(halves, as_floats(load_values<From>(from + at * from_bytes))),
                    to + at * to_bytes);
      }
    } else {
      store_cut<Storage, elements>(to, [&](int64_t at) STRIDEPACK_IN_LINE {
        return To::encode(load_values<From>(from + at * from_bytes), refused);
      });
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

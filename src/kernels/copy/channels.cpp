#include <algorithm>
#include <array>
#include <bit>

#include "kernels/copy/transpose.hpp"

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/channels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
ChannelTranspose choose_channel_transpose(int64_t /*element_bytes*/) { return nullptr; }
#else

enum class Into : std::uint8_t { planes, pixels };

// With n channels, n vectors of pixels hold the same bytes as one vector of each plane. Each output
// vector is the OR of one shuffle of every input, which zeroes the bytes that come from the others.
template <int64_t width, int64_t channels, Into into>
constexpr auto make_indices() {
  std::array<std::array<std::array<std::uint8_t, 16>, channels>, channels> indices{};
  for (auto& output : indices) {
    for (auto& input : output) input.fill(0x80);
  }
  for (int64_t at = 0; at < 16 * channels; ++at) {
    const int64_t plane = at / width % channels;
    const int64_t in_plane = at / (width * channels) * width + at % width;
    if (into == Into::planes) {
      indices[plane][at / 16][in_plane] = static_cast<std::uint8_t>(at % 16);
    } else {
      indices[at / 16][plane][at % 16] = static_cast<std::uint8_t>(in_plane);
    }
  }
  return indices;
}

/// Folds to a constant, so that wide elements skip the inputs that they take nothing from.
HWY_INLINE bool draws_on(const std::array<std::uint8_t, 16>& indices) {
  return std::bit_cast<std::array<std::uint64_t, 2> >(indices)[0] != 0x8080808080808080 ||
         std::bit_cast<std::array<std::uint64_t, 2> >(indices)[1] != 0x8080808080808080;
}

/// Sorts the bytes of a vector of pixels by channel.
template <int64_t width, int64_t channels>
constexpr auto make_sorting_indices() {
  std::array<std::uint8_t, 16> indices{};
  for (int64_t at = 0; at < 16; ++at) {
    const int64_t in_channel = at / (width * channels) * width + at % width;
    indices[at / width % channels * (16 / channels) + in_channel] = static_cast<std::uint8_t>(at);
  }
  return indices;
}

/// For a power of two, rounds of interleaving take fewer instructions than all pairs of vectors.
template <int64_t width, int64_t channels, Into into>
HWY_INLINE void rearrange(std::array<hn::Vec<Widest>, channels>& vectors) {
  const Widest d;
  constexpr bool power_of_two = (channels & (channels - 1)) == 0;
  if constexpr (power_of_two && into == Into::pixels) {
    interleave<width>(d, vectors);
  } else if constexpr (power_of_two && width * channels <= 16) {
    alignas(16) static constexpr auto indices = make_sorting_indices<width, channels>();
#pragma GCC unroll 8
    for (auto& vector : vectors)
      vector = hn::TableLookupBytes(vector, hn::LoadDup128(d, indices.data()));
    interleave<16 / channels>(d, vectors);
  } else {
    alignas(16) static constexpr auto indices = make_indices<width, channels, into>();
    const auto inputs = vectors;
#pragma GCC unroll 8
    for (int64_t o = 0; o < channels; ++o) {
      vectors[o] = hn::Zero(d);
#pragma GCC unroll 8
      for (int64_t i = 0; i < channels; ++i) {
        if (!draws_on(indices[o][i])) continue;
        const auto index = hn::LoadDup128(d, indices[o][i].data());
        vectors[o] = hn::Or(vectors[o], hn::TableLookupBytesOr0(inputs[i], index));
      }
    }
  }
}

template <int64_t width, int64_t channels, Into into>
void shuffle_channels(std::byte* to, const std::byte* from, int64_t plane_pitch,
                      int64_t plane_bytes) {
  const Widest d;
  for (int64_t next = 0; next < plane_bytes; next += widest_bytes) {
    const int64_t at = std::min(next, plane_bytes - widest_bytes);
    std::array<hn::Vec<Widest>, channels> vectors{};
#pragma GCC unroll 8
    for (int64_t i = 0; i < channels; ++i) {
      vectors[i] = into == Into::planes
                       ? load_halves(d, from + at * channels + 16 * i, 16 * channels)
                       : hn::LoadU(d, lanes(from + i * plane_pitch + at));
    }
    rearrange<width, channels, into>(vectors);
    if constexpr (into == Into::planes) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < channels; ++i)
        hn::StoreU(vectors[i], d, lanes(to + i * plane_pitch + at));
    } else {
      store_halves_apart(vectors, d, to + at * channels);
    }
  }
}

#if HWY_TARGET == HWY_AVX3_DL
constexpr int64_t full_bytes = 64;

/// A permute of 64 bytes draws on two vectors, so each output is blended from one for each pair of
/// inputs.
template <int64_t channels>
struct Blend {
  /// For each output: the byte within its pair of each byte, and the bytes that each pair gives.
  alignas(full_bytes) std::array<std::array<std::uint8_t, full_bytes>, channels> indices{};
  std::array<std::array<std::uint64_t, (channels + 1) / 2>, channels> masks{};

  constexpr Blend(int64_t width, Into into) {
    for (int64_t at = 0; at < full_bytes * channels; ++at) {
      const int64_t in_planes =
          at / width % channels * full_bytes + at / (width * channels) * width + at % width;
      const int64_t to = into == Into::planes ? in_planes : at;
      const int64_t from = into == Into::planes ? at : in_planes;
      indices[to / full_bytes][to % full_bytes] =
          static_cast<std::uint8_t>(from % (2 * full_bytes));
      masks[to / full_bytes][from / (2 * full_bytes)] |= std::uint64_t{1} << to % full_bytes;
    }
  }
};

/// A vector of each plane, or with `partial` only `bytes` of each.
template <int64_t channels, Into into, bool partial>
HWY_INLINE void blend_vectors(const Blend<channels>& blend, std::byte* to, const std::byte* from,
                              int64_t plane_pitch, int64_t bytes) {
  const hn::Full512<std::uint8_t> d;
  const auto mask = [&](bool of_plane, int64_t i) HWY_ATTR {
    return hn::FirstN(d,
                      of_plane ? bytes : std::max<int64_t>(0, bytes * channels - full_bytes * i));
  };
  std::array<hn::Vec512<std::uint8_t>, channels> inputs{};
#pragma GCC unroll 8
  for (int64_t i = 0; i < channels; ++i) {
    const auto* const in = lanes(from + i * (into == Into::pixels ? plane_pitch : full_bytes));
    inputs[i] = partial ? hn::MaskedLoad(mask(into == Into::pixels, i), d, in) : hn::LoadU(d, in);
  }
#pragma GCC unroll 8
  for (int64_t o = 0; o < channels; ++o) {
    // Highway 1.0.3 has no permute of bytes.
    const __m512i indices = hn::Load(d, blend.indices[o].data()).raw;
    auto output = hn::Zero(d);
#pragma GCC unroll 4
    for (int64_t i = 0; i < channels; i += 2) {
      const __m512i pair = _mm512_permutex2var_epi8(inputs[i].raw, indices,
                                                    inputs[std::min(i + 1, channels - 1)].raw);
      output.raw = i == 0 ? pair : _mm512_mask_mov_epi8(output.raw, blend.masks[o][i / 2], pair);
    }
    auto* const out = lanes(to + o * (into == Into::planes ? plane_pitch : full_bytes));
    if constexpr (partial) {
      hn::BlendedStore(output, mask(into == Into::planes, o), d, out);
    } else {
      hn::StoreU(output, d, out);
    }
  }
}

/// Out of line, since one copy serves every width.
template <int64_t channels, Into into>
HWY_NOINLINE void blend_channels(const Blend<channels>& __restrict blend, std::byte* __restrict to,
                                 const std::byte* from, int64_t plane_pitch, int64_t plane_bytes) {
  for (; plane_bytes >= full_bytes; plane_bytes -= full_bytes) {
    blend_vectors<channels, into, false>(blend, to, from, plane_pitch, full_bytes);
    to += into == Into::planes ? full_bytes : full_bytes * channels;
    from += into == Into::planes ? full_bytes * channels : full_bytes;
  }
  if (plane_bytes > 0)
    blend_vectors<channels, into, true>(blend, to, from, plane_pitch, plane_bytes);
}
#endif

template <int64_t width, int64_t channels, Into into>
void move_channels(std::byte* to, const std::byte* from, int64_t plane_pitch, int64_t plane_bytes) {
#if HWY_TARGET == HWY_AVX3_DL
  // On a Zen 5, rounds of interleaving are the faster for 8 channels.
  if constexpr (channels < 8 || (into == Into::planes && width * channels > 16)) {
    static constexpr Blend<channels> blend(width, into);
    blend_channels<channels, into>(blend, to, from, plane_pitch, plane_bytes);
  } else
#endif
  {
    shuffle_channels<width, channels, into>(to, from, plane_pitch, plane_bytes);
  }
}

template <int64_t width, int64_t channels = 2>
bool transpose(const Matrix& matrix) {
  if constexpr (channels > max_channels) {
    return false;
  } else {
    const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
    if (columns == channels && from_pitch == channels * width && rows * width >= widest_bytes) {
      move_channels<width, channels, Into::planes>(to, from, to_pitch, rows * width);
      return true;
    }
    if (rows == channels && to_pitch == channels * width && columns * width >= widest_bytes) {
      move_channels<width, channels, Into::pixels>(to, from, from_pitch, columns * width);
      return true;
    }
    return transpose<width, channels + 1>(matrix);
  }
}

ChannelTranspose choose_channel_transpose(int64_t element_bytes) {
  return with_power_of_two<1, 8>(element_bytes, []<int64_t width>() { return &transpose<width>; });
}
#endif

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_channel_transpose);

ChannelTranspose channel_transpose(std::int64_t element_bytes) {
  return STRIDEPACK_DISPATCH(choose_channel_transpose)(element_bytes);
}

}  // namespace stridepack::detail
#endif

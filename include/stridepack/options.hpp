// What a convertor can do beside moving bytes. Whatever is left at its default costs nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "stridepack/dtype.hpp"

namespace stridepack {

enum class Checksum : std::uint8_t { none, crc32c };

/// How elements are written in the packed stream. Sizes and positions count encoded bytes.
enum class Encoding : std::uint8_t {
  native,
  /// MPI's portable form: big-endian, with 4-byte `long`, 2-byte `wchar`, and IEEE binary128 for
  /// `long_double`. A value that does not fit throws `value`.
  external32,
  /// Native sizes in the other byte order. `long_double` is refused, since its format varies.
  swapped,
};

/// Gives the packed stream another element type than memory has. All elements of the datatype must
/// be of one predefined type. An encoding then sets only the byte order.
struct Cast {
  /// It must take whole bytes. Sizes and positions count those.
  Dtype stream;
  Overflow overflow = Overflow::saturate;
  /// What memory holds, if not the predefined type, such as `float8_e5m2` in `byte`. The two must
  /// be of one size.
  std::optional<Dtype> memory = std::nullopt;
};

/// How an unpacked element is combined with the one in memory. Every element of the type must be
/// of a kind on which MPI allows the operation.
enum class Reduction : std::uint8_t {
  none,
  sum,
  product,
  min,
  max,
  minloc,  ///< An item is one or more pairs of a value and an index.
  maxloc,
  logical_and,
  logical_or,
  logical_xor,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
};

/// Stands in for memcpy. The copy must be complete when it returns.
using CopyHook = std::function<void(void* to, const void* from, std::size_t bytes)>;

/// Is shown the encoded stream in order, piece by piece, while the piece is in the cache.
using ChecksumHook = std::function<void(std::span<const std::byte> piece)>;

struct Options {
  /// Read it with `Convertor::checksum`. Each byte of the stream may then be moved only once.
  Checksum checksum = Checksum::none;
  /// Unless it is native, each byte of the stream may be unpacked only once.
  Encoding encoding = Encoding::native;
  /// Each byte of the stream may then be unpacked only once.
  std::optional<Cast> cast = std::nullopt;
  /// For unpacking. Each byte of the stream may then be unpacked only once.
  Reduction reduction = Reduction::none;
  /// The most threads that one call may use. Small moves, and any with a hook, stay on the calling
  /// thread.
  int threads = 1;
  /// Called for each contiguous run, in stream order. The layout's memory is then never touched.
  CopyHook copy_hook = nullptr;
  /// A checksum of your own. It needs the stream in order, so `seek` is refused.
  ChecksumHook checksum_hook = nullptr;
};

}  // namespace stridepack

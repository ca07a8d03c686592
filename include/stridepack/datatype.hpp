// Datatypes: immutable descriptions of where data lies in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"  // First, or GCC 12 says that its names shadow the constants below.
#include "stridepack/integers.hpp"

namespace stridepack {

/// The predefined types. Numbers count bits.
enum class Basic : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  uint128,
  float16,
  bfloat16,
  float32,
  float64,
  float128,
  long_double,
  complex32,
  complex64,
  complex128,
  long_double_complex,
  bool_,
  char_,
  byte,
  wchar,
  long_,
  unsigned_long,
};
inline constexpr int basic_count = static_cast<int>(Basic::unsigned_long) + 1;

enum class Constructor : std::uint8_t {
  predefined,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  region,
  resized,
};

/// Which dimension of an array varies fastest: the last in C, the first in Fortran.
enum class Order : std::uint8_t { c, fortran };

enum class Distribution : std::uint8_t { block, cyclic, none };

/// The distribution argument of `darray` that the notation writes as `default`.
inline constexpr std::int64_t default_darg = -1;

/// The deepest nesting of constructors. A deeper type is refused with `limit`.
inline constexpr int max_depth = 1024;

class Datatype;
namespace detail {
struct Node;
}

/// One argument of a constructor.
using Argument = std::variant<std::int64_t, Integers, Order, std::vector<Distribution>, Datatype,
                              std::vector<Datatype>>;

/// A cheap handle to an immutable type, safe to use from many threads. There is no commit step:
/// a type compiles on first use. Sizes and bounds are in bytes, and follow MPI's typemap formulas.
class STRIDEPACK_API Datatype {
 public:
  /// The type `byte`.
  constexpr Datatype() noexcept = default;
  constexpr explicit Datatype(Basic basic) noexcept : basic_(basic) {}
  explicit Datatype(std::shared_ptr<const detail::Node> node) noexcept : node_(std::move(node)) {}

  /// The bytes of data in one item, without gaps.
  [[nodiscard]] std::int64_t size() const noexcept;
  /// The number of predefined elements in one item.
  [[nodiscard]] std::int64_t elements() const noexcept;
  [[nodiscard]] std::int64_t lb() const noexcept;
  [[nodiscard]] std::int64_t ub() const noexcept { return lb() + extent(); }
  /// The distance from one item to the next. It may be zero or negative.
  [[nodiscard]] std::int64_t extent() const noexcept;
  /// The bounds of the data itself, whatever `resized` or padding say. Zero without data.
  [[nodiscard]] std::int64_t true_lb() const noexcept;
  [[nodiscard]] std::int64_t true_ub() const noexcept { return true_lb() + true_extent(); }
  [[nodiscard]] std::int64_t true_extent() const noexcept;
  /// The strictest alignment of any element, or 1 without data.
  [[nodiscard]] std::int64_t alignment() const noexcept;

  [[nodiscard]] Constructor constructor() const noexcept;
  /// What the constructor was given, in its order. Valid while any handle to this type lives.
  [[nodiscard]] std::span<const Argument> arguments() const noexcept;
  /// Which predefined type this is. Throws `invalid_argument` for a derived type.
  [[nodiscard]] Basic basic() const;

  /// Equal for copies of one handle, so its address identifies a type while the type lives.
  [[nodiscard]] const detail::Node& node() const noexcept {
    return node_ ? *node_ : predefined_node(basic_);
  }

 private:
  static const detail::Node& predefined_node(Basic basic) noexcept;

  std::shared_ptr<const detail::Node> node_;
  Basic basic_ = Basic::byte;
};

/// The name in the notation.
STRIDEPACK_API std::string_view name(Basic basic) noexcept;
STRIDEPACK_API std::string_view name(Constructor constructor) noexcept;

inline constinit const Datatype int8{Basic::int8};
inline constinit const Datatype int16{Basic::int16};
inline constinit const Datatype int32{Basic::int32};
inline constinit const Datatype int64{Basic::int64};
inline constinit const Datatype int128{Basic::int128};
inline constinit const Datatype uint8{Basic::uint8};
inline constinit const Datatype uint16{Basic::uint16};
inline constinit const Datatype uint32{Basic::uint32};
inline constinit const Datatype uint64{Basic::uint64};
inline constinit const Datatype uint128{Basic::uint128};
inline constinit const Datatype float16{Basic::float16};
inline constinit const Datatype bfloat16{Basic::bfloat16};
inline constinit const Datatype float32{Basic::float32};
inline constinit const Datatype float64{Basic::float64};
inline constinit const Datatype float128{Basic::float128};
inline constinit const Datatype long_double{Basic::long_double};
inline constinit const Datatype complex32{Basic::complex32};
inline constinit const Datatype complex64{Basic::complex64};
inline constinit const Datatype complex128{Basic::complex128};
inline constinit const Datatype long_double_complex{Basic::long_double_complex};
inline constinit const Datatype bool_{Basic::bool_};
inline constinit const Datatype char_{Basic::char_};
inline constinit const Datatype byte{Basic::byte};
inline constinit const Datatype wchar{Basic::wchar};
inline constinit const Datatype long_{Basic::long_};
inline constinit const Datatype unsigned_long{Basic::unsigned_long};

}  // namespace stridepack

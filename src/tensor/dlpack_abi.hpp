// The binary layout of DLPack 1's structs. Debian's header is too old to have the versioned one,
// and users bring their own, so these have other names.
#pragma once

#include <cstdint>

namespace stridepack::detail::dlpack {

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct Tensor {
  void* data;
  std::int32_t device_kind;
  std::int32_t device_index;
  std::int32_t rank;
  Type type;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Null means C order.
  std::uint64_t offset_bytes;
};

struct Unversioned {
  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

/// Any major version has the first four members.
struct Versioned {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;
inline constexpr std::uint64_t padded_flag = 4;

static_assert(sizeof(Tensor) == 48 && sizeof(Versioned) == 80);

}  // namespace stridepack::detail::dlpack

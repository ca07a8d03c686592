// Packing and unpacking array sections, for Fortran.
#include <numeric>

#include "base/fail.hpp"
#include "fortran/arguments.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::fortran {
namespace {

/// Fortran's first axis is the fastest, and a view's last.
View in_element_order(Array array, const char* what) {
  std::vector<int> order(array->rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return view_of(array, what, order);
}

/// A section, and the buffer that holds it without gaps.
struct Packing {
  Packing(Array array, Array packed) : section(in_element_order(array, "array")) {
    const View buffer = in_element_order(packed, "packed");
    if (!buffer.layout().contiguous()) {
      detail::fail(ErrorCode::invalid_argument, "packed must be contiguous");
    }
    bytes = {buffer.origin(), static_cast<std::size_t>(buffer.layout().size_bytes())};
    const bool raw = packed->type == CFI_type_int8_t || packed->type == CFI_type_char;
    if (raw || same_type(array, packed)) return;
    dtype = dtype_of(packed);
    if (!dtype || !dtype_of(array)) {
      detail::fail(ErrorCode::invalid_argument,
                   "packed must have the array's type, or be integer(int8) or character");
    }
  }

  View section;
  std::span<std::byte> bytes;
  std::optional<Dtype> dtype;
};

}  // namespace

extern "C" {

STRIDEPACK_API void stridepack_f_pack(Array array, Array packed, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    const Packing packing(array, packed);
    pack(packing.section, packing.bytes, packing.dtype);
  });
}

STRIDEPACK_API void stridepack_f_unpack(Array packed, Array array, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    const Packing packing(array, packed);
    unpack(packing.bytes, packing.section, packing.dtype);
  });
}

}  // extern "C"

}  // namespace stridepack::fortran

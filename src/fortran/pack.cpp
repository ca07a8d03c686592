// Packing and unpacking array sections, for Fortran.
#include <numeric>

#include "base/fail.hpp"
#include "fortran/arguments.hpp"
#include "stridepack/view_copy.hpp"
#include "tensor/kept_copies.hpp"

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

/// Nothing if it has gaps, or no elements.
std::optional<std::int64_t> contiguous_elements(Array array) {
  std::int64_t elements = 1;
  for (const CFI_dim_t& dim : std::span(&array->dim[0], array->rank)) {
    if (dim.extent <= 0 || dim.sm != elements * static_cast<std::int64_t>(array->elem_len))
      return {};
    elements *= dim.extent;
  }
  return array->base_addr != nullptr ? std::optional(elements) : std::nullopt;
}

/// The usual call, between arrays of one type of number, which needs no views. If it returns false,
/// nothing was done.
bool copy_numbers(Array array, Array packed, bool packs) {
  const std::optional<Dtype> dtype = dtype_of(array);
  const auto packed_elements = contiguous_elements(packed);
  if (!dtype || !same_type(array, packed) || array->base_addr == nullptr || !packed_elements ||
      array->rank > detail::BareLayout::max_axes) {
    return false;
  }
  detail::CopyRequest request;
  detail::BorrowedView& section = packs ? request.from : request.to;
  detail::BorrowedView& stream = packs ? request.to : request.from;
  section.origin = static_cast<std::byte*>(array->base_addr);
  stream.origin = static_cast<std::byte*>(packed->base_addr);
  section.bare.format = stream.bare.format = *dtype;
  section.bare.rank = stream.bare.rank = static_cast<unsigned char>(array->rank);
  std::int64_t elements = 1;
  for (int axis = 0; axis < array->rank; ++axis) {
    const CFI_dim_t& dim = array->dim[axis];
    const int place = array->rank - 1 - axis;
    section.bare.axes[place] = {dim.extent, dim.sm};
    stream.bare.axes[place] = {dim.extent, elements * static_cast<std::int64_t>(array->elem_len)};
    elements *= dim.extent;
    if (dim.extent <= 0 || elements > *packed_elements) return false;
  }
  return copy_by_kept_plan(request, 1);
}

}  // namespace

extern "C" {

STRIDEPACK_API void stridepack_f_pack(Array array, Array packed, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    if (copy_numbers(array, packed, true)) return;
    const Packing packing(array, packed);
    pack(packing.section, packing.bytes, packing.dtype);
  });
}

STRIDEPACK_API void stridepack_f_unpack(Array packed, Array array, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    if (copy_numbers(array, packed, false)) return;
    const Packing packing(array, packed);
    unpack(packing.bytes, packing.section, packing.dtype);
  });
}

}  // extern "C"

}  // namespace stridepack::fortran

// Views and the copies between them, for C.
#include <optional>

#include "c/boundary.hpp"
#include "c/memory.hpp"
#include "stridepack/view_copy.hpp"

namespace sp = stridepack;
using namespace stridepack::c;

namespace {

template <class Make>
stridepack_status new_view(stridepack_view** result, const Make& make) {
  return produce(result, [&] { return new stridepack_view{make()}; });
}

template <class CMemory>
stridepack_status create_view(const CMemory& memory, const char* dtype, int64_t rank,
                              const int64_t* shape, const int64_t* strides_bytes,
                              stridepack_view** result) {
  return new_view(result, [&] {
    const sp::Dtype element = sp::parse_dtype(&required(dtype, "dtype"));
    const sp::Shape lengths = shape_of(shape, rank, "shape");
    const sp::Layout layout =
        strides_bytes == nullptr
            ? sp::Layout(element, lengths)
            : sp::Layout::in_bytes(element, lengths,
                                   shape_of(strides_bytes, rank, "strides_bytes"));
    if (layout.elements() != 0) required(static_cast<const std::byte*>(memory.data), "memory.data");
    return sp::View(memory_of(memory), layout);
  });
}

sp::CopyOptions copy_options_of(const stridepack_copy_options* given) {
  if (given == nullptr) return {};
  return {overflow_of(given->overflow), given->threads != 0 ? given->threads : 1};
}

std::optional<sp::Dtype> dtype_if_named(const char* name) {
  return name != nullptr ? std::optional(sp::parse_dtype(name)) : std::nullopt;
}

}  // namespace

stridepack_status stridepack_view_create(stridepack_memory memory, const char* dtype, int64_t rank,
                                         const int64_t* shape, const int64_t* strides_bytes,
                                         stridepack_view** result) {
  return create_view(memory, dtype, rank, shape, strides_bytes, result);
}

stridepack_status stridepack_view_create_const(stridepack_const_memory memory, const char* dtype,
                                               int64_t rank, const int64_t* shape,
                                               const int64_t* strides_bytes,
                                               stridepack_view** result) {
  return create_view(memory, dtype, rank, shape, strides_bytes, result);
}

void stridepack_view_free(stridepack_view* view) { delete view; }

stridepack_status stridepack_view_region(const stridepack_view* view, const int64_t* starts,
                                         const int64_t* shape, stridepack_view** result) {
  return new_view(result, [&] {
    const sp::View& whole = view_of(view);
    return whole.region(shape_of(starts, whole.rank(), "starts"),
                        shape_of(shape, whole.rank(), "shape"));
  });
}

stridepack_status stridepack_view_slice(const stridepack_view* view, int axis, int64_t start,
                                        int64_t stop, int64_t step, stridepack_view** result) {
  return new_view(result, [&] { return view_of(view).slice(axis, {start, stop, step}); });
}

stridepack_status stridepack_view_select(const stridepack_view* view, int axis, int64_t index,
                                         stridepack_view** result) {
  return new_view(result, [&] { return view_of(view).select(axis, index); });
}

stridepack_status stridepack_view_permute(const stridepack_view* view, const int* axes,
                                          stridepack_view** result) {
  return new_view(result, [&] {
    const sp::View& whole = view_of(view);
    const std::span order = array_of(axes, int64_t{whole.rank()}, "axes");
    return whole.permute({order.begin(), order.end()});
  });
}

stridepack_status stridepack_view_datatype(const stridepack_view* view,
                                           stridepack_datatype** result) {
  return new_datatype(result, [&] { return view_of(view).layout().datatype(); });
}

stridepack_status stridepack_view_copy(const stridepack_view* from, const stridepack_view* to,
                                       const stridepack_copy_options* options) {
  return guarded(
      [&] { sp::copy(view_of(from, "from"), view_of(to, "to"), copy_options_of(options)); });
}

stridepack_status stridepack_view_pack(const stridepack_view* from, void* packed, size_t capacity,
                                       const char* dtype, const stridepack_copy_options* options,
                                       int64_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    return sp::pack(view_of(from, "from"), bytes_of(packed, capacity, "packed"),
                    dtype_if_named(dtype), copy_options_of(options));
  });
}

stridepack_status stridepack_view_unpack(const void* packed, size_t capacity,
                                         const stridepack_view* to, const char* dtype,
                                         const stridepack_copy_options* options, int64_t* bytes) {
  return produce_if_wanted(bytes, [&] {
    return sp::unpack(bytes_of(packed, capacity, "packed"), view_of(to, "to"),
                      dtype_if_named(dtype), copy_options_of(options));
  });
}

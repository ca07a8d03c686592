#include "stridepack/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <array>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "tensor/checks.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// The first version that has every type code and flag used here.
constexpr std::uint32_t dlpack_minor_version = 1;

// clang-format off
/// In the order of `Dtype`.
constexpr std::array<std::uint8_t, dtype_count> dlpack_codes = {
    kDLBool, kDLUInt,
    kDLInt, kDLInt, kDLInt, kDLInt, kDLInt,
    kDLUInt, kDLUInt, kDLUInt, kDLUInt, kDLUInt,
    kDLFloat4_e2m1fn, kDLFloat8_e4m3fn, kDLFloat8_e5m2,
    kDLFloat, kDLBfloat, kDLFloat, kDLFloat, kDLFloat,
    kDLComplex, kDLComplex, kDLComplex,
    kDLFloat6_e2m3fn, kDLFloat6_e3m2fn, kDLFloat8_e4m3fnuz, kDLFloat8_e5m2fnuz, kDLFloat8_e8m0fnu};
// clang-format on

Dtype dtype_from_dlpack(DLDataType type) {
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<Dtype>(i);
    if (dlpack_codes[i] == type.code && bits(dtype) == type.bits && dtype != Dtype::tfloat32) {
      return dtype;
    }
  }
  fail(ErrorCode::invalid_argument, "DLPack's type {} of {} bits is no dtype", type.code,
       type.bits);
}

Layout layout_from_dlpack(const DLTensor& tensor, bool padded) {
  require_not_negative(tensor.ndim, "the rank of the DLPack tensor");
  require_rank_in_limit(tensor.ndim);
  const int lanes = tensor.dtype.lanes;
  if (lanes == 0 || (tensor.ndim != 0 && tensor.shape == nullptr)) {
    fail(ErrorCode::invalid_argument, "the DLPack tensor has no {}",
         lanes == 0 ? "lanes" : "shape");
  }
  Format format = dtype_from_dlpack(tensor.dtype);
  format.padded = padded && bits(format.dtype) < 8 && lanes * bits(format.dtype) % 8 != 0;
  if (format.padded && lanes != 1) {
    fail(ErrorCode::invalid_argument, "{} padded lanes of {} have no layout", lanes,
         name(format.dtype));
  }

  const int64_t lane_bits = format.storage_bits();
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  Shape strides = tensor.strides == nullptr ? Layout(Dtype::bit, shape).strides_bits()
                                            : Shape(tensor.strides, tensor.strides + tensor.ndim);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // A stride that is never taken may be any number.
    strides[axis] = shape[axis] > 1 ? checked_multiply(strides[axis], lanes * lane_bits) : 0;
  }
  if (lanes > 1 && lane_bits < 8 && !shape.empty()) {
    if (shape.back() > 1 && strides.back() != lanes * lane_bits) {
      fail(ErrorCode::invalid_argument, "{} in lanes of {} needs a contiguous last axis",
           name(format.dtype), lanes);
    }
    shape.back() = checked_multiply(shape.back(), lanes);
    strides.back() = lane_bits;
  } else if (lanes > 1) {
    shape.push_back(lanes);
    strides.push_back(lane_bits);
  }
  return Layout::in_bits(format, std::move(shape), std::move(strides));
}

template <class Managed>
std::shared_ptr<const Managed> take_over(Managed* tensor) {
  if (tensor == nullptr) fail(ErrorCode::invalid_argument, "the DLPack tensor is null");
  return {tensor, [](Managed* managed) {
            if (managed->deleter != nullptr) managed->deleter(managed);
          }};
}

View view_from_dlpack(const DLTensor& tensor, std::uint64_t flags,
                      std::shared_ptr<const void> owner) {
  Layout layout =
      layout_from_dlpack(tensor, (flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) != 0);
  const std::int32_t device_type = tensor.device.device_type;
  if (!std::in_range<std::uint8_t>(device_type)) {
    fail(ErrorCode::invalid_argument, "DLPack has no device type {}", device_type);
  }
  if (tensor.data == nullptr && layout.elements() != 0) {
    fail(ErrorCode::invalid_argument, "the DLPack tensor has elements, but no data");
  }
  const Device device{static_cast<Device::Kind>(device_type), tensor.device.device_id};
  const Memory memory = unchecked(displaced(tensor.data, static_cast<int64_t>(tensor.byte_offset)));
  if ((flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
    return {ConstMemory(memory), std::move(layout), device, std::move(owner)};
  }
  return {memory, std::move(layout), device, std::move(owner)};
}

/// What an exported tensor points into.
struct DlpackExport {
  DLManagedTensorVersioned managed{};
  Shape shape;
  Shape strides;
  std::shared_ptr<const void> owner;
};

}  // namespace

View from_dlpack(DLManagedTensorVersioned* tensor) {
  const auto managed = take_over(tensor);
  if (managed->version.major != 1) {
    fail(ErrorCode::invalid_argument, "the tensor is of DLPack {}, not 1", managed->version.major);
  }
  return view_from_dlpack(managed->dl_tensor, managed->flags, managed);
}

View from_dlpack(DLManagedTensor* tensor) {
  const auto managed = take_over(tensor);
  return view_from_dlpack(managed->dl_tensor, 0, managed);
}

DLManagedTensorVersioned* to_dlpack(const View& view) {
  const Layout& layout = view.layout();
  const Format& format = layout.format();
  const auto refuse = [](std::string_view what) {
    fail(ErrorCode::invalid_argument, "DLPack can't describe {}; copy the view first", what);
  };
  if (!stores_values(format)) refuse("swapped, negated or conjugated elements");
  const bool empty = view.elements() == 0;
  if (!empty && layout.offset_bits() % 8 != 0) refuse("a tensor that starts inside a byte");

  auto exported = std::make_unique<DlpackExport>();
  exported->shape = layout.shape();
  exported->strides = layout.strides_bits();
  exported->owner = view.owner();
  for (int axis = 0; axis < view.rank(); ++axis) {
    int64_t& stride = exported->strides[axis];
    if (!empty && view.shape()[axis] > 1 && stride % format.storage_bits() != 0) {
      refuse("strides that are no multiple of the element");
    }
    stride /= format.storage_bits();
  }
  exported->managed = {
      .version = {1, dlpack_minor_version},
      .manager_ctx = exported.get(),
      .deleter =
          [](DLManagedTensorVersioned* self) {
            delete static_cast<DlpackExport*>(self->manager_ctx);
          },
      .flags = (view.read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
               (format.padded ? DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED : 0),
      // Several libraries ignore the offset, so it is in the pointer.
      .dl_tensor = {.data = empty ? nullptr : byte_at(view, layout.offset_bits() / 8),
                    .device = {static_cast<DLDeviceType>(view.device().kind), view.device().index},
                    .ndim = view.rank(),
                    .dtype = {dlpack_codes[static_cast<std::size_t>(view.dtype())],
                              static_cast<std::uint8_t>(bits(view.dtype())), 1},
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data(),
                    .byte_offset = 0}};
  return &exported.release()->managed;
}

}  // namespace stridepack

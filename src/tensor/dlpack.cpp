#include "stridepack/dlpack.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "tensor/checks.hpp"
#include "tensor/dlpack_abi.hpp"
#include "tensor/shapes.hpp"
#include "tensor/storage.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// The first version that has every type code and flag used here.
constexpr std::uint32_t dlpack_minor_version = 1;

constexpr std::array<std::uint8_t, dtype_count> dlpack_codes = {
    6,  1,                // bool, bit
    0,  0,  0,  0,  0,    // signed integers
    1,  1,  1,  1,  1,    // unsigned integers
    17, 10, 12,           // e2m1fn, e4m3fn, e5m2
    2,  4,  2,  2,  2,    // float16, bfloat16, tfloat32, float32, float64
    5,  5,  5,            // complex
    15, 16, 11, 13, 14};  // e2m3fn, e3m2fn, e4m3fnuz, e5m2fnuz, e8m0fnu

Dtype dtype_from_dlpack(dlpack::Type type) {
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<Dtype>(i);
    if (dlpack_codes[i] == type.code && bits(dtype) == type.bits && dtype != Dtype::tfloat32) {
      return dtype;
    }
  }
  fail(ErrorCode::invalid_argument, "DLPack's type {} of {} bits is no dtype", type.code,
       type.bits);
}

Layout layout_from_dlpack(const dlpack::Tensor& tensor, bool padded) {
  require_not_negative(tensor.rank, "the rank of the DLPack tensor");
  require_rank_in_limit(tensor.rank);
  const int lanes = tensor.type.lanes;
  if (lanes == 0 || (tensor.rank != 0 && tensor.shape == nullptr)) {
    fail(ErrorCode::invalid_argument, "the DLPack tensor has no {}",
         lanes == 0 ? "lanes" : "shape");
  }
  Format format = dtype_from_dlpack(tensor.type);
  format.padded = padded && bits(format.dtype) < 8 && lanes * bits(format.dtype) % 8 != 0;
  if (format.padded && lanes != 1) {
    fail(ErrorCode::invalid_argument, "{} padded lanes of {} have no layout", lanes,
         name(format.dtype));
  }

  const int64_t lane_bits = format.storage_bits();
  Shape shape(tensor.shape, tensor.shape + tensor.rank);
  Shape strides = tensor.strides == nullptr ? Layout(Dtype::bit, shape).strides_bits()
                                            : Shape(tensor.strides, tensor.strides + tensor.rank);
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
std::shared_ptr<const Managed> take_over(void* tensor) {
  if (tensor == nullptr) fail(ErrorCode::invalid_argument, "the DLPack tensor is null");
  return {static_cast<Managed*>(tensor), [](Managed* managed) {
            if (managed->deleter != nullptr) managed->deleter(managed);
          }};
}

View view_from_dlpack(const dlpack::Tensor& tensor, std::uint64_t flags,
                      std::shared_ptr<const void> owner) {
  Layout layout = layout_from_dlpack(tensor, (flags & dlpack::padded_flag) != 0);
  if (!std::in_range<std::uint8_t>(tensor.device_kind)) {
    fail(ErrorCode::invalid_argument, "DLPack has no device type {}", tensor.device_kind);
  }
  if (tensor.data == nullptr && layout.elements() != 0) {
    fail(ErrorCode::invalid_argument, "the DLPack tensor has elements, but no data");
  }
  const Device device{static_cast<Device::Kind>(tensor.device_kind), tensor.device_index};
  const Memory memory =
      unchecked(displaced(tensor.data, static_cast<int64_t>(tensor.offset_bytes)));
  if ((flags & dlpack::read_only_flag) != 0) {
    return {ConstMemory(memory), std::move(layout), device, std::move(owner)};
  }
  return {memory, std::move(layout), device, std::move(owner)};
}

/// What an exported tensor points into.
struct DlpackExport {
  dlpack::Versioned managed{};
  Shape shape;
  Shape strides;
  std::shared_ptr<const void> owner;
};

}  // namespace

View from_dlpack(DLManagedTensorVersioned* tensor) {
  const auto managed = take_over<dlpack::Versioned>(tensor);
  if (managed->major != 1) {
    fail(ErrorCode::invalid_argument, "the tensor is of DLPack {}, not 1", managed->major);
  }
  return view_from_dlpack(managed->tensor, managed->flags, managed);
}

View from_dlpack(DLManagedTensor* tensor) {
  const auto managed = take_over<dlpack::Unversioned>(tensor);
  return view_from_dlpack(managed->tensor, 0, managed);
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
      .major = 1,
      .minor = dlpack_minor_version,
      .context = exported.get(),
      .deleter = [](dlpack::Versioned* self) { delete static_cast<DlpackExport*>(self->context); },
      .flags = (view.read_only() ? dlpack::read_only_flag : 0) |
               (format.padded ? dlpack::padded_flag : 0),
      // Several libraries ignore the offset, so it is in the pointer.
      .tensor = {.data = empty ? nullptr : byte_at(view, layout.offset_bits() / 8),
                 .device_kind = static_cast<std::int32_t>(view.device().kind),
                 .device_index = view.device().index,
                 .rank = view.rank(),
                 .type = {dlpack_codes[static_cast<std::size_t>(view.dtype())],
                          static_cast<std::uint8_t>(bits(view.dtype())), 1},
                 .shape = exported->shape.data(),
                 .strides = exported->strides.data(),
                 .offset_bytes = 0}};
  return reinterpret_cast<DLManagedTensorVersioned*>(&exported.release()->managed);
}

}  // namespace stridepack

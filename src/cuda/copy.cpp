// Copying between views.
#include <utility>

#include "base/fail.hpp"
#include "cuda/call.hpp"
#include "cuda/planner.hpp"
#include "datatype/dtypes.hpp"
#include "datatype/ranges.hpp"
#include "stridepack/cuda.hpp"
#include "tensor/axes.hpp"
#include "tensor/checks.hpp"

namespace stridepack::detail::gpu {
namespace {

/// Empty if the bytes are copied as they are.
std::optional<FloatCast> required_cast(const Format& from, const Format& to, Overflow overflow) {
  for (const Dtype dtype : {from.dtype, to.dtype}) {
    if (bits(dtype) % 8 != 0) {
      fail(ErrorCode::invalid_argument, "a GPU can't copy {}, whose elements are not whole bytes",
           name(dtype));
    }
  }
  if (from == to) return {};
  const std::optional<FloatCast> cast = float_cast(from.dtype, to.dtype, overflow);
  if (!cast || from != from.dtype || to != to.dtype) {
    fail(ErrorCode::invalid_argument, "a GPU can't cast {} to {}", format_text(from),
         format_text(to));
  }
  if (overflow == Overflow::error && may_overflow(from.dtype, to.dtype)) {
    fail(ErrorCode::invalid_argument,
         "a GPU can't report a value that overflows from {} to {}: choose saturate or nan",
         name(from.dtype), name(to.dtype));
  }
  return cast;
}

void require_no_shared_byte(const View& from, const View& to) {
  const Overlap shared = find_shared(from, to);
  if (shared.verdict == Overlap::Verdict::found) {
    fail(ErrorCode::overlap,
         "the source and the destination share memory: on a GPU, copy by way of a third view");
  }
  if (!shared.ruled_out()) {
    fail(ErrorCode::limit,
         "the source and the destination interleave too much to rule out overlap");
  }
}

/// CUDA is asked where the memory is, so a view need not say. But what it says must be right.
Address first_element(const Call& call, const View& view, int64_t offset_bits, const char* role) {
  using enum Device::Kind;
  const auto [kind, index] = view.device();
  if (kind == cuda ? index != call.device.index
                   : kind != cpu && kind != cuda_pinned && kind != cuda_managed) {
    fail(ErrorCode::invalid_argument, "{} is on {}, but the current device is cuda:{}", role,
         name(view.device()), call.device.index);
  }
  const Layout& layout = view.layout();
  return call.reach(reinterpret_cast<Address>(view.origin()), layout.low_byte(), layout.high_byte(),
                    role) +
         offset_bits / 8;
}

void copy_on_device(const View& from, const View& to, cuda::Stream stream, Overflow overflow) {
  require_same_shape(from.shape(), to.shape());
  require_writable(to);
  const std::optional<FloatCast> cast =
      required_cast(from.layout().format(), to.layout().format(), overflow);
  if (to.elements() == 0 || (!cast && coincide(from, to))) return;
  // In the destination's order, since a scattered store costs more than a scattered load.
  const Axes order(to.shape(), {&from.layout(), &to.layout()}, destination_side);
  require_no_shared_byte(from, to);

  const Call call(stream);
  StrideNest nest{
      {first_element(call, from, order.offsets_bits[source_side], "the source"),
       first_element(call, to, order.offsets_bits[destination_side], "the destination")},
      {},
      order.element_bits[destination_side] / 8};
  nest.axes.reserve(order.axes.size() + 1);
  for (const Axis& axis : order.axes) {
    const PerSide& strides = axis.strides_bits;
    nest.axes.push_back({axis.length, {strides[source_side] / 8, strides[destination_side] / 8}});
  }
  if (cast) return runtime::launch(plan_cast(std::move(nest), *cast), call.device, stream);
  const auto [length, stride] = nest.axes.back();
  if (stride.from == nest.block_bytes && stride.to == nest.block_bytes) {
    nest.block_bytes *= length;
    nest.axes.pop_back();
  }
  runtime::launch(plan_strides(std::move(nest), {0, to.layout().size_bytes()}), call.device,
                  stream);
}

}  // namespace
}  // namespace stridepack::detail::gpu

void stridepack::cuda::copy(const View& from, const View& to, Stream stream, Overflow overflow) {
  detail::gpu::copy_on_device(from, to, stream, overflow);
}

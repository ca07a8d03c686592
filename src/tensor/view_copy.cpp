// Copies between views. Each is checked, has its sides put apart, and is planned and run.
#include "stridepack/view_copy.hpp"

#include <optional>
#include <vector>

#include "engine/prepare.hpp"
#include "tensor/checks.hpp"
#include "tensor/copy_plan.hpp"
#include "tensor/index_checks.hpp"
#include "tensor/kept_copies.hpp"
#include "tensor/overlapping.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

void check_copy(const View& from, const View& to, const CopyOptions& options) {
  require_host(from, "the source");
  check_destination(from.dtype(), to, options);
}

/// `operands` has the mask or the indices that `spec` calls for.
void plan_and_run(const View& from, const View& to, const CopyOptions& options, CopySpec spec = {},
                  CopyOperands operands = {}) {
  spec.overflow = options.overflow.value_or(Overflow::saturate);
  spec.line_offset_bytes = -bytes_to_boundary(to.origin(), cache_line_bytes);
  operands.from = from.origin();
  operands.to = to.origin();
  Scratch scratch;
  CopyPlan(from.layout(), to.layout(), spec).run(operands, scratch, options.threads);
}

/// Leaves it to the general way to name what is wrong with the sides or the options themselves.
/// `request` has the mask or the indices, if any.
bool copy_if_usual(const View& from, const View& to, const CopyOptions& options,
                   CopyRequest& request) {
  request.overflow = options.overflow.value_or(Overflow::saturate);
  return options.threads > 0 && from.device() == Device() && to.device() == Device() &&
         !to.read_only() && request.from.borrow(from) && request.to.borrow(to) &&
         copy_by_kept_plan(request, options.threads);
}

void copy_indexed(const View& from, const View& to, Indexed indexed, const Integers& indices,
                  const CopyOptions& options) {
  indexed = check_indexed_shapes(from.layout(), to.layout(), indexed, indices.size());
  const std::vector<int64_t> positions = indices.to_vector();
  CopyRequest request;
  request.indexed = indexed;
  request.indices = {positions.data(), indices.size()};
  if (copy_if_usual(from, to, options, request)) return;
  const bool gathers = indexed.side == source_side;
  const CopyOperands operands{.indices = request.indices};
  check_indices(operands.indices, indexed, (gathers ? from : to).shape()[indexed.axis]);
  check_copy(from, to, options);
  const CopySpec spec{.indexed = indexed};
  if (!may_share(from, to)) return plan_and_run(from, to, options, spec, operands);
  if (!gathers) return plan_and_run(snapshot(from, options), to, options, spec, operands);
  // The source may be far larger than what is taken from it, so it is the result that is held.
  const View held = View::allocate(to.layout().format(), to.shape());
  plan_and_run(from, held, options, spec, operands);
  plan_and_run(held, to, options);
}

Layout stream_layout(const View& view, std::optional<Dtype> dtype, int64_t capacity) {
  Layout layout(dtype.value_or(view.dtype()), view.shape());
  require_capacity(capacity, layout.size_bytes());
  return layout;
}

}  // namespace

void copy(const View& from, const View& to, const CopyOptions& options) {
  if (CopyRequest request; copy_if_usual(from, to, options, request)) return;
  require_same_shape(from.shape(), to.shape());
  check_copy(from, to, options);
  if (!may_share(from, to)) {
    plan_and_run(from, to, options);
  } else if (coincide(from, to)) {
    plan_and_run(from, to, options, {.in_place = true});
  } else if (!shift_bytes(from, to)) {
    plan_and_run(snapshot(from, options), to, options);
  }
}

void gather(const View& from, int axis, const Integers& indices, const View& to,
            const CopyOptions& options) {
  copy_indexed(from, to, {source_side, axis}, indices, options);
}

void scatter(const View& from, int axis, const Integers& indices, const View& to,
             const CopyOptions& options) {
  copy_indexed(from, to, {destination_side, axis}, indices, options);
}

void copy_where(const View& from, const View& mask, const View& to, const CopyOptions& options) {
  require_same_shape(from.shape(), to.shape());
  require_same_shape(mask.shape(), to.shape(), "the mask");
  require_host(mask, "the mask");
  require_mask_dtype(mask.dtype());
  CopyRequest request;
  request.masked = true;
  if (request.mask.borrow(mask) && copy_if_usual(from, to, options, request)) return;
  check_copy(from, to, options);
  const auto safe = [&](const View& view, std::optional<View>& held) -> const View& {
    return may_share(view, to) && !coincide(view, to) ? held.emplace(snapshot(view, options))
                                                      : view;
  };
  std::optional<View> held_values;
  std::optional<View> held_flags;
  const View& values = safe(from, held_values);
  const View& flags = safe(mask, held_flags);
  plan_and_run(values, to, options, {.mask = &flags.layout(), .in_place = coincide(values, to)},
               {.mask = flags.origin()});
}

std::string explain_copy(const Layout& from, const Layout& to) {
  require_same_shape(from.shape(), to.shape());
  require_disjoint(to);
  require_cast(from.dtype(), to.dtype());
  return CopyPlan(from, to).describe();
}

int64_t pack(const View& from, Bytes packed, std::optional<Dtype> dtype,
             const CopyOptions& options) {
  const View stream(Memory(packed, 0), stream_layout(from, dtype, packed.size()));
  copy(from, stream, options);
  const int64_t size = stream.layout().size_bytes();
  if (const int64_t used_bits = stream.elements() * bits(stream.dtype()) % 8; used_bits != 0) {
    packed.data()[size - 1] &= ~(std::byte{0xff} << used_bits);
  }
  return size;
}

int64_t unpack(ConstBytes packed, const View& to, std::optional<Dtype> dtype,
               const CopyOptions& options) {
  const View stream(ConstMemory(packed, 0), stream_layout(to, dtype, packed.size()));
  copy(stream, to, options);
  return stream.layout().size_bytes();
}

}  // namespace stridepack

// Copies between views.
#include <algorithm>
#include <span>

#include "datatype/dtypes.hpp"
#include "python/tensor.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::python {
namespace {

using std::int64_t;

/// Records with gaps take several passes, so what they read must be safe from the first.
void keep_apart(Array& input, const Array& target) {
  if (!target.has_records() || !detail::bounds_meet(input.core, target.core)) return;
  if (target.data_spans().size() == 1) return;
  View held = View::allocate(input.format(), input.core.shape());
  without_gil(held.elements(), [&] { copy(input.core, held); });
  input.core = std::move(held);
}

/// Calls `move(from, to)` for each part of the data, without the GIL unless both sides are small.
template <class Move>
void move_parts(Array source, const Array& target, const Move& move) {
  require_same_records(source, target);
  source.use(false);
  target.use(true);
  keep_apart(source, target);
  for_each_part(source, target, [&](const View& from, const View& to) {
    without_gil(std::max(from.elements(), to.elements()), [&] { move(from, to); });
  });
}

/// In the shape of the target's core.
Array mask_of(nb::handle where, const Array& target) {
  Array mask = array_of(where);
  try {
    detail::require_mask_dtype(mask.core.dtype());
  } catch (const Error&) {
    refuse_type("a mask has dtype bool or bit, not {}", mask.dtype_name());
  }
  mask.use(false);
  keep_apart(mask, target);
  mask.core = mask.core.broadcast(target.shape());
  if (target.has_records()) mask.core = mask.core.new_axis(-1);
  return mask;
}

void copy_arrays(nb::handle dst, nb::handle src, nb::handle where, nb::handle overflow,
                 nb::handle threads) {
  Array source = array_of(src);
  const Array target = array_of(dst);
  const CopyOptions options = copy_options_of(overflow, threads, target.core.elements());
  require_same_shape(source, target);
  if (where.is_none()) {
    return move_parts(std::move(source), target,
                      [&](const View& from, const View& to) { copy(from, to, options); });
  }
  const Array mask = mask_of(where, target);
  move_parts(std::move(source), target, [&](const View& from, const View& to) {
    copy_where(from, mask.core.broadcast(to.shape()), to, options);
  });
}

template <auto move>
void move_indexed(nb::handle dst, nb::handle src, nb::handle indices, nb::handle axis,
                  nb::handle overflow, nb::handle threads) {
  Array source = array_of(src);
  const Array target = array_of(dst);
  const CopyOptions options = copy_options_of(overflow, threads, target.core.elements());
  const Integers positions = indices_of(indices);
  const int listed_axis = axis_of(axis, source.rank());
  move_parts(std::move(source), target, [&](const View& from, const View& to) {
    move(from, listed_axis, positions, to, options);
  });
}

}  // namespace

Integers indices_of(nb::handle indices) {
  using enum detail::NumberKind;
  const Array given = array_of(indices);
  const detail::NumberKind kind = detail::facts(given.core.dtype()).kind;
  if (given.has_records() || (kind != signed_integer && kind != unsigned_integer)) {
    refuse_type("indices are integers, not {}", given.dtype_name());
  }
  if (given.rank() != 1) {
    detail::fail(ErrorCode::invalid_argument, "indices have one axis, not {}", given.rank());
  }
  given.use(false);
  return without_gil(given.core.elements(), [&] {
    std::vector<int64_t> positions(given.core.elements());
    pack(given.core, positions, Dtype::int64);
    return Integers(positions);
  });
}

void bind_copies(nb::module_& module) {
  module.def("copy", copy_arrays, anything, anything, anything, anything, anything);
  const auto def_indexed = [&](const char* name, auto function) {
    module.def(name, function, anything, anything, anything, anything, anything, anything);
  };
  def_indexed("gather", move_indexed<gather>);
  def_indexed("scatter", move_indexed<scatter>);
}

}  // namespace stridepack::python

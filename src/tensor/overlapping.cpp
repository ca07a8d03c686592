#include "tensor/overlapping.hpp"

#include "base/cache.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/copy.hpp"
#include "tensor/axes.hpp"
#include "tensor/strided_program.hpp"

namespace stridepack::detail {

bool may_share(const Placed& a, const Placed& b) {
  // A few microseconds' worth.
  constexpr std::int64_t tries = 1024;
  return !find_shared(a, b, tries).ruled_out();
}

View snapshot(const View& view, const CopyOptions& options) {
  Shape once = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.layout().strides_bits()[axis] == 0) once[axis] = 1;
  }
  const View held = View::allocate(view.layout().format(), once);
  copy(view.region(Shape(once.size(), 0), once), held, options);
  return held.broadcast(view.shape());
}

bool shift_bytes(const View& from, const View& to) {
  // Below this, a snapshot costs less than compiling two datatypes.
  constexpr std::int64_t min_bytes = 2 * cached_piece_bytes;
  if (from.layout().format() != to.layout().format() || to.layout().size_bytes() < min_bytes) {
    return false;
  }
  Axes axes(to.shape(), {&from.layout(), &to.layout()}, destination_side);
  if (!axes.widen_to_bytes()) return false;
  const auto type_of = [&](int side) {
    const BlockLoops nest(axes, side);
    Datatype type = contiguous(nest.block_bytes, byte);
    for (const auto [trips, stride_bytes] : nest.loops)
      type = hvector(trips, 1, stride_bytes, type);
    return type;
  };
  copy(type_of(source_side), unchecked(byte_at(from, axes.offsets_bits[source_side] / 8)),
       type_of(destination_side), unchecked(byte_at(to, axes.offsets_bits[destination_side] / 8)));
  return true;
}

}  // namespace stridepack::detail

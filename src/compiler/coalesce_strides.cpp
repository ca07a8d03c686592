#include <utility>

#include "compiler/passes.hpp"

namespace stridepack::detail {
namespace {

/// A loop whose trips each end where the stride of the one inside would lead.
bool coalesce_nested(Part& part) {
  const Part* inner = part.only_member();
  if (inner == nullptr || part.form() != Form::strided || inner->form() != Form::strided ||
      !continues(0, inner->units, inner->stride_bytes, part.stride_bytes)) {
    return false;
  }
  Part joined = shifted(*inner, part.displacement_bytes);
  joined.units *= part.units;
  part = std::move(joined);
  return true;
}

/// Two neighbours with the same unit, the second going on at the stride of the first.
bool coalesce_pair(Part& a, const Part& b) {
  if (a.form() != Form::strided || b.form() != Form::strided) return false;
  if (a.units == 1 && b.units == 1) return false;
  const std::int64_t stride = a.units > 1 ? a.stride_bytes : b.stride_bytes;
  if ((b.units > 1 && b.stride_bytes != stride) ||
      !continues(a.displacement_bytes, a.units, stride, b.displacement_bytes) || !same_unit(a, b)) {
    return false;
  }
  a.units += b.units;
  a.stride_bytes = stride;
  return true;
}

}  // namespace

bool coalesce_strides(Part& part) {
  return coalesce_nested(part) || join_neighbours(part, coalesce_pair);
}

}  // namespace stridepack::detail

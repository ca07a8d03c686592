// Views from and to DLPack. Include your own dlpack.h to look inside the structs.
#pragma once

#include "stridepack/api.h"
#include "stridepack/view.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace stridepack {

/// Takes over `tensor`, even if it throws: the last copy of the view calls its deleter. The lanes
/// of an element lengthen the last axis if they are under 8 bits, and are otherwise a new one.
/// Throws `invalid_argument` for another major version than 1, or a type that is no `Dtype`.
STRIDEPACK_API View from_dlpack(DLManagedTensorVersioned* tensor);
STRIDEPACK_API View from_dlpack(DLManagedTensor* tensor);

/// The caller must call the result's deleter. Until then it keeps the view's owner, if there is
/// one. Throws `invalid_argument` for what DLPack can't say: strides that are no multiple of the
/// element, a start inside a byte, and swapped, negated or conjugated elements.
STRIDEPACK_API DLManagedTensorVersioned* to_dlpack(const View& view);

}  // namespace stridepack

// The error for a value that a cast between tensors refuses.
#pragma once

#include <string>
#include <utility>

#include "stridepack/error.hpp"
#include "stridepack/layout.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::detail {

/// It keeps its parts, for callers that copy a tensor piece by piece and report on the whole.
class CastError : public Error {
 public:
  CastError(std::string value_text, Shape at, Dtype destination)
      : Error(ErrorCode::value, fmt::format("the value {} at index {} does not fit {}", value_text,
                                            shape_text(at), name(destination))),
        value(std::move(value_text)),
        index(std::move(at)),
        dtype(destination) {}

  std::string value;
  Shape index;
  Dtype dtype;
};

}  // namespace stridepack::detail

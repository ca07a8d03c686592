#include "tensor/misfit.hpp"

#include <utility>

#include "tensor/shapes.hpp"

namespace stridepack::detail {

Misfit::Misfit(std::string value_text, Shape at, Dtype destination)
    : Error(ErrorCode::value, fmt::format("the value {} at index {} does not fit {}", value_text,
                                          shape_text(at), name(destination))),
      value(std::move(value_text)),
      index(std::move(at)),
      dtype(destination) {}

}  // namespace stridepack::detail

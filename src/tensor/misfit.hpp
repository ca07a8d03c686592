// A value that a cast refused, for callers that copy a tensor in parts and report on the whole.
#pragma once

#include <string>

#include "stridepack/error.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::detail {

/// What every copy between views throws for a `value` error.
class Misfit : public Error {
 public:
  Misfit(std::string value_text, Shape at, Dtype destination);

  std::string value;
  Shape index;
  Dtype dtype;
};

}  // namespace stridepack::detail

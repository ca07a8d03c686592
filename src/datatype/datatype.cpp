#include "stridepack/datatype.hpp"

#include "base/fail.hpp"
#include "datatype/node.hpp"

namespace stridepack {

std::int64_t Datatype::size() const noexcept { return node().summary.size; }
std::int64_t Datatype::elements() const noexcept { return node().summary.elements; }
std::int64_t Datatype::lb() const noexcept { return node().lb; }
std::int64_t Datatype::extent() const noexcept { return node().extent; }
std::int64_t Datatype::true_lb() const noexcept { return node().summary.data.low; }
std::int64_t Datatype::true_extent() const noexcept { return length(node().summary.data); }
std::int64_t Datatype::alignment() const noexcept { return node().summary.alignment; }
Constructor Datatype::constructor() const noexcept { return node().constructor; }
std::span<const Argument> Datatype::arguments() const noexcept { return node().arguments; }

Basic Datatype::basic() const {
  if (node_) {
    detail::fail(ErrorCode::invalid_argument, "a type made by {} is not predefined",
                 name(constructor()));
  }
  return basic_;
}

}  // namespace stridepack

#include "datatype/predefined.hpp"

#include <array>
#include <cstddef>
#include <new>
#include <optional>

#include "datatype/bounds.hpp"
#include "datatype/node.hpp"

namespace stridepack {
namespace {

using PredefinedNodes = std::array<detail::Node, basic_count>;

/// Never destroyed, so that predefined types work in other objects' destructors and in threads
/// that outlive `main`.
const PredefinedNodes& make_predefined_nodes() {
  alignas(PredefinedNodes) static std::byte storage[sizeof(PredefinedNodes)];
  PredefinedNodes& nodes = *new (storage) PredefinedNodes();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].shape = detail::Arrangement(static_cast<Basic>(i));
    detail::set_bounds(nodes[i], std::nullopt);
  }
  return nodes;
}

const PredefinedNodes& predefined_nodes() noexcept {
  static const PredefinedNodes& nodes = make_predefined_nodes();
  return nodes;
}

/// At the latest on loading, since the child of a `fork` would wait for ever for another thread.
[[maybe_unused]] const PredefinedNodes& nodes_made_early = predefined_nodes();

}  // namespace

const detail::Node& Datatype::predefined_node(Basic basic) noexcept {
  return predefined_nodes()[static_cast<std::size_t>(basic)];
}

std::string_view name(Basic basic) noexcept { return detail::facts(basic).name; }

}  // namespace stridepack

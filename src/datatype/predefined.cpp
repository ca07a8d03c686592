#include "datatype/predefined.hpp"

#include <array>
#include <cstddef>
#include <optional>

#include "datatype/bounds.hpp"
#include "datatype/node.hpp"

namespace stridepack {
namespace {

/// Never destroyed, so that predefined types work in other objects' destructors and in threads
/// that outlive `main`.
union PredefinedNodes {
  std::array<detail::Node, basic_count> nodes;

  PredefinedNodes() : nodes() {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      nodes[i].shape = detail::Arrangement(static_cast<Basic>(i));
      detail::set_bounds(nodes[i], std::nullopt);
    }
  }
  ~PredefinedNodes() {}  // NOLINT(modernize-use-equals-default): a default one is deleted
};

}  // namespace

const detail::Node& Datatype::predefined_node(Basic basic) noexcept {
  static const PredefinedNodes predefined;
  return predefined.nodes[static_cast<std::size_t>(basic)];
}

std::string_view name(Basic basic) noexcept { return detail::facts(basic).name; }

}  // namespace stridepack

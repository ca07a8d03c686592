// Which bytes of its arrays a plan uses, for the checks that come before a step.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "datatype/node.hpp"
#include "exchange/plan.hpp"
#include "stridepack/memory.hpp"

namespace stridepack::exchange {

class Footprints {
 public:
  Footprints() = default;
  /// Throws `overlap` if two received pieces of one array share a byte.
  explicit Footprints(const Plan& plan);

  /// How many arrays the sent or the received pieces lie in.
  [[nodiscard]] std::size_t arrays(bool received) const {
    return (received ? received_ : sent_).size();
  }

  /// Throws `out_of_bounds` unless the array holds its sent or received pieces.
  void require_inside(bool received, std::size_t array, const ConstMemory& memory) const;

  /// False only if no byte is both sent and received, with the arrays at these origins.
  [[nodiscard]] bool may_overwrite(std::span<const std::uintptr_t> from,
                                   std::span<const std::uintptr_t> to) const;

 private:
  using Bounds = std::vector<std::optional<detail::Interval>>;

  Bounds sent_;
  Bounds received_;
  /// Whether an array's sent and received pieces are apart when they have one origin.
  std::vector<bool> apart_in_place_;
};

}  // namespace stridepack::exchange

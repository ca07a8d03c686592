// What a datatype's node caches for moving it: a byte program, its kernels, and what is known of
// its overlap.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/slot.hpp"
#include "compiler/compiler.hpp"
#include "compiler/reach.hpp"
#include "datatype/node.hpp"
#include "engine/move.hpp"

namespace stridepack::detail {

/// A type has two plans. One is for a single item. The other is compiled for as many items as fit
/// in 64 bits, and serves any count, since fewer items are a prefix of its stream. So the count
/// takes part in every pass and in the choice of kernels, with no compile per call.
class Plan {
 public:
  /// The type has data, and `count` items of it fit in 64 bits. Throws `limit`.
  static const Plan& of(const Datatype& type, std::int64_t count) {
    const Node& node = type.node();
    return (count == 1 ? node.single_plan : node.repeated_plan).get<Plan>([&type, count] {
      return Plan(type, count == 1 ? 1 : max_count(type.node()));
    });
  }

  [[nodiscard]] const Program& program() const { return program_; }

  /// Over the whole program, which may go on far past the items of a call.
  [[nodiscard]] std::int64_t mean_block_bytes() const { return mean_block_bytes_; }

  [[nodiscard]] const BoundProgram& for_pack() const { return program<Direction::pack>(pack_); }

  /// For the first `bytes` of the stream, which are whole items. Throws `overlap` or `limit`.
  void require_disjoint(std::int64_t bytes) const {
    if (bytes > disjoint_bytes_.load(std::memory_order_relaxed)) decide_overlap(bytes);
  }

  /// As `require_disjoint`.
  [[nodiscard]] const BoundProgram& for_unpack(std::int64_t bytes) const {
    require_disjoint(bytes);
    // Memory this large leaves the cache however it is cut into fragments.
    if (bytes >= streaming_bytes_) return program<Direction::unpack, true>(unpack_large_);
    return for_cached_unpack();
  }

  /// For a layout that is known not to overlap.
  [[nodiscard]] const BoundProgram& for_cached_unpack() const {
    return program<Direction::unpack>(unpack_);
  }

  /// For the CUDA back end's form of the program.
  [[nodiscard]] const Slot& device_slot() const { return device_; }
  /// For what is known of the bytes that it shares with other layouts.
  [[nodiscard]] const Slot& aliasing_slot() const { return aliasing_; }

 private:
  Plan(const Datatype& type, std::int64_t count)
      : program_(compile(type, count, ProgramKind::bytes)), item_bytes_(type.size()) {}

  static std::int64_t max_count(const Node& node);

  void decide_overlap(std::int64_t bytes) const;

  template <Direction direction, bool large = false>
  const BoundProgram& program(const Slot& slot) const {
    return slot.get<BoundProgram>([this] {
      return BoundProgram(
          {program_.view(), direction, large ? streamed_piece_bytes : streaming_bytes_},
          item_bytes_);
    });
  }

  Program program_;
  std::int64_t item_bytes_;
  std::int64_t mean_block_bytes_ = mean_block(program_.descriptors.front());
  std::int64_t streaming_bytes_ = streaming_bytes();  ///< Spares each small move a call.
  Slot pack_;
  Slot unpack_;
  Slot unpack_large_;
  Slot device_;
  Slot aliasing_;
  /// The longest prefix proven disjoint.
  mutable std::atomic<std::int64_t> disjoint_bytes_ = 0;
};

/// The size and true bounds of some items.
struct Footprint {
  std::int64_t size = 0;
  Interval data;
};

/// Throws `invalid_argument` or `overflow`.
Footprint repeated_footprint(const Node& node, std::int64_t count);

inline Footprint footprint(const Datatype& type, std::int64_t count) {
  const Node& node = type.node();
  if (count == 1) return {node.summary.size, node.summary.data};
  return repeated_footprint(node, count);
}

struct PlannedItems {
  Footprint footprint;
  const Plan* plan = nullptr;  ///< Null if there is no data.
};

/// `footprint` and `Plan::of`, for libraries beside the core.
PlannedItems plan_items(const Datatype& type, std::int64_t count);

}  // namespace stridepack::detail

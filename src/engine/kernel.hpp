// Kernels bound to descriptors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/cache.hpp"
#include "kernels/copy/record.hpp"
#include "kernels/copy/strided.hpp"
#include "kernels/direction.hpp"
#include "program/descriptor.hpp"

namespace stridepack::detail {

/// Moves whole units of one descriptor, in one direction. docs/architecture.md has the rules on
/// what it may touch.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// `memory` is the first byte of unit 0, and `packed` the place of unit `first`. A loop's kernel
  /// may return false, having done nothing, when walking the body would be as fast.
  virtual bool move(std::byte* memory, std::byte* packed, std::int64_t first,
                    std::int64_t count) const = 0;

  /// Moves the bytes from `begin` to before `end` of a loop's stream, which start at `packed` and
  /// are not all in one trip. False, with nothing done, unless that beats moving its partial trips
  /// by themselves.
  virtual bool move_range(std::byte* /*memory*/, std::byte* /*packed*/, std::int64_t /*begin*/,
                          std::int64_t /*end*/) const {
    return false;
  }

  /// Of the method by which it moves `count` units.
  [[nodiscard]] virtual const char* name(std::int64_t count) const = 0;
  /// How many bytes of the stream it needs in one call to work well.
  [[nodiscard]] virtual std::int64_t grain_bytes() const { return 1; }
};

using KernelPointer = std::unique_ptr<const Kernel>;

struct Binding {
  ProgramView program;
  Direction direction = Direction::pack;
  /// A call that moves this much may store past the cache.
  std::int64_t streamed_bytes = INT64_MAX;
};

/// A strided loop over a strided elem, which the kernels for rows serve.
inline bool is_loop_over_row(const Descriptor& d) {
  return d.op == Op::loop && d.form == Form::strided && d.members() == 1 &&
         d.body()->op == Op::elem && d.body()->form == Form::strided;
}

// Each returns null for a descriptor that it does not serve, or not well.

/// Serves every elem.
KernelPointer bind_blocks(const Binding& binding, const Descriptor& d);
KernelPointer bind_rows(const Binding& binding, const Descriptor& d);
/// Units whose bytes lie close together, on an instruction set with masks.
KernelPointer bind_permute(const Binding& binding, const Descriptor& d);
/// A loop over a run of such units. `row` is the kernel of its body, whose plan it shares.
KernelPointer bind_permuted_rows(const Binding& binding, const Descriptor& d, const Kernel* row);
/// Small units that lie close together.
KernelPointer bind_shuffle(const Binding& binding, const Descriptor& d);
/// A loop over such units. `row` is the kernel of its body, whose plan it shares.
KernelPointer bind_shuffled_rows(const Binding& binding, const Descriptor& d, const Kernel* row);
/// A loop with few blocks in its body.
KernelPointer bind_records(const Binding& binding, const Descriptor& d);
/// The same, for any loop whose `fields_of` are given.
KernelPointer bind_records(const Binding& binding, const Descriptor& d,
                           std::span<const RecordField> fields);
/// A nest whose outer loop has the shortest stride.
KernelPointer bind_tiles(const Binding& binding, const Descriptor& d);

/// For a loop over rows of short blocks that lie far apart, or of pairs of them, a kernel that
/// takes over from `cached` beyond the cache. For any other loop, `cached`, which may be null.
KernelPointer with_sparse(const Binding& binding, const Descriptor& d, KernelPointer cached);

/// The contiguous pieces of one unit, or none if it has too many blocks to be a record.
std::vector<RecordField> fields_of(const ProgramView& program, const Descriptor& d);

/// Writes where each of `count` units from `first` lies, relative to unit 0.
void find_origins(const ProgramView& program, const Descriptor& d, std::int64_t first,
                  std::int64_t count, std::int64_t* origins);

/// The entry of a descriptor's table, in the table's width.
inline const void* table_at(const ProgramView& program, const Descriptor& d, std::int64_t index) {
  if (d.wide) return program.wide + d.table + index;
  return program.narrow + d.table + index;
}

/// Distances in bytes on the two sides of a move.
struct Step {
  std::int64_t memory = 0;
  std::int64_t packed = 0;
};

inline Grid make_grid(Direction direction, std::int64_t block_bytes, Step column, Step row = {}) {
  const auto [to_stride, from_stride] = to_and_from(direction, column.memory, column.packed);
  const auto [to_pitch, from_pitch] = to_and_from(direction, row.memory, row.packed);
  return {block_bytes, to_stride, from_stride, to_pitch, from_pitch};
}

}  // namespace stridepack::detail

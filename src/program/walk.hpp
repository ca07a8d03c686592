// The one traversal of a program. A range of the packed stream is all that it is told: it keeps no
// state between calls and allocates nothing.
#pragma once

#include <cstdint>

#include "program/descriptor.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {

/// Visits memory in stream order. Offsets count from the layout's origin. A `Mover` has:
///
///     bool move_units(const Descriptor&, int64_t offset, int64_t first, int64_t count)
///         Offered each range of whole units; `offset` is that of unit 0. It returns false to
///         have them walked instead.
///     bool move_bytes(const Descriptor&, int64_t offset, int64_t bytes)
///         Given every other contiguous piece of an elem. It returns false to stop the walk.
///
/// It may also have this, which is offered a range of a loop that takes part of several trips:
///
///     bool move_range(const Descriptor&, int64_t offset, int64_t begin, int64_t end)
///
/// Each function returns false if the walk was stopped.
template <class Mover>
class Walk {
 public:
  constexpr Walk(const ProgramView& program, Mover& mover) : program_(program), mover_(mover) {}

  /// The bytes from `begin` to before `end` of what `d` packs. The range is not empty.
  constexpr bool range(const Descriptor& d, std::int64_t origin, std::int64_t begin,
                       std::int64_t end) {
    const std::int64_t offset = origin + d.displacement_bytes;
    const std::int64_t unit_bytes = d.unit_bytes;
    std::int64_t first = begin < unit_bytes ? 0 : begin / unit_bytes;
    const std::int64_t head = begin - first * unit_bytes;
    const std::int64_t last = end == d.bytes() ? d.units : end / unit_bytes;
    const std::int64_t tail = end - last * unit_bytes;
    if (first == last) return within_unit(d, offset, first, head, tail);
    if constexpr (requires { &Mover::move_range; }) {
      if (d.op == Op::loop && (head != 0 || tail != 0) && mover_.move_range(d, offset, begin, end))
        return true;
    }
    if (head != 0 && !within_unit(d, offset, first++, head, unit_bytes)) return false;
    if (first < last && !units(d, offset, first, last - first)) return false;
    return tail == 0 || within_unit(d, offset, last, 0, tail);
  }

  /// `count` whole units from `first`. `offset` is that of unit 0.
  constexpr bool units(const Descriptor& d, std::int64_t offset, std::int64_t first,
                       std::int64_t count) {
    return mover_.move_units(d, offset, first, count) || walk_units(d, offset, first, count);
  }

 private:
  constexpr bool within_unit(const Descriptor& d, std::int64_t offset, std::int64_t unit,
                             std::int64_t begin, std::int64_t end) {
    offset += unit_offset(program_, d, unit);
    if (d.op == Op::elem) return mover_.move_bytes(d, offset + begin, end - begin);
    for (const Descriptor* member = &find_member(program_, d, begin); begin < end;
         member = member->next()) {
      const std::int64_t before = member->before_bytes;
      const std::int64_t stop = before + member->bytes() < end ? before + member->bytes() : end;
      if (!range(*member, offset, begin - before, stop - before)) return false;
      begin = stop;
    }
    return true;
  }

  [[gnu::noinline]] constexpr bool walk_units(const Descriptor& d, std::int64_t offset,
                                              std::int64_t first, std::int64_t count) {
    return for_each_unit_run(program_, d, first, count, [&](std::int64_t at, std::int64_t run) {
      if (d.op == Op::elem && d.form == Form::ragged) {
        return mover_.move_bytes(d, offset + at, run * d.unit_bytes);
      }
      for (std::int64_t unit = 0; unit < run; ++unit) {
        if (!whole_unit(d, offset + (at + unit * d.stride_bytes))) return false;
      }
      return true;
    });
  }

  constexpr bool whole_unit(const Descriptor& d, std::int64_t offset) {
    if (d.op == Op::elem) return mover_.move_bytes(d, offset, d.unit_bytes);
    for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
      if (!units(*member, offset + member->displacement_bytes, 0, member->units)) return false;
    }
    return true;
  }

  const ProgramView& program_;
  Mover& mover_;
};

/// A mover that hands every block to `visit(offset, bytes)`, which returns false to stop.
template <class Visit>
struct BlockVisitor {
  Visit visit;

  static constexpr bool move_units(const Descriptor& /*d*/, std::int64_t /*offset*/,
                                   std::int64_t /*first*/, std::int64_t /*count*/) {
    return false;
  }
  constexpr bool move_bytes(const Descriptor& /*d*/, std::int64_t offset, std::int64_t bytes) {
    return visit(offset, bytes);
  }
};

/// Visits the blocks that hold a range of the stream. Returns false if `visit` stopped it.
template <class Visit>
constexpr bool for_each_block(const ProgramView& program, std::int64_t begin, std::int64_t end,
                              Visit visit) {
  BlockVisitor<Visit> visitor{visit};
  return begin == end || Walk(program, visitor).range(*program.root, 0, begin, end);
}

/// Visits the blocks of the first `count` units of `d`, with offsets from its first byte.
template <class Visit>
constexpr bool for_each_block_of(const ProgramView& program, const Descriptor& d,
                                 std::int64_t count, Visit visit) {
  BlockVisitor<Visit> visitor{visit};
  return Walk(program, visitor).units(d, 0, 0, count);
}

}  // namespace stridepack::detail

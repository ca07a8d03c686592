// Moving a range of the packed stream to or from memory, by the kernels of a bound program.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>

#include "engine/bound_program.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

/// By way of an integer, since the origin of absolute addresses is null.
inline std::byte* memory_at(const TypedBuffer& buffer, std::int64_t offset) {
  return reinterpret_cast<std::byte*>(buffer.origin + offset);
}

/// The buffer's memory if it is one block in stream order, and otherwise null.
inline std::byte* single_block(const TypedBuffer& buffer) {
  const Descriptor& root = buffer.program->root();
  return root.op == Op::elem && root.units == 1 ? memory_at(buffer, buffer.low) : nullptr;
}

/// Whether its kernels go back and forth in the stream, and so need more than one trip at a time.
inline bool transposes(const TypedBuffer& buffer) {
  return buffer.program->grain_bytes() > buffer.program->root().unit_bytes;
}

/// Whether some units of `d`, with unit 0 at `offset`, lie within the buffer's true bounds.
bool within_bounds(const TypedBuffer& buffer, const Descriptor& d, std::int64_t offset,
                   std::int64_t first, std::int64_t count);

/// Moves the bytes of the stream from `begin` to before `end`, which start at `packed`, on this
/// thread. The range is not empty, and `finish_pieces` must follow.
void move_piece(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin, std::int64_t end);

/// Ends some calls of `move_piece`, which together moved `bytes`.
inline void finish_pieces(const TypedBuffer& buffer, std::int64_t bytes) {
  if (buffer.program->streams(bytes)) [[unlikely]] {
    finish_streaming();
  }
}

void move_on_threads(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin,
                     std::int64_t end);

/// Moves any range, on the buffer's threads.
inline void move_range(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin,
                       std::int64_t end) {
  if (begin == end) return;
  if (buffer.threads > 1) [[unlikely]] {
    move_on_threads(buffer, packed, begin, end);
  } else {
    move_piece(buffer, packed, begin, end);
    finish_pieces(buffer, end - begin);
  }
}

/// Moves the whole stream of `count` items, which is not empty. Where one call of a kernel can do
/// that, it skips the walk, which is most of the cost of a small message.
[[gnu::always_inline]] inline void move_all(const TypedBuffer& buffer, std::byte* packed,
                                            std::int64_t count) {
  const ItemKernel& item = buffer.program->item_kernel();
  if (buffer.threads == 1 && item.kernel != nullptr &&
      item.kernel->move(memory_at(buffer, item.offset), packed, 0, count * item.units)) {
    assert(within_bounds(buffer, buffer.program->root(), item.offset, 0, count * item.units));
    finish_pieces(buffer, buffer.size);
    return;
  }
  // A copy, so that the way above can keep `buffer` in registers.
  move_range(TypedBuffer(buffer), packed, 0, buffer.size);
}

/// Starts to fetch the memory a little after some bytes of the stream, if it is read densely.
/// The kernels for such layouts leave that to the hardware, which pauses whenever they do.
void prefetch_after(const TypedBuffer& buffer, std::int64_t begin, std::int64_t bytes);

}  // namespace stridepack::detail

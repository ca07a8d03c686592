#include "engine/move.hpp"

#include <algorithm>

#include "base/cache.hpp"
#include "base/threads.hpp"
#include "compiler/reach.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// The walk's mover: kernels for whole units, and a plain copy for the parts of blocks.
class Mover {
 public:
  Mover(const TypedBuffer& buffer, std::byte* packed) : buffer_(buffer), packed_(packed) {}

  bool move_units(const Descriptor& d, int64_t offset, int64_t first, int64_t count) {
    const Kernel* kernel = buffer_.program->kernel(d);
    if (kernel == nullptr) return false;
    assert(within_bounds(buffer_, d, offset, first, count));
    if (!kernel->move(memory_at(buffer_, offset), packed_, first, count)) return false;
    packed_ += count * d.unit_bytes;
    return true;
  }

  bool move_range(const Descriptor& d, int64_t offset, int64_t begin, int64_t end) {
    const Kernel* kernel = buffer_.program->kernel(d);
    if (kernel == nullptr || !kernel->move_range(memory_at(buffer_, offset), packed_, begin, end))
      return false;
    packed_ += end - begin;
    return true;
  }

  bool move_bytes(const Descriptor& /*d*/, int64_t offset, int64_t bytes) {
    assert(offset >= buffer_.low && offset + bytes <= buffer_.high);
    const auto [to, from] =
        to_and_from(buffer_.program->direction(), memory_at(buffer_, offset), packed_);
    buffer_.program->run_copy(bytes)(to, from, bytes);
    packed_ += bytes;
    return true;
  }

 private:
  const TypedBuffer& buffer_;
  std::byte* packed_;
};

}  // namespace

void move_piece(const TypedBuffer& buffer, std::byte* packed, int64_t begin, int64_t end) {
  Mover mover(buffer, packed);
  Walk(buffer.program->view(), mover).range(buffer.program->root(), 0, begin, end);
}

void move_on_threads(const TypedBuffer& buffer, std::byte* packed, int64_t begin, int64_t end) {
  const auto move_part = [&](int64_t from, int64_t to) {
    move_piece(buffer, packed + (from - begin), from, to);
    finish_pieces(buffer, to - from);
  };
  const int threads = useful_threads(buffer.threads, end - begin);
  if (threads == 1) {
    move_part(begin, end);
  } else {
    parallel_for(threads, begin, end, buffer.program->grain_bytes(), move_part);
  }
}

void prefetch_after(const TypedBuffer& buffer, int64_t begin, int64_t bytes) {
  const Descriptor& root = buffer.program->root();
  const bool one_block = single_block(buffer) != nullptr;
  if (!one_block && (root.form != Form::strided || root.stride_bytes < root.unit_bytes ||
                     root.stride_bytes > std::min(root.unit_bytes, cache_line_bytes / 2) * 4)) {
    return;
  }
  const auto in_memory = [&](int64_t length) {
    return one_block ? length : length / root.unit_bytes * root.stride_bytes;
  };
  const std::byte* const coming =
      memory_at(buffer, buffer.low + in_memory(begin)) + 2 * prefetch_ahead_bytes;
  prefetch_lines(coming, in_memory(bytes) + 1);
}

bool within_bounds(const TypedBuffer& buffer, const Descriptor& d, int64_t offset, int64_t first,
                   int64_t count) {
  const Interval touched = reach(buffer.program->view(), d, first, count);
  return offset + touched.low >= buffer.low && offset + touched.high <= buffer.high;
}

}  // namespace stridepack::detail

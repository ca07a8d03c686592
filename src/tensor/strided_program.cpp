#include "tensor/strided_program.hpp"

#include <cassert>

#include "base/cache.hpp"
#include "compiler/compiler.hpp"
#include "engine/move.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// The innermost loop is the elem.
Program program_of(const BlockLoops& nest) {
  const int loops = nest.loops.size() - 1;
  Program program;
  program.descriptors.resize(2 * loops + 1);
  // Each loop lists one member, which follows it.
  program.narrow.assign(loops, 1);
  int64_t unit_bytes = nest.block_bytes;
  for (int depth = 0; const auto [trips, stride_bytes] : nest.loops) {
    program.descriptors[loops - depth] = {.op = depth == 0 ? Op::elem : Op::loop,
                                          .length = 2 * depth + 1,
                                          .units = trips,
                                          .unit_bytes = unit_bytes,
                                          .stride_bytes = stride_bytes};
    if (depth != 0) {
      program.descriptors[loops + depth] = {
          .op = Op::end_loop, .before_bytes = unit_bytes, .entries = 1, .table = depth - 1};
    }
    unit_bytes *= trips;
    ++depth;
  }
  assert((verify(program), true));
  return program;
}

}  // namespace

BlockLoops::BlockLoops(const Axes& axes, int side, const Lengths* lengths, int first_axis)
    : block_bytes(axes.element_bits[side] / 8) {
  for (int axis = axes.rank() - 1; axis >= first_axis; --axis) {
    const int64_t trips = lengths != nullptr ? (*lengths)[axis] : axes.axes[axis].length;
    const int64_t stride_bytes = axes.axes[axis].strides_bits[side] / 8;
    if (trips == 1) continue;
    if (loops.empty() && stride_bytes == block_bytes) {
      block_bytes *= trips;
      continue;
    }
    blocks *= trips;
    if (!loops.empty() && stride_bytes == loops.back().trips * loops.back().stride_bytes) {
      loops.back().trips *= trips;
    } else {
      loops.push_back({trips, stride_bytes});
    }
  }
}

bool BlockLoops::repays_program(bool reused) const {
  // On a Zen 5, binding a loop takes as long as 400 entries of a table, and a kernel's call as 16.
  const int64_t min_blocks_per_loop = reused ? 48 : 400;
  constexpr int64_t min_blocks_per_call = 16;
  const bool few = blocks < min_blocks_per_loop * loops.size();
  if (loops.empty() || (few && blocks * block_bytes <= cached_piece_bytes)) return false;
  return loops.size() <= 2 || loops[0].trips * loops[1].trips >= min_blocks_per_call;
}

struct StridedProgram::Bound {
  Bound(const BlockLoops& nest, Direction direction, bool streams)
      : program(program_of(nest)),
        kernels({program.view(), direction, streams ? streamed_piece_bytes : streaming_bytes()},
                nest.blocks * nest.block_bytes),
        buffer{
            .program = &kernels, .size = nest.blocks * nest.block_bytes, .high = nest.block_bytes} {
    for (const auto [trips, stride_bytes] : nest.loops) {
      (stride_bytes < 0 ? buffer.low : buffer.high) += (trips - 1) * stride_bytes;
    }
  }

  [[nodiscard]] TypedBuffer at(std::byte* memory, int threads) const {
    TypedBuffer placed = buffer;
    placed.origin = reinterpret_cast<std::uintptr_t>(memory);
    placed.threads = threads;
    return placed;
  }

  Program program;
  BoundProgram kernels;
  TypedBuffer buffer;
};

StridedProgram::StridedProgram(const BlockLoops& nest, Direction direction, bool streams)
    : bound_(std::make_shared<const Bound>(nest, direction, streams)) {}

int64_t StridedProgram::size_bytes() const { return bound_->buffer.size; }

const char* StridedProgram::kernel_name() const {
  const Descriptor* d = bound_->program.view().root;
  while (bound_->kernels.kernel(*d) == nullptr) d = d->body();
  return bound_->kernels.kernel(*d)->name(d->units);
}

void StridedProgram::move(std::byte* memory, std::byte* packed, int threads) const {
  move_all(bound_->at(memory, threads), packed, 1);
}

void StridedProgram::move_unfinished(std::byte* memory, std::byte* packed) const {
  move_piece(bound_->at(memory, 1), packed, 0, size_bytes());
}

}  // namespace stridepack::detail

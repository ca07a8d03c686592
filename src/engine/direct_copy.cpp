#include "engine/direct_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Set by the ghost cells of 16^3 to 256^3 doubles on a Zen 5. A short loop is better outside a
/// longer one, if the lines of that stay in the first-level cache.
constexpr int64_t min_inner_count = 8;
constexpr int64_t max_revisited_lines = 512;

/// Loops from the innermost, which is over the bytes of a block. Empty if the program is no nest.
struct StridedNest {
  struct Level {
    int64_t count;
    int64_t stride_bytes;
  };

  explicit StridedNest(const TypedBuffer& buffer) {
    int64_t bytes = buffer.size;
    for (const Descriptor* d = &buffer.program->root(); bytes != 0; d = d->body()) {
      if (d->form != Form::strided || bytes % d->unit_bytes != 0) break;
      if (d->op == Op::loop && d->members() != 1) break;
      offset += d->displacement_bytes;
      levels.push_back({bytes / d->unit_bytes, d->stride_bytes});
      bytes = d->unit_bytes;
      if (d->op == Op::elem) levels.push_back({std::exchange(bytes, 0), 1});
    }
    if (bytes != 0) levels.clear();
  }

  /// Takes the first `count` steps of the innermost loop as one.
  void consume(int64_t count) {
    Level& inner = levels.back();
    inner.count /= count;
    if (inner.count > 1) inner.stride_bytes *= count;
    while (!levels.empty() && levels.back().count == 1) levels.pop_back();
  }

  std::vector<Level> levels;
  int64_t offset = 0;
};

}  // namespace

std::optional<DirectCopy> DirectCopy::between(const TypedBuffer& from, const TypedBuffer& to) {
  assert(from.size == to.size);
  StridedNest source(from);
  StridedNest destination(to);
  if (source.levels.empty() || destination.levels.empty()) return std::nullopt;
  const bool blocks_match = source.levels.back().count == destination.levels.back().count;

  std::vector<Loop> loops;
  while (!source.levels.empty()) {
    const auto [from_count, from_stride] = source.levels.back();
    const auto [to_count, to_stride] = destination.levels.back();
    const int64_t count = std::min(from_count, to_count);
    if (std::max(from_count, to_count) % count != 0) return std::nullopt;
    loops.push_back({count, from_stride, to_stride});
    source.consume(count);
    destination.consume(count);
  }
  if (loops.size() == 1) loops.emplace_back();

  // Short blocks that lie close together, or are transposed, are left to the vector kernels.
  const int64_t gap = std::min(std::abs(loops[1].from_stride), std::abs(loops[1].to_stride));
  const bool scattered =
      blocks_match && gap >= cache_line_bytes && !transposes(from) && !transposes(to);
  if (loops[0].count < 2 * cache_line_bytes && !scattered) return std::nullopt;

  DirectCopy direct(std::move(loops), std::max(from.high - from.low, to.high - to.low),
                    from.size >= streaming_bytes());
  direct.from_offset_ = source.offset;
  direct.to_offset_ = destination.offset;
  return direct;
}

DirectCopy::DirectCopy(std::vector<Loop> loops, int64_t span_bytes, bool streams)
    : loops_(std::move(loops)) {
  loops_.resize(std::max<std::size_t>(loops_.size(), 4));
  if (loops_[1].count == 2 && bind_sparse(span_bytes, true)) return;
  if (span_bytes >= prefetch_bytes && bind_sparse(span_bytes, false)) return;

  int64_t size_bytes = 1;
  for (const Loop& loop : loops_) size_bytes *= loop.count;
  grid_ = {arrange_grid()};
  const GridCopies copies = grid_copies(grid_);
  const bool far = copies.prefetching != nullptr && size_bytes > prefetch_bytes;
  streams_ = far && streams;
  copy_grid_ = streams_ ? copies.streaming : far ? copies.prefetching : copies.rows;
}

Grid DirectCopy::arrange_grid() {
  Loop& columns = loops_[1];
  Loop& rows = loops_[2];
  if (loops_[0].count < 2 * cache_line_bytes &&
      columns.count < std::min(rows.count, min_inner_count) && rows.count <= max_revisited_lines) {
    std::swap(columns, rows);
  }
  return {loops_[0].count, columns.to_stride, columns.from_stride, rows.to_stride,
          rows.from_stride};
}

bool DirectCopy::bind_sparse(int64_t span_bytes, bool twins) {
  DirectCopy sparse = *this;
  const Loop twin = twins ? loops_[1] : Loop();
  if (twins) sparse.loops_.erase(sparse.loops_.begin() + 1);
  sparse.grid_ = {sparse.arrange_grid(), twin.to_stride, twin.from_stride,
                  span_bytes >= streaming_bytes()};
  sparse.copy_sparse_ = sparse_copy(sparse.grid_);
  if (sparse.copy_sparse_ == nullptr) return false;
  *this = std::move(sparse);
  return true;
}

void DirectCopy::operator()(std::uintptr_t from, std::uintptr_t to) const {
  copy(from + from_offset_, to + to_offset_, loops_.size() - 1);
  if (streams_) finish_streaming();
}

std::vector<DirectCopy> DirectCopy::shares(int most) const {
  // The outermost loop that can be cut evenly, or else the longest.
  std::size_t level = loops_.size() - 1;
  for (std::size_t inner = level - 1; inner > 0 && loops_[level].count < 8 * most; --inner) {
    if (loops_[inner].count > loops_[level].count) level = inner;
  }
  const auto [count, from_stride, to_stride] = loops_[level];
  std::vector<DirectCopy> parts(std::min<int64_t>(most, count), *this);
  for (int64_t first = 0, left = std::ssize(parts); DirectCopy & part : parts) {
    part.from_offset_ += first * from_stride;
    part.to_offset_ += first * to_stride;
    first += part.loops_[level].count = (count - first) / left--;
  }
  return parts;
}

void DirectCopy::copy(std::uintptr_t from, std::uintptr_t to, std::size_t level) const {
  if (level == 2) {
    auto* const out = reinterpret_cast<std::byte*>(to);
    const auto* const in = reinterpret_cast<const std::byte*>(from);
    if (copy_sparse_ != nullptr)
      return copy_sparse_(out, in, grid_, loops_[2].count, loops_[1].count);
    return copy_grid_(out, in, grid_, loops_[2].count, loops_[1].count);
  }
  const auto [count, from_stride, to_stride] = loops_[level];
  for (int64_t i = 0; i < count; ++i) copy(from + i * from_stride, to + i * to_stride, level - 1);
}

}  // namespace stridepack::detail

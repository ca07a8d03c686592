#include "files/file_copy.hpp"

#include <algorithm>
#include <array>

#include "base/scratch.hpp"
#include "files/work_queue.hpp"
#include "tensor/cast_error.hpp"
#include "tensor/checks.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {
namespace {

// These were set on an AMD Zen 3, with a matrix of 512 MiB on ext4.

/// With 1 MiB, a transposed save took twice as long. With 16 MiB it was no faster.
constexpr std::int64_t file_buffer_bytes = std::int64_t{4} << 20;
constexpr int max_file_buffers = 4;
/// A gap in a write is read and written back, which from this length costs more than a call.
constexpr std::int64_t max_write_gap_bytes = 2048;
/// A tile takes this many elements along the view's shortest strides.
constexpr std::int64_t file_tile_width = 64;

}  // namespace

FileCopy::FileCopy(const Layout& stored, const View& view)
    : stored_format_(stored.format()),
      view_(view),
      axes_(stored.shape(), {&stored, &view.layout()}, file_side) {}

std::span<std::byte> FileCopy::verbatim_bytes() const {
  Axes bytes = axes_;
  if (stored_format_ != view_.layout().format() || stored_format_.padded ||
      !bytes.widen_to_bytes() || !bytes.dense(file_side) || !bytes.dense(view_side)) {
    return {};
  }
  return {byte_at(view_, view_.layout().low_byte()),
          static_cast<std::size_t>(view_.layout().size_bytes())};
}

void FileCopy::for_each_tile(FileAccess access, const CopyOptions& options,
                             const std::function<void(const FileTile&)>& move) const {
  const bool reads = access == FileAccess::read || access == FileAccess::scan;
  const bool in_order = access == FileAccess::scan || access == FileAccess::append;
  const std::int64_t max_gap_bytes =
      reads ? max_read_gap_bytes : (in_order ? 0 : max_write_gap_bytes);
  const auto buffer_bytes = [&](const Lengths& lengths) {
    return FileRuns(axes_, lengths, 0, max_gap_bytes).buffer_bytes();
  };
  PerSide line_elements{};
  if (!in_order) line_elements[view_side] = file_tile_width;
  const Tiling tiling(axes_, line_elements, [&](const Lengths& lengths) {
    return buffer_bytes(lengths) <= file_buffer_bytes;
  });

  const int most_threads = in_order ? 1 : std::min(options.threads, max_file_buffers);
  const auto threads = static_cast<int>(std::min<std::int64_t>(tiling.count(), most_threads));
  CopyOptions each = options;
  each.threads /= threads;

  const std::int64_t room = buffer_bytes(tiling.lengths());
  std::array<Scratch, max_file_buffers> buffers;
  for_each_piece(threads, tiling.count(), [&](std::int64_t number, std::int64_t thread) {
    const Tile tile = tiling[number];
    const FileRuns runs(axes_, tile.lengths, tile.offset_bits(axes_, file_side), max_gap_bytes);
    const std::span buffer(buffers[thread].get(room), room);
    const auto copy_tile = [&] {
      const View stored = runs.in(buffer, stored_format_);
      const View part = part_of_view(tile);
      try {
        reads ? copy(stored, part, each) : copy(part, stored, each);
      } catch (const CastError& error) {
        std::int64_t element = 0;
        for (int axis = 0; axis < axes_.rank(); ++axis) {
          element = element * tile.lengths[axis] + error.index[axis];
        }
        throw CastError(error.value, tile.index_of(axes_, element), error.dtype);
      }
    };
    move({runs, buffer, copy_tile});
  });
}

View FileCopy::part_of_view(const Tile& tile) const {
  Shape strides;
  for (const Axis& axis : axes_.axes) strides.push_back(axis.strides_bits[view_side]);
  return {unchecked(view_.origin()),
          Layout::in_bits(view_.layout().format(), {tile.lengths.begin(), tile.lengths.end()},
                          std::move(strides), tile.offset_bits(axes_, view_side))};
}

}  // namespace stridepack::detail

#include "files/tiles.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <ranges>

#include "base/arithmetic.hpp"
#include "files/pieces.hpp"
#include "tensor/checks.hpp"
#include "tensor/misfit.hpp"

namespace stridepack::detail {
namespace {

// These were set on an AMD Zen 3, with a matrix of 512 MiB on ext4.

/// With 1 MiB, a transposed save took twice as long. With 16 MiB it was no faster.
constexpr std::int64_t file_buffer_bytes = std::int64_t{4} << 20;
constexpr int max_file_buffers = 4;
/// A call of pread costs as much as 11 KiB from the file cache. But a gap of a page or more could
/// make the disk read a page that holds nothing of use.
constexpr std::int64_t max_read_gap_bytes = 4095;
/// A tile takes this many elements along the view's axes whose strides are under `near_bits`.
constexpr std::int64_t file_tile_width = 64;
constexpr std::int64_t near_bits = 128 * 8;

/// The axes that move through the layout, the shortest stride first.
std::vector<int> moving_axes(const Layout& layout) {
  std::vector<int> axes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape()[axis] > 1 && layout.strides_bits()[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) { return std::abs(layout.strides_bits()[axis]); });
  return axes;
}

/// The shape of a tile. It is first made wide enough along the view's fastest axes to use whole
/// cache lines, and then as long along the file's as the buffer allows. An axis that the file
/// repeats costs nothing, and is taken whole.
Shape file_tile_shape(const Layout& stored, const Layout& memory, FileAccess access,
                      std::int64_t max_gap_bytes) {
  const Shape& whole = stored.shape();
  const std::vector<int> file_axes = moving_axes(stored);
  Shape tile = whole;
  for (const int axis : file_axes) tile[axis] = 1;

  const Shape corner(whole.size(), 0);
  const auto fits = [&] {
    return FileRuns(stored.region(corner, tile), max_gap_bytes).buffer_bytes() <= file_buffer_bytes;
  };
  const auto grow = [&](int axis, std::int64_t most) {
    std::int64_t least = tile[axis];
    for (tile[axis] = most; least < most; tile[axis] = most - ((most - least) / 2)) {
      if (fits()) {
        least = tile[axis];
      } else {
        most = tile[axis] - 1;
      }
    }
  };

  std::int64_t wanted = access == FileAccess::append ? 1 : file_tile_width;
  for (const int axis : moving_axes(memory)) {
    if (stored.strides_bits()[axis] == 0 || std::abs(memory.strides_bits()[axis]) >= near_bits)
      continue;
    grow(axis, std::min(whole[axis], wanted));
    wanted = divide_up(wanted, tile[axis]);
  }
  for (const int axis : file_axes) {
    grow(axis, whole[axis]);
    if (tile[axis] < whole[axis]) break;
  }
  return tile;
}

}  // namespace

FileRuns::FileRuns(const Layout& stored, std::int64_t max_gap_bytes)
    : shape_(stored.shape()),
      buffer_strides_bits_(shape_.size(), 0),
      lowest_file_bit_(stored.offset_bits()),
      run_bits_(stored.format().storage_bits()) {
  const bool packed = run_bits_ % 8 != 0;
  std::int64_t span_bits = run_bits_;
  for (const int axis : moving_axes(stored)) {
    const std::int64_t last = shape_[axis] - 1;
    const std::int64_t file_bits = std::abs(stored.strides_bits()[axis]);
    std::int64_t buffer_bits = file_bits;
    if (between_runs_.empty() && file_bits - run_bits_ <= max_gap_bytes * 8) {
      run_bits_ += last * file_bits;
    } else {
      // Runs are read as whole bytes, so packed ones are kept a byte apart.
      buffer_bits = packed ? (divide_up(span_bits, 8) * 8) + 8 + (file_bits % 8) : span_bits;
      between_runs_.push_back({shape_[axis], file_bits, buffer_bits});
    }
    span_bits += last * buffer_bits;
    buffer_strides_bits_[axis] = buffer_bits;
    if (stored.strides_bits()[axis] < 0) {
      buffer_strides_bits_[axis] = -buffer_bits;
      buffer_offset_bits_ += last * buffer_bits;
      lowest_file_bit_ -= last * file_bits;
    }
  }
  buffer_offset_bits_ += lowest_file_bit_ % 8;
  // This does not depend on the first bit, so that no tile needs more than the first.
  buffer_bytes_ = divide_up(span_bits, 8) + (packed ? 1 : 0);
}

View FileRuns::in(std::span<std::byte> buffer, Format format) const {
  return {buffer, Layout::in_bits(format, shape_, buffer_strides_bits_, buffer_offset_bits_)};
}

void FileRuns::for_each(
    std::span<std::byte> buffer,
    const std::function<void(std::int64_t, std::span<std::byte>)>& visit) const {
  const auto walk = [&](const auto& self, std::size_t steps, std::int64_t file_bit,
                        std::int64_t buffer_bit) -> void {
    if (steps == 0) {
      return visit(file_bit / 8,
                   buffer.subspan(buffer_bit / 8, divide_up((file_bit % 8) + run_bits_, 8)));
    }
    const Step& step = between_runs_[steps - 1];
    for (std::int64_t i = 0; i < step.length; ++i) {
      self(self, steps - 1, file_bit + (i * step.file_bits), buffer_bit + (i * step.buffer_bits));
    }
  };
  walk(walk, between_runs_.size(), lowest_file_bit_, lowest_file_bit_ % 8);
}

void FileTile::copy(const View& from, const View& to) const {
  try {
    stridepack::copy(from, to, options);
  } catch (const Misfit& misfit) {
    Shape index = misfit.index;
    std::ranges::transform(index, starts, index.begin(), std::plus());
    throw Misfit(misfit.value, std::move(index), misfit.dtype);
  }
}

void for_each_file_tile(const Layout& stored, const View& view, FileAccess access,
                        const CopyOptions& options,
                        const std::function<void(const FileTile&)>& move) {
  const std::int64_t max_gap_bytes = access == FileAccess::read ? max_read_gap_bytes : 0;
  const Shape& whole = stored.shape();
  const Shape largest = file_tile_shape(stored, view.layout(), access, max_gap_bytes);
  const std::int64_t buffer_bytes =
      FileRuns(stored.region(Shape(whole.size(), 0), largest), max_gap_bytes).buffer_bytes();
  const std::vector<int> file_axes = moving_axes(stored);
  Shape tiles_along(whole.size(), 1);
  std::int64_t tiles = 1;
  for (const int axis : file_axes) {
    tiles_along[axis] = divide_up(whole[axis], largest[axis]);
    tiles *= tiles_along[axis];
  }

  const int most_shares =
      access == FileAccess::append ? 1 : std::min(options.threads, max_file_buffers);
  const auto shares = static_cast<int>(std::min<std::int64_t>(tiles, most_shares));
  CopyOptions each = options;
  each.threads /= shares;

  std::array<std::unique_ptr<std::byte[]>, max_file_buffers> buffers;
  for_each_piece(shares, tiles, [&](std::int64_t number, std::int64_t thread) {
    auto& buffer = buffers[thread];
    if (!buffer) buffer = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes);
    Shape starts(whole.size(), 0);
    Shape shape = largest;
    for (const int axis : file_axes) {
      const std::int64_t along = tiles_along[axis];
      // Forwards through the file, which the system reads ahead.
      const bool reversed = stored.strides_bits()[axis] < 0;
      starts[axis] = (reversed ? along - 1 - (number % along) : number % along) * largest[axis];
      shape[axis] = std::min(largest[axis], whole[axis] - starts[axis]);
      number /= along;
    }
    const Layout part = stored.region(starts, shape);
    move({part, view.region(starts, shape), FileRuns(part, max_gap_bytes),
          std::span(buffer.get(), buffer_bytes), starts, each});
  });
}

bool is_verbatim(const Layout& stored, const Layout& memory) {
  if (stored.format() != memory.format()) return false;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    const std::int64_t stride = stored.strides_bits()[axis];
    if (stored.shape()[axis] > 1 && (stride != memory.strides_bits()[axis] || stride == 0))
      return false;
  }
  const auto fills_its_span = [](const Layout& layout) {
    return (layout.high_byte() - layout.low_byte()) * 8 == layout.elements() * bits(layout.dtype());
  };
  return fills_its_span(stored) && fills_its_span(memory);
}

std::span<std::byte> spanned_bytes(const View& view) {
  const Layout& layout = view.layout();
  return {byte_at(view, layout.low_byte()),
          static_cast<std::size_t>(layout.high_byte() - layout.low_byte())};
}

void require_copy_possible(Format from, Format to, const CopyOptions& options) {
  const Memory nowhere = unchecked(nullptr);
  copy(View(nowhere, Layout(from, {0})), View(nowhere, Layout(to, {0})), options);
}

}  // namespace stridepack::detail

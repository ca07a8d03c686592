#include "tensor/port.hpp"

#include "base/cache.hpp"
#include "kernels/copy/bits.hpp"
#include "kernels/copy/list.hpp"

namespace stridepack::detail {

using std::int64_t;

bool suits_program(std::span<const Axis> axes, int side, int64_t element_bits) {
  // Compiling and binding take as long as 1,000 entries of a table, and a kernel's call as 16.
  constexpr int64_t min_elements = 1024;
  constexpr int64_t min_blocks_per_call = 16;
  int64_t elements = 1;
  int64_t blocks_per_call = 1;
  int loops = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); elements *= axis++->length) {
    const bool joins_block = loops == 0 && axis->strides_bits[side] == elements * element_bits;
    if (axis->length > 1 && !joins_block && ++loops <= 2) blocks_per_call *= axis->length;
  }
  return elements >= min_elements && (loops <= 2 || blocks_per_call >= min_blocks_per_call);
}

Port::Compiled::Compiled(const Datatype& type, Direction direction, bool large)
    : program(compile(type, 1, ProgramKind::bytes)),
      bound({program.view(), direction, large ? streamed_piece_bytes : streaming_bytes()},
            type.size()),
      job{.program = &bound, .size = type.size(), .low = type.true_lb(), .high = type.true_ub()} {}

Port::Port(const Axes& axes, int side, const Place& place, Direction direction, bool large)
    : axes_(axes), side_(side), place_(place), direction_(direction), large_(large) {
  for (int axis = 0; axis < rank_ && place.indices != nullptr; ++axis) {
    if (axes.axes[axis].listed) listed_axis_ = axis;
  }
}

void Port::enter(const Tile& tile) {
  tile_ = &tile;
  first_offset_ = axes_.offsets_bits[side_] / unit_bits_;
  for (int axis = 0; axis < rank_; ++axis) {
    if (axis != listed_axis_) first_offset_ += tile.starts[axis] * stride(axis);
  }
  row_elements_ = 1;
  for (outer_axes_ = rank_; outer_axes_ - 1 > listed_axis_ && !packed(); --outer_axes_) {
    const int64_t length = tile.lengths[outer_axes_ - 1];
    if (length != 1 && stride(outer_axes_ - 1) != row_elements_ * element_bytes_) break;
    row_elements_ *= length;
  }
}

void Port::reserve() {
  offsets_.reserve(tile_->elements);
  compiled();
}

std::span<int64_t> Port::offsets(int axes) {
  int64_t count = 1;
  for (int axis = 0; axis < axes; ++axis) count *= tile_->lengths[axis];
  if (std::ssize(offsets_) < count) offsets_.resize(count);
  int64_t* const table = offsets_.data();

  // From the inside out, each axis repeats the table so far. The first trip is shifted last, as the
  // others are made from it.
  table[0] = first_offset_;
  int64_t filled = 1;
  for (int axis = axes - 1; axis >= 0; filled *= tile_->lengths[axis--]) {
    const auto repeat = [&, length = tile_->lengths[axis]](const auto& shift_of) {
      if (filled == 1) {
        const int64_t first = table[0];
        for (int64_t trip = 0; trip < length; ++trip) table[trip] = first + shift_of(trip);
        return;
      }
      for (int64_t trip = length - 1; trip >= 0; --trip) {
        const int64_t shift = shift_of(trip);
        for (int64_t i = 0; i < filled; ++i) table[trip * filled + i] = table[i] + shift;
      }
    };
    const int64_t step = stride(axis);
    if (axis != listed_axis_) {
      repeat([step](int64_t trip) { return trip * step; });
      continue;
    }
    repeat([step, &indices = *place_.indices, start = tile_->starts[axis],
            length = place_.listed_length](int64_t trip) {
      const int64_t index = indices[start + trip];
      return (index + (length & index >> 63)) * step;
    });
  }
  return {table, static_cast<std::size_t>(count)};
}

void Port::move_tile(std::byte* buffer) {
  if (packed()) {
    move_bit_rows(buffer);
  } else if (const Compiled* inner = compiled()) {
    TypedBuffer job = inner->job;
    for (const int64_t offset : offsets(listed_axis_ + 1)) {
      job.origin = reinterpret_cast<std::uintptr_t>(at(offset));
      move_piece(job, buffer, 0, job.size);
      buffer += job.size;
    }
  } else {
    move_blocks(offsets(outer_axes_), row_elements_ * element_bytes_, buffer);
  }
}

void Port::move_elements(std::span<const int64_t> offsets, std::byte* buffer) const {
  if (!packed()) {
    move_blocks(offsets, element_bytes_, buffer);
    return;
  }
  const BitMove move = bit_move(direction_, static_cast<int>(axes_.element_bits[side_]));
  for (const int64_t offset : offsets) move({place_.origin, offset, 0, 1}, buffer++);
}

void Port::move_bit_rows(std::byte* buffer) {
  const int last = rank_ - 1;
  if (last == listed_axis_) {
    move_elements(offsets(rank_), buffer);
    return;
  }
  const BitMove move = bit_move(direction_, static_cast<int>(axes_.element_bits[side_]));
  for (const int64_t offset : offsets(last)) {
    move({place_.origin, offset, stride(last), tile_->lengths[last]}, buffer);
    buffer += tile_->lengths[last];
  }
}

void Port::move_blocks(std::span<const int64_t> offsets, int64_t block_bytes,
                       std::byte* buffer) const {
  list_move(direction_, true, block_bytes)(place_.origin, buffer, offsets.data(),
                                           std::ssize(offsets), block_bytes, block_bytes);
}

const Port::Compiled* Port::compiled() {
  if (packed() || outer_axes_ <= listed_axis_ + 1) return nullptr;
  const auto [entry, is_new] = compiled_.try_emplace(tile_->kind);
  std::optional<Compiled>& known = entry->second;
  if (is_new) {
    std::vector<Axis> inner(axes_.axes.begin() + listed_axis_ + 1, axes_.axes.end());
    for (int axis = listed_axis_ + 1; Axis & cut : inner) cut.length = tile_->lengths[axis++];
    if (suits_program(inner, side_, 8 * element_bytes_)) {
      known.emplace(datatype_of(inner, side_, element_bytes_), direction_, large_);
    }
  }
  return known ? &*known : nullptr;
}

}  // namespace stridepack::detail

#include "picture/memory_map.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "datatype/predefined.hpp"
#include "engine/plan.hpp"
#include "engine/sample.hpp"

namespace stridepack::detail {
namespace {

/// Up to so many columns and rows, a cell is an element. That shows a grid of 64 with its ghosts.
constexpr int most_exact_cells = 72;
/// Beyond, cells are joined into fewer, so that each gets enough of a sample.
constexpr int joined_columns = 48;
constexpr int joined_rows = 32;
/// The rows and columns that leave room for numbers.
constexpr int handy_cells = 16;
/// So many pieces of blocks are visited, or else as many bytes sampled.
constexpr std::int64_t most_pieces = std::int64_t{1} << 19;

Int128 parts_of(Int128 whole, Int128 part) { return (whole + part - 1) / part; }
Int128 magnitude(Int128 value) { return value < 0 ? -value : value; }

/// A divisor of an element's size that the blocks start and end on, as far as they are looked at.
std::int64_t common_unit(const Datatype& type, const Program& program, std::int64_t size) {
  const auto basic = type.node().summary.only_basic;
  std::int64_t unit = basic ? facts(*basic).size : type.alignment();
  const auto divide = [&](std::int64_t bytes) { unit = std::gcd(unit, bytes % unit); };
  for (const Descriptor& d : program.descriptors) divide(d.stride_bytes);
  std::int64_t blocks = 0;
  for_each_block(program.view(), 0, size, [&](std::int64_t offset, std::int64_t bytes) {
    divide(offset % unit - type.true_lb() % unit);
    divide(bytes);
    return ++blocks < most_exact_cells * most_exact_cells;
  });
  return unit;
}

/// The stride that makes the memory most like a square, or else 0.
Int128 best_stride(const Datatype& type, const Program& program, std::int64_t unit, Int128 span) {
  const Int128 widest = Int128{most_exact_cells} * unit;
  Int128 best = 0;
  const auto skew = [&](Int128 stride) {
    const auto bytes = static_cast<double>(stride);
    const double for_joining = stride > widest ? 1 : 0;
    return std::abs(std::log(bytes * bytes / static_cast<double>(span * unit))) + for_joining;
  };
  const auto consider = [&](Int128 stride, std::int64_t above) {
    if (stride > above && stride < span && (best == 0 || skew(stride) < skew(best))) best = stride;
  };
  // The rows of a small array, which the program may have merged.
  if (type.constructor() == Constructor::subarray || type.constructor() == Constructor::darray) {
    for (const Level& level : std::get<Nest>(type.node().shape).levels) {
      const Int128 step = level.step_bytes;
      if (step % unit == 0 && step <= widest && span <= step * most_exact_cells)
        consider(step, unit);
    }
  }
  if (best != 0) return best;
  for (const Descriptor& d : program.descriptors) {
    if (d.form != Form::strided || d.units < 2) continue;
    consider(magnitude(d.stride_bytes), d.op == Op::elem ? d.unit_bytes : unit);
  }
  return best;
}

Int128 row_bytes_for(Int128 stride, std::int64_t unit, Int128 span) {
  const Int128 units = parts_of(span, unit);
  if (stride == 0) {
    if (units <= handy_cells * handy_cells) return std::min<Int128>(units, handy_cells) * unit;
    Int128 columns = 2 * handy_cells;
    while (columns * columns < 2 * units) columns *= 2;
    return columns * unit;
  }
  // A few thin rows go side by side.
  const Int128 columns = stride / unit;
  const Int128 rows = parts_of(span, stride);
  const bool thin = rows > handy_cells || (columns == 2 && rows > 2);
  if (!thin || columns > handy_cells / 2 || units > 2 * handy_cells * handy_cells) return stride;
  return stride *
         std::min(rows, (units > handy_cells * handy_cells ? 2 : 1) * handy_cells / columns);
}

MemoryMap lay_grid(const Datatype& type, std::int64_t count, const Program& program) {
  const auto [size, data] = footprint(type, count);
  const std::int64_t unit = common_unit(type, program, size);

  // The items' bounds show a tile's place in its array, unless the tile would be lost there.
  const Int128 last_lb = type.lb() + Int128{count - 1} * type.extent();
  Int128 low = std::min(Int128{std::min(data.low, type.lb())}, last_lb);
  Int128 high = std::max(Int128{std::max(data.high, type.ub())}, last_lb + type.extent());
  if (high - low > Int128{handy_cells} * std::max<Int128>(length(data), handy_cells * unit)) {
    low = data.low;
    high = data.high;
  }
  const bool bound_fits = (Int128{data.low} - type.lb()) % unit == 0;
  const Int128 anchor = bound_fits ? type.lb() : data.low;

  MemoryMap map;
  const Int128 stride = best_stride(type, program, unit, high - low);
  map.row_bytes = row_bytes_for(stride, unit, high - low);
  const Int128 period = stride == 0 ? unit : stride;
  map.first_offset = low - ((low - anchor) % period + period) % period;
  map.span_bytes = high - map.first_offset;
  map.memory_rows = parts_of(map.span_bytes, map.row_bytes);
  const Int128 units = map.row_bytes / unit;
  const bool narrow = units <= most_exact_cells;
  map.whole_cells = narrow && map.memory_rows <= most_exact_cells;
  map.cell_bytes = unit * (narrow ? 1 : parts_of(units, joined_columns));
  map.cell_rows = map.whole_cells ? 1 : parts_of(map.memory_rows, joined_rows);
  map.columns = static_cast<int>(parts_of(map.row_bytes, map.cell_bytes));
  map.rows = static_cast<int>(parts_of(map.memory_rows, map.cell_rows));
  map.cells.resize(static_cast<std::size_t>(map.columns) * map.rows);
  return map;
}

/// Counts `packed`, a piece of a stream of `size`, for the cell that holds `offset`. If `clip`, it
/// counts only as much as that row of the cell has left. Returns how much it counted.
std::int64_t mark(MemoryMap& map, std::int64_t offset, Piece packed, std::int64_t size, bool clip) {
  const Int128 row = (offset - map.first_offset) / map.row_bytes;
  const Int128 within = offset - map.first_offset - row * map.row_bytes;
  const Int128 column = within / map.cell_bytes;
  const Int128 left = std::min(map.row_bytes, (column + 1) * map.cell_bytes) - within;
  const auto bytes = static_cast<std::int64_t>(clip && left < packed.length ? left : packed.length);

  MemoryMap::Cell& cell =
      map.cells[static_cast<std::size_t>(row / map.cell_rows * map.columns + column)];
  if (cell.used_bytes == 0) cell.first = packed.begin;
  cell.last = packed.begin;
  cell.used_bytes += bytes;
  const auto weight = static_cast<double>(bytes);
  cell.place_sum +=
      weight * (static_cast<double>(packed.begin) + weight / 2) / static_cast<double>(size);
  return bytes;
}

}  // namespace

Int128 MemoryMap::room(int row, int column) const {
  const Int128 start = column * cell_bytes;
  const Int128 width = std::min(cell_bytes, row_bytes - start);
  const Int128 last_row = std::min((row + 1) * cell_rows, memory_rows) - 1;
  const Int128 in_last_row =
      std::clamp<Int128>(span_bytes - last_row * row_bytes - start, 0, width);
  return (last_row - row * cell_rows) * width + in_last_row;
}

MemoryMap map_memory(const Datatype& type, std::int64_t count) {
  const std::int64_t size = footprint(type, count).size;
  if (size == 0) return {};
  const Program& program = Plan::of(type, count).program();
  MemoryMap map = lay_grid(type, count, program);

  std::int64_t position = 0;
  std::int64_t pieces = 0;
  map.exact = for_each_block(program.view(), 0, size, [&](std::int64_t offset, std::int64_t bytes) {
    for (std::int64_t done = 0; done < bytes;) {
      if (++pieces > most_pieces) return false;
      const std::int64_t marked = mark(map, offset + done, {position, bytes - done}, size, true);
      map.whole_cells &= marked == map.cell_bytes;
      position += marked;
      done += marked;
    }
    return true;
  });
  if (map.exact) return map;
  map.whole_cells = false;
  std::ranges::fill(map.cells, MemoryMap::Cell{});
  for_each_sample(program.view(), size, most_pieces,
                  [&](std::int64_t offset, Piece share) { mark(map, offset, share, size, false); });
  return map;
}

}  // namespace stridepack::detail

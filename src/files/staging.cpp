#include "files/staging.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/scratch.hpp"
#include "files/work_queue.hpp"
#include "tensor/cast_error.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using AxisOrder = std::vector<int>;

// These were set on an AMD Zen 3, with a matrix of 512 MiB on ext4.

/// Where both files have one order, a box stays in the cache, and each thread has one.
constexpr int64_t plain_box_bytes = int64_t{2} << 20;
constexpr int max_staged_boxes = 4;
/// Otherwise the runs in both files grow only with the root of this.
constexpr int64_t transposed_box_bytes = int64_t{16} << 20;

/// Without the axes of length 1. Those that only repeat come last.
AxisOrder fastest_first(const Layout& layout) {
  AxisOrder order;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    if (layout.shape()[axis] > 1) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int axis) {
    return std::tuple(layout.strides_bits()[axis] == 0, std::abs(layout.strides_bits()[axis]),
                      -axis);
  });
  return order;
}

/// Doubles the box again and again, each time in the order in which its runs are shorter.
Shape box_lengths(const Shape& shape, const AxisOrder& one, const AxisOrder& other, int64_t most) {
  Shape box(shape.size(), 1);
  // The length of a run, and the axis at which it ends.
  const auto run_in = [&](const AxisOrder& order) {
    int64_t run = 1;
    for (const int axis : order) {
      run *= box[axis];
      if (box[axis] < shape[axis]) return std::pair(run, axis);
    }
    return std::pair(run, -1);
  };
  for (int64_t elements = 1; 2 * elements <= most;) {
    const int axis = std::min(run_in(one), run_in(other)).second;
    if (axis < 0) break;
    elements /= box[axis];
    box[axis] = std::min(2 * box[axis], shape[axis]);
    elements *= box[axis];
  }
  return box;
}

/// Without gaps.
Layout in_axis_order(Format format, const Shape& shape, const AxisOrder& order) {
  Shape strides(shape.size());
  for (int64_t stride = 1; const int axis : order) {
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return Layout::in_elements(format, shape, std::move(strides));
}

}  // namespace

void stage_boxes(const StoredTensor& source, const Layout& to, bool in_order, int threads,
                 const Poll& poll, const PutBox& put) {
  const Shape& shape = to.shape();
  const Format format = source.layout().format();
  const AxisOrder read_order = fastest_first(source.layout());
  const AxisOrder write_order = fastest_first(to);
  const bool plain = read_order == write_order;
  const bool source_leads = source.sequential() && !in_order;
  const Layout& leader = source_leads ? source.layout() : to;
  const AxisOrder& order = source_leads ? read_order : write_order;
  const bool forwards = in_order || source_leads;
  const Shape box =
      box_lengths(shape, order, forwards ? order : read_order,
                  (plain ? plain_box_bytes : transposed_box_bytes) * 8 / format.storage_bits());
  int64_t count = 1;
  for (const int axis : order) count *= divide_up(shape[axis], box[axis]);

  const int most_workers = plain && !forwards ? std::min(threads, max_staged_boxes) : 1;
  const auto workers = static_cast<int>(std::min<int64_t>(count, most_workers));
  // Each further thread takes a buffer for its tiles.
  const int each = workers > 1 ? 1 : std::min(threads, 2);
  // What another thread allocates stays in its own heap, of no use to the next call.
  const int64_t room = Layout(format, box).size_bytes();
  std::array<Scratch, max_staged_boxes> buffers;
  for (int thread = 0; thread < workers; ++thread) buffers[thread].get(room);
  for_each_piece(workers, count, [&](int64_t number, int64_t thread) {
    Shape starts(shape.size());
    Shape lengths = box;
    for (const int axis : order) {
      const int64_t boxes = divide_up(shape[axis], box[axis]);
      const int64_t step = std::exchange(number, number / boxes) % boxes;
      starts[axis] = (leader.strides_bits()[axis] < 0 ? boxes - 1 - step : step) * box[axis];
      lengths[axis] = std::min(box[axis], shape[axis] - starts[axis]);
    }
    Layout layout = in_axis_order(format, lengths, read_order);
    const std::span buffer(buffers[thread].get(room), layout.size_bytes());
    const View staged(buffer, std::move(layout));
    source.region(starts, lengths)
        .read_into(staged, {.threads = each}, thread == 0 ? poll : Poll());
    try {
      put(to.region(starts, lengths), staged, each);
    } catch (const CastError& error) {
      std::ranges::transform(starts, error.index, starts.begin(), std::plus());
      throw CastError(error.value, std::move(starts), error.dtype);
    }
  });
}

}  // namespace stridepack::detail

#include "files/staging.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "base/scratch.hpp"
#include "files/boxes.hpp"
#include "files/work_queue.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

// These were set on an AMD Zen 3, with a matrix of 512 MiB on ext4.

/// Where both files have one order, a box stays in the cache, and each thread has one.
constexpr int64_t plain_box_bytes = int64_t{2} << 20;
constexpr int max_staged_boxes = 4;
/// Otherwise the runs in both files grow only with the root of this.
constexpr int64_t transposed_box_bytes = int64_t{16} << 20;

}  // namespace

StoredTensor in_order_of(const StoredTensor& source, const Layout& to) {
  if (source.layout().size_bytes() <= transposed_box_bytes ||
      fastest_first(to) == fastest_first(source.layout())) {
    return source;
  }
  const AxisOrder axes = slowest_first(to);
  const StoredTensor turned = source.permute(axes);
  return turned.reshape({-1}).reshape(turned.shape()).permute(inverse_of(axes));
}

void stage_boxes(const StoredTensor& given, const Layout& to, bool in_order, int threads,
                 const Poll& poll, const PutBox& put) {
  const bool plain = fastest_first(given.layout()) == fastest_first(to);
  const StoredTensor source = in_order ? in_order_of(given, to) : given;
  const Layout& from = source.layout();
  const Format format = from.format();
  const AxisOrder read_order = fastest_first(from);
  const bool source_leads = source.sequential() && !in_order;
  const Boxes boxes(source_leads ? from : to, in_order ? to : from,
                    (plain ? plain_box_bytes : transposed_box_bytes) * 8 / format.storage_bits());

  const bool forwards = in_order || source_leads;
  const int most_workers = plain && !forwards ? std::min(threads, max_staged_boxes) : 1;
  const auto workers = static_cast<int>(std::min<int64_t>(boxes.count(), most_workers));
  // Each further thread takes a buffer for its tiles.
  const int each = workers > 1 ? 1 : std::min(threads, 2);
  // What another thread allocates stays in its own heap, of no use to the next call.
  const int64_t room = Layout(format, boxes.lengths()).size_bytes();
  std::array<Scratch, max_staged_boxes> buffers;
  for (int thread = 0; thread < workers; ++thread) buffers[thread].get(room);
  for_each_piece(workers, boxes.count(), [&](int64_t number, int64_t thread) {
    boxes.visit(number, [&](const Shape& starts, const Shape& lengths) {
      Layout layout = in_axis_order(format, lengths, read_order);
      const std::span buffer(buffers[thread].get(room), layout.size_bytes());
      const View staged(buffer, std::move(layout));
      source.region(starts, lengths)
          .read_into(staged, {.threads = each}, thread == 0 ? poll : Poll());
      put(to.region(starts, lengths), staged, each);
    });
  });
}

}  // namespace stridepack::detail

#include "files/rearranged.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/scratch.hpp"
#include "files/boxes.hpp"
#include "files/range_reader.hpp"
#include "files/read.hpp"
#include "files/tile_writer.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A read costs about as much as so many more bytes.
constexpr int64_t read_call_bytes = max_read_gap_bytes + 1;
/// The box in which elements are sorted. A tensor that fits in one is as quickly read again.
constexpr int64_t sorted_box_bytes = int64_t{8} << 20;

/// What one read of it all costs, in the file's own order.
double pass_cost_bytes(const Layout& stored) {
  const AxisOrder order = fastest_first(stored);
  const int64_t length = order.empty() ? 1 : stored.shape()[order[0]];
  const int64_t step_bits = order.empty() ? 0 : std::abs(stored.strides_bits()[order[0]]);
  const double each = (static_cast<double>(std::min(step_bits, 8 * read_call_bytes)) / 8) +
                      (double{read_call_bytes} / static_cast<double>(length));
  return std::min(each * static_cast<double>(stored.elements()),
                  static_cast<double>(stored.high_byte() - stored.low_byte()));
}

class RearrangedSource : public ByteSource {
 public:
  RearrangedSource(std::shared_ptr<const ByteSource> base, int64_t size_bytes)
      : ByteSource(base->name(), size_bytes), base_(std::move(base)) {}

  void require_unchanged() const final { base_->require_unchanged(); }
  [[nodiscard]] bool sequential() const final { return base_->sequential(); }

 protected:
  [[nodiscard]] const ByteSource& base() const { return *base_; }

 private:
  std::shared_ptr<const ByteSource> base_;
};

/// Adds up what the reads of another cost.
class MeteredSource final : public RearrangedSource {
 public:
  explicit MeteredSource(const std::shared_ptr<const ByteSource>& base)
      : RearrangedSource(base, base->size()) {}

  void read_at(int64_t offset, std::span<std::byte> buffer) const override {
    cost_bytes_ += read_call_bytes + std::ssize(buffer);
    base().read_at(offset, buffer);
  }
  [[nodiscard]] int64_t cost_bytes() const { return cost_bytes_; }

 private:
  mutable std::atomic<int64_t> cost_bytes_ = 0;
};

/// Each range of a transposed tensor may take a pass over its file. Once that has wasted as much as
/// sorting all the elements into a temporary file takes, they are.
class OrderedSource final : public RearrangedSource {
 public:
  OrderedSource(const std::shared_ptr<const ByteSource>& base, Layout stored, Format format)
      : RearrangedSource(base, Layout(format, stored.shape()).size_bytes()),
        metered_(base),
        stored_(std::move(stored)),
        format_(format),
        pass_bytes_(pass_cost_bytes(stored_)),
        may_sort_(size() > sorted_box_bytes &&
                  !std::ranges::is_sorted(fastest_first(stored_), std::greater())) {}

  void read_at(int64_t offset, std::span<std::byte> buffer) const override {
    if (const File* const file = sorted_file()) return file->read_at(offset, buffer);
    given_bytes_ += std::ssize(buffer);
    // A group is the fewest elements that fill whole bytes.
    const int64_t group_bytes = std::max(std::lcm(format_.storage_bits(), 8) / 8, 1);
    while (!buffer.empty()) {
      const int64_t skipped = offset % group_bytes;
      int64_t done = skipped == 0 ? std::ssize(buffer) / group_bytes * group_bytes : 0;
      if (done != 0) {
        read_groups(offset, buffer.first(done));
      } else {
        std::array<std::byte, 16> group{};
        read_groups(offset - skipped, std::span(group).first(group_bytes));
        done = std::min(group_bytes - skipped, std::ssize(buffer));
        std::copy_n(group.begin() + skipped, done, buffer.begin());
      }
      offset += done;
      buffer = buffer.subspan(done);
    }
  }

 private:
  /// Null until it is worth making.
  const File* sorted_file() const {
    if (!may_sort_) return nullptr;
    const std::lock_guard lock(sorting_);
    const auto whole = static_cast<double>(size());
    const double wasted = static_cast<double>(metered_.cost_bytes()) -
                          (pass_bytes_ * static_cast<double>(given_bytes_) / whole);
    if (!sorted_ && wasted > pass_bytes_ + (2 * whole)) sorted_ = sort();
    return sorted_ ? &*sorted_ : nullptr;
  }

  File sort() const {
    File file = File::temporary("the transposed elements of " + name());
    TileWriter writer(file, {.size_bytes = size()});
    const Layout to(format_, stored_.shape());
    const Boxes boxes(stored_, sequential() ? stored_ : to,
                      8 * sorted_box_bytes / format_.storage_bits());
    Scratch buffer;
    std::atomic<int64_t> done_bits = 0;
    for (int64_t number = 0; number < boxes.count(); ++number) {
      boxes.visit(number, [&](const Shape& starts, const Shape& lengths) {
        const Layout layout = in_axis_order(format_, lengths, fastest_first(stored_));
        const View box(std::span(buffer.get(layout.size_bytes()), layout.size_bytes()), layout);
        read_unchecked(base(), stored_.region(starts, lengths), box);
        writer.write({to.region(starts, lengths), box, {}, {}, 0, done_bits});
      });
    }
    writer.flush();
    return file;
  }

  /// A range of elements is a few boxes, each the largest that starts where the last one ended.
  void read_groups(int64_t offset, std::span<std::byte> buffer) const {
    const int width = format_.storage_bits();
    const Shape& shape = stored_.shape();
    const int64_t first = offset * 8 / width;
    const int64_t end = std::min(first + (std::ssize(buffer) * 8 / width), stored_.elements());
    buffer.back() = {};  // It may have spare bits.
    for (int64_t at = first, count = 0; at < end; at += count) {
      Shape starts(shape.size());
      Shape lengths(shape.size(), 1);
      Shape strides(shape.size());
      count = 1;
      bool whole = true;
      int64_t rest = at;
      for (int axis = stored_.rank() - 1; axis >= 0; rest /= shape[axis--]) {
        starts[axis] = rest % shape[axis];
        if (whole) lengths[axis] = std::min(shape[axis] - starts[axis], (end - at) / count);
        whole = whole && lengths[axis] == shape[axis];
        strides[axis] = count;
        count *= lengths[axis];
      }
      read_unchecked(metered_, stored_.region(starts, lengths),
                     {buffer, Layout::in_elements(format_, lengths, strides, at - first)});
    }
  }

  MeteredSource metered_;
  Layout stored_;
  Format format_;
  double pass_bytes_;
  bool may_sort_;
  mutable std::atomic<int64_t> given_bytes_ = 0;
  mutable std::mutex sorting_;
  mutable std::optional<File> sorted_;
};

class ListedSource final : public RearrangedSource {
 public:
  ListedSource(std::shared_ptr<const ByteSource> base, const StoredRows& stored,
               std::vector<int64_t> indices)
      : RearrangedSource(std::move(base), stored.blocks * std::ssize(indices) * stored.row_bytes),
        stored_(stored),
        indices_(std::move(indices)) {}

  void read_at(int64_t offset, std::span<std::byte> buffer) const override {
    const int64_t row_bytes = stored_.row_bytes;
    const int64_t block_bytes = std::ssize(indices_) * row_bytes;
    RangeReader reader(base(), stored_.max_gap_bytes);
    // Places in the list, in the order of their rows. Whole blocks share them.
    std::vector<int64_t> places;
    int64_t first_place = 0;
    int64_t begin = offset % block_bytes;
    for (int64_t block = offset / block_bytes; !buffer.empty(); ++block, begin = 0) {
      const int64_t end = std::min(block_bytes, begin + std::ssize(buffer));
      const int64_t first = begin / row_bytes;
      if (const int64_t count = divide_up(end, row_bytes) - first;
          first != first_place || count != std::ssize(places)) {
        places.resize(count);
        std::iota(places.begin(), places.end(), first_place = first);
        std::ranges::sort(places, {}, [&](int64_t place) { return indices_[place]; });
      }
      for (const int64_t place : places) {
        const int64_t low = std::max(begin, place * row_bytes);
        const int64_t high = std::min(end, (place + 1) * row_bytes);
        const int64_t row = (block * stored_.rows) + indices_[place];
        reader.add(stored_.offset_bytes + low + ((row - place) * row_bytes),
                   buffer.subspan(low - begin, high - low));
      }
      buffer = buffer.subspan(end - begin);
    }
    reader.flush();
  }

 private:
  StoredRows stored_;
  std::vector<int64_t> indices_;
};

}  // namespace

std::shared_ptr<const ByteSource> ordered_elements(const std::shared_ptr<const ByteSource>& source,
                                                   Layout stored, Format format) {
  return std::make_shared<OrderedSource>(source, std::move(stored), format);
}

std::shared_ptr<const ByteSource> listed_rows(std::shared_ptr<const ByteSource> source,
                                              const StoredRows& stored,
                                              std::vector<int64_t> indices) {
  return std::make_shared<ListedSource>(std::move(source), stored, std::move(indices));
}

}  // namespace stridepack::detail

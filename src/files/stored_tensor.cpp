// The parts of a stored tensor that a layout alone does not give.
#include "stridepack/stored_tensor.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "files/boxes.hpp"
#include "files/file_copy.hpp"
#include "files/rearranged.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {

namespace {

using namespace detail;
using std::int64_t;

/// A read goes through each, on the stack.
constexpr int max_rearrangements = 32;

/// The same elements in C order, if strides can give them that shape. There is at least one.
std::optional<Layout> reshaped_layout(const Layout& old, const Shape& shape) {
  Shape strides(shape.size());
  int unused_axes = old.rank();
  // What is left of the old axes that have been joined.
  int64_t length = 1;
  Int128 stride = 0;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    while (length % shape[axis] != 0) {
      const int64_t outer = old.shape()[--unused_axes];
      if (length == 1) stride = old.strides_bits()[unused_axes];
      if (outer != 1 && old.strides_bits()[unused_axes] != stride * length) return std::nullopt;
      length *= outer;
    }
    strides[axis] = static_cast<int64_t>(stride);
    stride *= shape[axis];
    length /= shape[axis];
  }
  return Layout::in_bits(old.format(), shape, std::move(strides), old.offset_bits());
}

}  // namespace

StoredTensor StoredTensor::rearranged(std::shared_ptr<const ByteSource> source,
                                      Layout layout) const {
  if (rearrangements_ == max_rearrangements) {
    fail(ErrorCode::limit, "lists and reshapes of a stored tensor nest more than {} deep",
         max_rearrangements);
  }
  StoredTensor result(std::move(source), name_, std::move(layout));
  result.rearrangements_ = rearrangements_ + 1;
  return result;
}

StoredTensor StoredTensor::reshape(const Shape& shape) const {
  Layout gapless(layout_.format(), completed_shape(shape, layout_.shape()));
  if (elements() == 0) return with(std::move(gapless));
  if (auto strided = reshaped_layout(layout_, gapless.shape())) return with(std::move(*strided));
  return rearranged(ordered_elements(source_, layout_, layout_.format()), std::move(gapless));
}

StoredTensor StoredTensor::take(int axis, const Integers& indices) const {
  axis = resolve_axis(axis, rank());
  std::vector<int64_t> rows = indices.to_vector();
  for (int64_t& row : rows) row = resolve_index(row, axis, shape()[axis]);
  const Format& format = layout_.format();
  Shape lengths = shape();
  lengths[axis] = indices.size();
  if (Layout whole(format, lengths); whole.elements() == 0) return with(std::move(whole));

  // The result lies in the file's order, so that neighbours there stay neighbours.
  const AxisOrder order = slowest_first(layout_);
  const AxisOrder back = inverse_of(order);
  const Layout stored = layout_.permute(order);
  lengths = stored.shape();
  lengths[back[axis]] = indices.size();
  const int64_t blocks =
      std::accumulate(lengths.begin(), lengths.begin() + back[axis], int64_t{1}, std::multiplies());
  const int64_t row_elements = elements() / blocks / shape()[axis];

  // Rows that end inside a byte are listed with a byte for each element, and packed again.
  Format listed = format;
  listed.padded = format.padded || row_elements * format.storage_bits() % 8 != 0;
  const Layout picked(listed, lengths);
  StoredRows from{stored.low_byte(), blocks, shape()[axis],
                  row_elements * listed.storage_bits() / 8, max_read_gap_bytes};
  std::shared_ptr source = source_;
  if (listed != format || !stored.contiguous() || stored.offset_bits() % 8 != 0) {
    source = ordered_elements(source, stored, listed);
    from.offset_bytes = 0;
    // A gap is wider in the file, by as much as the tensor is sparse there.
    from.max_gap_bytes /= divide_up(stored.high_byte() - stored.low_byte(), source->size());
  }
  source = listed_rows(source, from, std::move(rows));
  if (listed != format) source = ordered_elements(source, picked, format);
  return rearranged(std::move(source), Layout(format, lengths).permute(back));
}

}  // namespace stridepack

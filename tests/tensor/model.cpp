#include "model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace stridepack::support {
namespace {

using std::int64_t;

int parts_of(Dtype dtype) { return name(dtype).starts_with("complex") ? 2 : 1; }

void swap_parts(Element& element, const Format& format) {
  const int bytes = bits(format.dtype) / 8 / parts_of(format.dtype);
  for (int part = 0; format.swapped && part < parts_of(format.dtype); ++part) {
    std::reverse(element.begin() + part * bytes, element.begin() + (part + 1) * bytes);
  }
}

void flip_signs(Element& element, const Format& format) {
  const auto flip = [&](int part) {
    const int sign = bits(format.dtype) / parts_of(format.dtype) * (part + 1) - 1;
    element[sign / 8] ^= std::byte{1} << sign % 8;
  };
  for (int part = 0; format.negated && part < parts_of(format.dtype); ++part) flip(part);
  if (format.conjugated) flip(1);
}

void copy_bits(std::byte* to, int64_t to_bit, const std::byte* from, int64_t from_bit, int count) {
  if ((to_bit | from_bit | count) % 8 == 0) {
    std::copy_n(from + from_bit / 8, count / 8, to + to_bit / 8);
    return;
  }
  for (; count > 0; --count, ++to_bit, ++from_bit) {
    const std::byte bit = from[from_bit / 8] >> from_bit % 8 & std::byte{1};
    to[to_bit / 8] = (to[to_bit / 8] & ~(std::byte{1} << to_bit % 8)) | bit << to_bit % 8;
  }
}

}  // namespace

std::vector<int64_t> bit_offsets(const Layout& layout) {
  std::vector<int64_t> offsets{layout.offset_bits()};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < layout.shape()[axis]; ++i) {
        longer.push_back(offset + i * layout.strides_bits()[axis]);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Element read_value(std::span<const std::byte> memory, int64_t bit, const Format& format) {
  Element element{};
  copy_bits(element.data(), 0, memory.data(), bit, bits(format.dtype));
  swap_parts(element, format);
  flip_signs(element, format);
  return element;
}

void write_value(std::span<std::byte> memory, int64_t bit, const Format& format, Element value) {
  flip_signs(value, format);
  swap_parts(value, format);
  copy_bits(memory.data(), bit, value.data(), 0, format.storage_bits());
}

Format random_format(Dtype dtype, Random& random) {
  Format format = dtype;
  format.padded = random.one_in(4);
  format.swapped = random.one_in(6);
  format.conjugated = random.one_in(3);
  format.negated =
      dtype >= Dtype::float4_e2m1fn && dtype <= Dtype::float6_e3m2fn && random.one_in(6);
  return Layout(format, {}).format();
}

Shape random_shape(int64_t max_elements, Random& random) {
  Shape shape(random.one_in(12) ? random.between(0, 34) : random.between(1, 4));
  int64_t room = random.one_in(3) ? max_elements : random.magnitude(max_elements);
  for (int64_t& length : shape) {
    length = shape.size() > 6 ? std::min(room, random.between(1, 3)) : random.magnitude(room);
    if (random.one_in(3) && length > 8) length -= length % 8;
    room /= length;
  }
  if (!shape.empty()) shape.back() *= random.one_in(2) ? room : 1;
  if (!shape.empty() && random.one_in(40)) shape.back() = 0;
  random.shuffle(shape);
  return shape;
}

Layout random_layout(const Format& format, const Shape& shape, bool may_repeat, Random& random) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.one_in(2)) random.shuffle(order);
  const int64_t unit = format.storage_bits() < 8 ? random.pick<int64_t>({1, 4, 8, 8}) : 8;
  const bool plain = random.one_in(3);

  Shape strides(shape.size());
  int64_t offset = plain ? 0 : unit * random.between(0, 9);
  int64_t span = format.storage_bits();
  for (int gaps = 0; const std::size_t axis : order) {
    int64_t stride = span;
    if (!plain && gaps < 2 && random.one_in(3)) {
      stride = random.one_in(2) ? span * random.between(2, 3) : span + unit * random.between(1, 5);
      ++gaps;
    }
    span = stride * std::max<int64_t>(shape[axis], 1);
    if (may_repeat && !plain && random.one_in(8)) stride = unit * random.between(0, 1);
    if (!plain && random.one_in(4)) {
      offset += stride * std::max<int64_t>(shape[axis] - 1, 0);
      stride = -stride;
    }
    strides[axis] = stride;
  }
  return Layout::in_bits(format, shape, strides, offset);
}

Layout shifted(const Layout& layout, int64_t by_bits) {
  return Layout::in_bits(layout.format(), layout.shape(), layout.strides_bits(),
                         layout.offset_bits() + by_bits);
}

std::string describe(const Layout& layout) {
  const Format& format = layout.format();
  return fmt::format("{}{}{}{}{} [{}] by [{}] from {}", name(format.dtype),
                     format.padded ? " padded" : "", format.swapped ? " swapped" : "",
                     format.negated ? " negated" : "", format.conjugated ? " conjugated" : "",
                     fmt::join(layout.shape(), ", "), fmt::join(layout.strides_bits(), ", "),
                     layout.offset_bits());
}

}  // namespace stridepack::support

#include "support/stream.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "support/elements.hpp"
#include "support/typemap.hpp"

namespace stridepack::support {

using std::int64_t;

Stream::Stream(const Datatype& type, int64_t count, Encoding encoding, Reduction reduction)
    : encoding_(encoding), reduction_(reduction) {
  const Typemap item = expand(type);
  const int64_t extent = item.extent();
  for (int64_t i = 0; i < count; ++i) {
    for (const auto& [basic, displacement] : item.entries) {
      elements_.push_back(
          {basic, size(), size() + encoded_size(basic, encoding), i * extent + displacement});
    }
  }
  if (elements_.empty()) return;
  origin_bytes_ = -std::ranges::min(elements_, {}, &Element::offset).offset;
  for (Element& element : elements_) {
    element.offset += origin_bytes_;
    memory_bytes_ = std::max(memory_bytes_, element.offset + size_of(element.basic));
  }
}

std::vector<std::byte> Stream::random_memory(Random& random) const {
  std::vector<std::byte> memory = random.bytes(memory_bytes_);
  for (std::size_t i = 0; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    if (takes_pairs(reduction_) && i % 2 == 1) {
      fill_index(random, element.basic, &memory[element.offset]);
    } else {
      fill_element(random, element.basic, encoding_, reduction_, &memory[element.offset]);
    }
  }
  return memory;
}

std::vector<std::byte> Stream::pack(std::span<const std::byte> memory) const {
  std::vector<std::byte> packed(size());
  for (const Element& element : elements_) {
    encode(element.basic, encoding_, &memory[element.offset], &packed[element.position]);
  }
  return packed;
}

void Stream::unpack(std::span<const std::byte> packed, std::span<std::byte> memory,
                    const std::vector<bool>& arrived) const {
  const std::size_t step = takes_pairs(reduction_) ? 2 : 1;
  std::array<std::byte, 32> value{};
  std::array<std::byte, 32> index{};
  for (std::size_t i = 0; i < elements_.size(); i += step) {
    const Element& first = elements_[i];
    const Element& last = elements_[i + step - 1];
    if (!std::all_of(arrived.begin() + first.position, arrived.begin() + last.end,
                     std::identity())) {
      continue;
    }
    decode(first.basic, encoding_, &packed[first.position], value.data());
    if (step == 1) {
      reduce(reduction_, first.basic, value.data(), &memory[first.offset]);
      continue;
    }
    decode(last.basic, encoding_, &packed[last.position], index.data());
    if (replaces(reduction_, first.basic, last.basic, {value.data(), index.data()},
                 {&memory[first.offset], &memory[last.offset]})) {
      std::copy_n(value.begin(), size_of(first.basic), &memory[first.offset]);
      std::copy_n(index.begin(), size_of(last.basic), &memory[last.offset]);
    }
  }
}

void Stream::normalise(std::span<std::byte> memory) const {
  if (reduction_ == Reduction::none) return;
  for (const Element& element : elements_) {
    support::normalise(element.basic, &memory[element.offset]);
  }
}

}  // namespace stridepack::support

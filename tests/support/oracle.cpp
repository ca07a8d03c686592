#include "support/oracle.hpp"

#include <algorithm>
#include <cstring>

namespace stridepack::support {

using std::int64_t;

Oracle::Oracle(const Datatype& type, int64_t count) : item_(expand(type)) {
  const int64_t extent = item_.extent();
  for (int64_t i = 0; i < count; ++i) {
    for (const Typemap::Entry& entry : item_.entries) {
      const int64_t offset = i * extent + entry.displacement_bytes;
      const int64_t length = size_of(entry.basic);
      low_ = runs_.empty() ? offset : std::min(low_, offset);
      high_ = runs_.empty() ? offset + length : std::max(high_, offset + length);
      if (!runs_.empty() && runs_.back().offset + runs_.back().length == offset) {
        runs_.back().length += length;
      } else {
        runs_.push_back({size_, offset, length});
      }
      size_ += length;
    }
  }
}

bool Oracle::overlaps() const {
  std::vector<Run> sorted = runs_;
  std::ranges::sort(sorted, {}, &Run::offset);
  const auto collide = [](const Run& a, const Run& b) { return a.offset + a.length > b.offset; };
  return std::ranges::adjacent_find(sorted, collide) != sorted.end();
}

Counts Oracle::counts(int64_t bytes) const {
  Counts counts;
  std::size_t next = 0;
  while (bytes > 0 && bytes >= size_of(item_.entries[next].basic)) {
    bytes -= size_of(item_.entries[next].basic);
    ++counts.elements;
    if (++next == item_.entries.size()) {
      next = 0;
      ++counts.items;
    }
  }
  counts.ends_on_element = bytes == 0;
  counts.ends_on_item = bytes == 0 && next == 0;
  return counts;
}

std::vector<std::byte> Oracle::pack(const void* origin) const {
  std::vector<std::byte> packed(size_);
  for (const Run& run : runs_) {
    std::memcpy(&packed[run.position], address(origin, run.offset), run.length);
  }
  return packed;
}

void Oracle::unpack(std::span<const std::byte> fragment, void* origin, int64_t position) const {
  const int64_t end = position + std::ssize(fragment);
  auto run = std::ranges::partition_point(
      runs_, [&](const Run& each) { return each.position + each.length <= position; });
  for (; run != runs_.end() && run->position < end; ++run) {
    const int64_t first = std::max(position, run->position);
    const int64_t last = std::min(end, run->position + run->length);
    std::copy_n(fragment.data() + (first - position), last - first,
                address(origin, run->offset + first - run->position));
  }
}

std::byte* address(const void* origin, int64_t offset) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(origin) + offset);
}

}  // namespace stridepack::support

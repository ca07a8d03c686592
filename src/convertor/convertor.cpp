#include "stridepack/convertor.hpp"

#include <algorithm>

#include "convertor/plan.hpp"
#include "convertor/route.hpp"
#include "datatype/fail.hpp"

namespace stridepack {
namespace {

using detail::Direction;
using detail::fail;
using detail::Job;
using std::int64_t;

void require_inside(detail::Interval data, const ConstMemory& memory) {
  int64_t low = 0;
  int64_t high = 0;
  if (__builtin_add_overflow(data.low, memory.origin_bytes(), &low) ||
      __builtin_add_overflow(data.high, memory.origin_bytes(), &high) || low < 0 ||
      high > memory.size()) {
    fail(ErrorCode::out_of_bounds,
         "the layout reaches from offset {} to {}, but the memory has {} bytes, with the origin at "
         "byte {}",
         data.low, data.high, memory.size(), memory.origin_bytes());
  }
}

template <Direction direction>
[[gnu::always_inline]] inline Job prepare(const Datatype& type, int64_t count,
                                          const ConstMemory& memory, const Options& options) {
  if (options.threads < 1) {
    fail(ErrorCode::invalid_argument, "threads is not positive: {}", options.threads);
  }
  const auto [size, data] = detail::footprint(type, count);
  if (size == 0) return {};
  if (memory.checked()) require_inside(data, memory);
  const detail::Plan& plan = detail::Plan::of(type, count);
  return {.route = direction == Direction::pack ? &plan.pack_route() : &plan.unpack_route(size),
          .origin = reinterpret_cast<std::uintptr_t>(memory.data()) + memory.origin_bytes(),
          .size = size,
          .low = data.low,
          .high = data.high,
          .checked = memory.checked(),
          .threads = options.threads};
}

[[gnu::always_inline]] inline void require_apart(const Job& job, const std::byte* packed,
                                                 int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(packed);
  if (job.checked && bytes != 0 && address < job.origin + job.high &&
      address + bytes > job.origin + job.low) {
    fail(ErrorCode::overlap,
         "the packed bytes at offset {} lie within the layout, which reaches from {} to {}",
         static_cast<int64_t>(address - job.origin), job.low, job.high);
  }
}

/// Takes a copy, so that the short way can keep the job in registers.
[[gnu::always_inline]] inline void walk_all(Job job, std::byte* packed) {
  detail::Route::move(job, packed, 0, job.size);
}

template <Direction direction>
[[gnu::always_inline]] inline int64_t move_all(const Datatype& type, int64_t count,
                                               const ConstMemory& memory, std::byte* packed,
                                               int64_t capacity, const Options& options) {
  const Job job = prepare<direction>(type, count, memory, options);
  if (job.size == 0) return 0;
  if (capacity < job.size) {
    fail(ErrorCode::out_of_bounds, "the packed buffer has {} bytes, but the stream has {}",
         capacity, job.size);
  }
  require_apart(job, packed, job.size);
  if (job.threads > 1 || !job.route->move_items(job.origin, packed, count)) walk_all(job, packed);
  return job.size;
}

}  // namespace

int64_t packed_size(const Datatype& type, int64_t count) {
  return detail::footprint(type, count).size;
}

int64_t pack(const Datatype& type, int64_t count, const ConstMemory& memory, Bytes packed,
             const Options& options) {
  return move_all<Direction::pack>(type, count, memory, packed.data(), packed.size(), options);
}

int64_t unpack(const Datatype& type, int64_t count, ConstBytes packed, const Memory& memory,
               const Options& options) {
  return move_all<Direction::unpack>(type, count, memory, const_cast<std::byte*>(packed.data()),
                                     packed.size(), options);
}

void Convertor::seek(int64_t position) {
  if (position < 0 || position > size()) {
    fail(ErrorCode::out_of_bounds, "position {} lies outside the stream of {} bytes", position,
         size());
  }
  position_ = position;
}

std::size_t Convertor::advance(std::byte* fragment, int64_t capacity) {
  const int64_t bytes = std::min(capacity, size() - position_);
  require_apart(job_, fragment, bytes);
  detail::Route::move(job_, fragment, position_, position_ + bytes);
  position_ += bytes;
  return bytes;
}

Packer::Packer(const Datatype& type, int64_t count, const ConstMemory& memory,
               const Options& options)
    : Convertor(type, prepare<Direction::pack>(type, count, memory, options)) {}

Unpacker::Unpacker(const Datatype& type, int64_t count, const Memory& memory,
                   const Options& options)
    : Convertor(type, prepare<Direction::unpack>(type, count, memory, options)) {}

}  // namespace stridepack

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

#include "available_memory.hpp"
#include "commands.hpp"
#include "layout.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/error.hpp"
#include "stridepack/explain.hpp"
#include "stridepack/instruction_set.hpp"

namespace stridepack::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;
using namespace std::chrono_literals;

constexpr std::int64_t page_bytes = 4096;
constexpr auto shortest_turn = 2ms;
constexpr int most_rounds = 21;
/// Past this time, three rounds are enough.
constexpr auto patience = 2s;

/// A job, and the times of its turns.
class Timing {
 public:
  template <class Job>
  Timing(const char* name, Job job)
      : name_(name), repeat_([job](std::int64_t calls) {
          for (; calls > 0; --calls) {
            job();
            // Keeps the compiler from merging the calls.
            asm volatile("" ::: "memory");
          }
        }) {}

  /// A turn that is too short to measure is taken again with more calls.
  void take_turn() {
    for (;; calls_ *= 2) {
      const Clock::time_point start = Clock::now();
      repeat_(calls_);
      const Nanoseconds elapsed = Clock::now() - start;
      if (elapsed < shortest_turn) continue;
      const double call_ns = elapsed.count() / static_cast<double>(calls_);
      sorted_ns_.insert(std::ranges::upper_bound(sorted_ns_, call_ns), call_ns);
      return;
    }
  }

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] double median_ns() const { return sorted_ns_[sorted_ns_.size() / 2]; }

 private:
  const char* name_;
  std::function<void(std::int64_t)> repeat_;
  std::int64_t calls_ = 1;
  std::vector<double> sorted_ns_;
};

/// In turns, so that a change in the machine's speed reaches every job.
void measure(std::span<Timing> timings) {
  const Clock::time_point deadline = Clock::now() + patience;
  for (int round = 0; round < most_rounds && (round < 3 || Clock::now() < deadline); ++round) {
    for (Timing& timing : timings) timing.take_turn();
  }
}

void require_room(std::uint64_t memory_bytes, std::uint64_t packed_bytes) {
  const std::uint64_t available = available_memory_bytes();
  if (memory_bytes + packed_bytes <= available) return;
  throw std::runtime_error(
      fmt::format("the layout does not fit in memory: timing it needs {} bytes for its data and {} "
                  "for the packed stream, but {} are available",
                  memory_bytes, packed_bytes, available));
}

bool overlaps_itself(const Datatype& type, std::int64_t count, Memory memory) try {
  const Unpacker accepted(type, count, memory);
  return false;
} catch (const Error& error) {
  if (error.code() != ErrorCode::overlap) throw;
  return true;
}

}  // namespace

void run_bench(const BenchArguments& arguments) {
  const Datatype type = read_layout(arguments.layout);
  const std::int64_t count = arguments.count;
  const std::int64_t bytes = packed_size(type, count);
  if (bytes == 0) throw std::runtime_error("the layout has no data, so there is nothing to time");
  const Coverage bounds = coverage(type, count, 1);
  if (bounds.first_offset == INT64_MIN) throw std::runtime_error("the origin overflows 64 bits");
  // memcpy reads as many bytes as are packed, which with overlap is more than the layout spans.
  const std::int64_t memory_bytes = std::max(bounds.span_bytes, bytes);
  require_room(memory_bytes, bytes);

  // Whole pages apart, because memcpy is up to ten times slower at some other distances.
  const std::int64_t stream_start = (memory_bytes / page_bytes + 1) * page_bytes;
  std::vector<std::byte> buffer(stream_start + bytes, std::byte{1});
  const std::span data = std::span(buffer).first(memory_bytes);
  const std::span stream = std::span(buffer).subspan(stream_start);
  const Memory memory(data, -bounds.first_offset);
  const Options options{.threads =
                            static_cast<int>(std::min<std::int64_t>(arguments.threads, INT_MAX))};
  const std::int64_t fragment_bytes =
      arguments.fragment_bytes == 0 ? bytes : std::min(arguments.fragment_bytes, bytes);
  const bool at_once = fragment_bytes == bytes;
  const auto next_fragment = [&](const Convertor& convertor) {
    const std::int64_t start = convertor.position();
    return stream.subspan(start, std::min(fragment_bytes, bytes - start));
  };

  std::vector<Timing> timings;
  timings.emplace_back("pack", [&] {
    if (at_once) return static_cast<void>(pack(type, count, memory, stream, options));
    for (Packer from(type, count, memory, options); !from.done();) from.pack(next_fragment(from));
  });
  const bool overlaps = overlaps_itself(type, count, memory);
  if (!overlaps) {
    timings.emplace_back("unpack", [&] {
      if (at_once) return static_cast<void>(unpack(type, count, stream, memory, options));
      for (Unpacker to(type, count, memory, options); !to.done();) to.unpack(next_fragment(to));
    });
  }
  timings.emplace_back("memcpy", [&] { std::memcpy(stream.data(), data.data(), stream.size()); });
  measure(timings);

  fmt::print("{} bytes from a span of {}, {}, on {}, instruction set {}\n\n", bytes,
             bounds.span_bytes,
             at_once ? "at once" : fmt::format("in fragments of {}", fragment_bytes),
             options.threads == 1 ? "1 thread" : fmt::format("up to {} threads", options.threads),
             instruction_set());
  fmt::print("{:6} {:>16} {:>9} {:>14}\n", "", "microseconds", "GB/s", "time / memcpy");
  for (const Timing& timing : timings) {
    const double ns = timing.median_ns();
    fmt::print("{:6} {:16.3f} {:9.2f} {:14.2f}\n", timing.name(), ns / 1000,
               static_cast<double>(bytes) / ns, ns / timings.back().median_ns());
  }
  if (overlaps) fmt::print("\nThe layout overlaps itself, so it can be packed but not unpacked.\n");
}

}  // namespace stridepack::cli

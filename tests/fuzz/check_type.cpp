// What must hold of any datatype, however it was made.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "fuzz/targets.hpp"
#include "stridepack/stridepack.hpp"
#include "support/moves.hpp"
#include "support/oracle.hpp"
#include "support/stream.hpp"
#include "support/trials.hpp"

namespace stridepack::fuzz {
namespace {

using namespace support;
using std::int64_t;

/// These keep a run to about a millisecond.
constexpr double max_steps = 1 << 13;
constexpr int64_t max_memory_bytes = 1 << 18;
/// The oracle does not look for overflow, and stays clear of it under this.
constexpr double max_reach_bytes = 0x1p46;

double magnitude(int64_t value) { return std::abs(static_cast<double>(value)); }

std::span<const Datatype> children_of(const Datatype& type) {
  if (type.constructor() == Constructor::predefined) return {};
  const Argument& last = type.arguments().back();
  if (const auto* one = std::get_if<Datatype>(&last)) return {one, 1};
  return std::get<std::vector<Datatype>>(last);
}

std::vector<int64_t> numbers_in(const Argument& argument) {
  if (const auto* list = std::get_if<Integers>(&argument)) return list->to_vector();
  if (const auto* number = std::get_if<int64_t>(&argument)) return {*number};
  return {};
}

/// No fewer than the steps in which the oracle places each child of a derived type.
double repetitions(const Datatype& type) {
  using enum Constructor;
  const auto product = [&](std::size_t argument) {
    double result = 1;
    for (const int64_t count : numbers_in(type.arguments()[argument])) {
      result *= std::max(magnitude(count), 1.0);
    }
    return result;
  };
  const auto sum = [&](std::size_t argument) {
    double result = 1;
    for (const int64_t count : numbers_in(type.arguments()[argument])) result += magnitude(count);
    return result;
  };
  switch (type.constructor()) {
    case contiguous:
    case subarray:
      return product(0);
    case vector:
    case hvector:
      return product(0) * product(1);
    case indexed:
    case hindexed:
    case structure:
      return sum(0);
    case indexed_block:
    case hindexed_block:
      return product(0) * magnitude(std::get<Integers>(type.arguments()[1]).size() + 1);
    case darray:
      return product(2);
    case region:
      return product(0) * product(2);
    default:
      return 1;
  }
}

bool within_reach(const Datatype& type) {
  using enum Constructor;
  const Constructor made = type.constructor();
  const bool in_bytes = made == hvector || made == hindexed || made == hindexed_block ||
                        made == structure || made == resized;
  const double unit = in_bytes ? 1 : magnitude(children_of(type)[0].extent()) + 1;
  double reach = std::max({magnitude(type.lb()), magnitude(type.ub()), magnitude(type.true_lb()),
                           magnitude(type.true_ub())});
  for (const Argument& argument : type.arguments()) {
    for (const int64_t number : numbers_in(argument)) {
      reach = std::max(reach, magnitude(number) * unit);
    }
  }
  return reach <= max_reach_bytes;
}

struct Work {
  double compiling = 1;
  double expanding = 1;
};

/// It stops counting once compiling takes over `max_steps`.
Work work_of(const Datatype& type) {
  if (type.constructor() == Constructor::predefined) return {};
  Work work;
  double largest_child = 1;
  for (const Datatype& child : children_of(type)) {
    const Work each = work_of(child);
    work.compiling += each.compiling;
    if (work.compiling > max_steps) return {INFINITY, INFINITY};
    work.expanding += each.expanding;
    largest_child = std::max(largest_child, each.expanding);
  }
  // Each uneven dimension of a darray doubles its program.
  if (type.constructor() == Constructor::darray) {
    work.compiling *= std::exp2(std::get<Integers>(type.arguments()[2]).size());
  }
  if (largest_child > max_steps || !within_reach(type)) return {work.compiling, INFINITY};
  work.expanding += (repetitions(type) - 1) * largest_child;
  return work;
}

void check_printing(const Datatype& type) {
  const std::string text = to_string(type);
  const Datatype twin = parse(text);
  require(to_string(twin) == text, "the parsed text prints differently");
  require(twin.size() == type.size() && twin.lb() == type.lb() && twin.ub() == type.ub() &&
              twin.true_lb() == type.true_lb() && twin.true_ub() == type.true_ub() &&
              signature(twin) == signature(type),
          "the parsed text is another type");
}

/// For types of any size: a seek must find the same bytes as a walk, inside the true bounds.
void check_seeking(const Datatype& type, Random& random) {
  constexpr int64_t window_bytes = 32;
  Packer walker(type, 1, unchecked(nullptr));
  walker.seek(random.between(0, std::max<int64_t>(type.size() - window_bytes, 0)));
  Packer seeker = walker;
  int64_t position = walker.position();
  std::array<iovec, window_bytes> batch{};
  for (const iovec& segment : walker.segments(batch, window_bytes)) {
    const auto offset = reinterpret_cast<std::intptr_t>(segment.iov_base);
    const auto length = static_cast<int64_t>(segment.iov_len);
    require(offset >= type.true_lb() && offset <= type.true_ub() - length, "outside the bounds");
    std::array<iovec, 1> first{};
    seeker.seek(position);
    require(seeker.segments(first, 1)[0].iov_base == segment.iov_base, "a seek differs");
    position += length;
  }
}

void check_bounds(const Datatype& type) {
  const Typemap map = expand(type);
  require(type.size() == map.size() && type.elements() == std::ssize(map.entries), "wrong size");
  require(type.lb() == map.lb() && type.ub() == map.ub(), "wrong bounds");
  require(type.true_lb() == map.true_lb() && type.true_ub() == map.true_ub(), "wrong true bounds");
}

/// This needs no memory, so the blocks may lie far apart.
void check_segments(const Datatype& type, int64_t count, const Oracle& oracle) {
  std::vector<iovec> batch(oracle.runs().size() + 1);
  const auto same = [](const iovec& segment, const Run& run) {
    return segment.iov_base == address(nullptr, run.offset) &&
           segment.iov_len == static_cast<std::size_t>(run.length);
  };
  require(std::ranges::equal(Packer(type, count, unchecked(nullptr)).segments(batch), oracle.runs(),
                             same),
          "the segments differ");
}

/// A quicker `check_moves`, in two fragments on one instruction set, with any encoding.
void check_stream(const Datatype& type, int64_t count, bool overlaps, Random& random) {
  const Options options = {.encoding = !overlaps && random.one_in(4) ? Encoding::external32
                                                                     : Encoding::native};
  const Stream stream(type, count, options.encoding);
  std::vector<std::byte> memory = stream.random_memory(random);
  const Memory view(memory, stream.origin_bytes());
  std::vector<std::byte> packed = random.bytes(stream.size());
  const int64_t first = random.one_in(2) ? stream.size() : random.between(0, stream.size());

  Packer packer(type, count, view, options);
  packer.pack(std::span(packed).first(first));
  packer.pack(std::span(packed).subspan(first));
  require_equal(packed, stream.pack(memory), "the packed bytes");

  random.fill(memory);
  std::vector<std::byte> expected = memory;
  if (!overlaps) stream.unpack(packed, expected);
  const Refusal thrown = refusal([&] {
    Unpacker unpacker(type, count, view, options);
    unpacker.unpack(std::span(packed).first(first));
    unpacker.unpack(std::span(packed).subspan(first));
  });
  require(overlaps ? thrown.is(ErrorCode::overlap) : !thrown.code, thrown.message.c_str());
  require_equal(memory, expected, "the unpacked bytes");
}

}  // namespace

void check_type(const Datatype& type, Random& random) {
  check_printing(type);
  const Work work = work_of(type);
  if (work.compiling > max_steps) return;
  const int64_t count = random.one_in(2) ? 1 : random.magnitude(64);
  const Refusal thrown = refusal([&] { explain(type, count); });
  if (thrown.code) check_refusal(thrown, {ErrorCode::overflow});
  check_seeking(type, random);

  if (work.expanding * magnitude(count) > max_steps) return;
  check_bounds(type);
  const Oracle oracle(type, count);
  check_segments(type, count, oracle);
  if (oracle.high() - oracle.low() > max_memory_bytes) return;
  check_stream(type, count, oracle.overlaps(), random);
  if (!random.one_in(32)) return;
  const std::string fault = check_moves(type, count, random);
  require(fault.empty(), fault.c_str());
}

}  // namespace stridepack::fuzz

#include "stridepack/copy.hpp"

#include <algorithm>
#include <array>

#include "base/scratch.hpp"
#include "compiler/reach.hpp"
#include "engine/copy.hpp"
#include "engine/direct_copy.hpp"
#include "engine/prepare.hpp"
#include "program/seek.hpp"
#include "stridepack/signature.hpp"
#include "transform/typed_plan.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Up to here, a temporary costs less than finding out whether two layouts share a byte.
constexpr int64_t max_unexamined_bytes = int64_t{4} << 20;

constexpr int64_t stack_bytes = 2 * cached_piece_bytes;

/// From here on, a copy repays looking for a way to make it in one pass.
constexpr int64_t min_direct_bytes = cached_piece_bytes;

struct Side : CopySide {
  const Datatype& type;
  ConstMemory memory;
};

/// Names the first element that differs, or else the two lengths.
[[noreturn, gnu::cold]] void refuse_signatures(const Side& from, const Side& to) {
  const int64_t from_elements = from.count * from.type.elements();
  const int64_t to_elements = to.count * to.type.elements();
  const auto starts_differ = [&](int64_t elements) {
    return signature_of_elements(from.type, elements) != signature_of_elements(to.type, elements);
  };
  const int64_t common = std::min(from_elements, to_elements);
  if (!starts_differ(common)) {
    fail(ErrorCode::mismatch,
         "the signatures differ: the source has {} elements, but the destination {}", from_elements,
         to_elements);
  }
  const int64_t first =
      last_at_most(common, 0, [&](int64_t elements) { return starts_differ(elements) ? 1 : 0; });
  const auto name_in = [&](const Side& side) {
    return name(TypedPlan::of(side.type).locate(&StreamOffset::elements, first).basic);
  };
  fail(ErrorCode::mismatch,
       "the signatures differ: element {} is {} in the source, but {} in the destination", first,
       name_in(from), name_in(to));
}

void require_same_signature(const Side& from, const Side& to) {
  const auto only_basic = [](const Side& side) { return side.type.node().summary.only_basic; };
  if (from.buffer.size == to.buffer.size &&
      (from.buffer.size == 0 || (only_basic(from) && only_basic(from) == only_basic(to)) ||
       signature(from.type, from.count) == signature(to.type, to.count))) {
    return;
  }
  refuse_signatures(from, to);
}

/// Bounds on the addresses of any range of a buffer's stream, at the cost of two divisions.
class Addresses {
 public:
  explicit Addresses(const TypedBuffer& buffer)
      : buffer_(buffer),
        root_(buffer.program->root()),
        unit_(unit_reach(buffer.program->view(), root_)) {}

  [[nodiscard]] Interval of(int64_t begin, int64_t end) const {
    const auto origin = static_cast<int64_t>(buffer_.origin);
    if (root_.form != Form::strided) return {origin + buffer_.low, origin + buffer_.high};
    const int64_t unit_bytes = root_.unit_bytes;
    const int64_t base = origin + root_.displacement_bytes;
    const int64_t first = base + begin / unit_bytes * root_.stride_bytes;
    const int64_t last = base + (end - 1) / unit_bytes * root_.stride_bytes;
    if (root_.op == Op::elem && (root_.units == 1 || root_.stride_bytes >= unit_bytes)) {
      return {first + begin % unit_bytes, last + (end - 1) % unit_bytes + 1};
    }
    return {std::min(first, last) + unit_.low, std::max(first, last) + unit_.high};
  }

 private:
  const TypedBuffer& buffer_;
  const Descriptor& root_;
  Interval unit_;
};

struct Schedule : CopyOrder {
  bool overwrites_source = false;
};

/// Whether no piece is written over source that has yet to be read.
bool is_safe(CopyOrder schedule, const TypedBuffer& from, const TypedBuffer& to) {
  const Addresses source(from);
  const Addresses destination(to);
  return schedule.for_each_piece(from.size, [&](int64_t begin, int64_t end) {
    if (schedule.backwards ? begin == 0 : end == from.size) return true;
    const Interval unread = schedule.backwards ? source.of(0, begin) : source.of(end, from.size);
    const Interval written = destination.of(begin, end);
    return written.high <= unread.low || unread.high <= written.low;
  });
}

/// For two sides whose true bounds meet.
Schedule schedule_in_place(const Side& from, const Side& to) {
  int64_t piece = piece_bytes(from, to, cached_piece_bytes);
  // Addresses are known only for whole trips of a loop.
  const Descriptor& root = from.buffer.program->root();
  if (root.op == Op::loop && root.unit_bytes <= max_piece_bytes)
    piece = std::max(piece, root.unit_bytes);
  const bool forwards = is_safe({piece}, from.buffer, to.buffer);
  const bool backwards = is_safe({piece, true}, from.buffer, to.buffer);
  if (forwards || backwards) return {{piece, !forwards}, forwards != backwards};
  const bool apart = from.buffer.size > max_unexamined_bytes &&
                     !may_share(from.type, from.count, from.memory, to.type, to.count, to.memory);
  return {{apart ? piece : from.buffer.size}};
}

}  // namespace

int64_t copy(const Datatype& from_type, int64_t from_count, const ConstMemory& from,
             const Datatype& to_type, int64_t to_count, const Memory& to) {
  const Side source{
      {prepare<Direction::pack>(from_type, from_count, from), from_count}, from_type, from};
  Side destination{{prepare<Direction::unpack>(to_type, to_count, to), to_count}, to_type, to};
  require_same_signature(source, destination);
  const int64_t size = source.buffer.size;
  if (size == 0) return 0;

  alignas(cache_line_bytes) std::array<std::byte, stack_bytes> small;
  Scratch large;
  const auto room = [&](int64_t bytes) {
    return bytes <= stack_bytes ? small.data() : large.get(bytes);
  };
  const bool near = meets(source.buffer, destination.buffer.origin + destination.buffer.low,
                          destination.buffer.high - destination.buffer.low);
  if (size >= min_direct_bytes) {
    const auto direct = DirectCopy::between(source.buffer, destination.buffer);
    if (direct && !(near && may_share(from_type, from_count, from, to_type, to_count, to))) {
      (*direct)(source.buffer.origin, destination.buffer.origin);
      return size;
    }
  }
  if (!near) {
    copy_apart(source, destination, room);
    return size;
  }
  const Schedule schedule =
      size <= stack_bytes ? Schedule{{size}} : schedule_in_place(source, destination);
  // Lines that have just been read are not streamed.
  if (schedule.overwrites_source) {
    destination.buffer.program = &Plan::of(to_type, to_count).for_cached_unpack();
  }
  copy_in_pieces(source, destination, schedule, room);
  return size;
}

}  // namespace stridepack

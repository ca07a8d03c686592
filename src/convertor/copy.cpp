#include "stridepack/copy.hpp"

#include <algorithm>
#include <array>

#include "compiler/overlap.hpp"
#include "convertor/job.hpp"
#include "convertor/scratch.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/signature.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Up to here, a temporary costs less than finding out whether two layouts share a byte.
constexpr int64_t max_unexamined_bytes = int64_t{4} << 20;

struct Side {
  const Datatype& type;
  int64_t count;
  Job job;
};

void require_same_signature(const Side& from, const Side& to) {
  const auto only_basic = [](const Side& side) { return side.type.node().summary.only_basic; };
  if (from.job.size == to.job.size &&
      (from.job.size == 0 || (only_basic(from) && only_basic(from) == only_basic(to)) ||
       signature(from.type, from.count) == signature(to.type, to.count))) {
    return;
  }
  fail(
      ErrorCode::mismatch,
      "the signatures differ: the source has {} elements in {} bytes, and the destination {} in {}",
      from.count * from.type.elements(), from.job.size, to.count * to.type.elements(), to.job.size);
}

/// For two layouts whose true bounds meet: whether the two together hold no byte twice.
bool proven_apart(const Side& from, const Side& to) try {
  const auto distance = static_cast<int64_t>(to.job.origin - from.job.origin);
  const Datatype both = structure({from.count, to.count}, {0, distance}, {from.type, to.type});
  return find_overlap(compile(both, 1, ProgramKind::bytes), both.size()).verdict ==
         Overlap::Verdict::none;
} catch (const Error&) {
  return false;  // Together they are past a limit.
}

void copy_in_pieces(const Side& from, const Side& to, int64_t piece_bytes) {
  const int64_t size = from.job.size;
  alignas(cache_line_bytes) std::array<std::byte, 2 * cached_piece_bytes> small;
  Scratch large;
  piece_bytes = std::min(piece_bytes, size);
  std::byte* const buffer =
      piece_bytes <= std::ssize(small) ? small.data() : large.get(piece_bytes);
  if (piece_bytes == size) {
    Route::move_all(from.job, buffer, from.count);
    Route::move_all(to.job, buffer, to.count);
    return;
  }
  for (int64_t begin = 0; begin < size;) {
    const int64_t end = begin + std::min(piece_bytes, size - begin);
    from.job.route->move_piece(from.job, buffer, begin, end);
    to.job.route->move_piece(to.job, buffer, begin, end);
    begin = end;
  }
  to.job.route->finish(size);
}

}  // namespace

int64_t copy(const Datatype& from_type, int64_t from_count, const ConstMemory& from,
             const Datatype& to_type, int64_t to_count, const Memory& to) {
  const Side source{from_type, from_count, prepare<Direction::pack>(from_type, from_count, from)};
  const Side destination{to_type, to_count, prepare<Direction::unpack>(to_type, to_count, to)};
  require_same_signature(source, destination);
  const int64_t size = source.job.size;
  if (size == 0) return 0;

  if (meets(source.job, destination.job.origin + destination.job.low,
            destination.job.high - destination.job.low) &&
      (size <= max_unexamined_bytes || !proven_apart(source, destination))) {
    copy_in_pieces(source, destination, size);
  } else if (std::byte* const packed = single_block(destination.job)) {
    Route::move_all(source.job, packed, source.count);
  } else if (std::byte* const stream = single_block(source.job)) {
    Route::move_all(destination.job, stream, destination.count);
  } else {
    const int64_t wanted = size < streaming_bytes ? cached_piece_bytes : streamed_piece_bytes;
    copy_in_pieces(source, destination,
                   std::max(source.job.route->piece_bytes(wanted),
                            destination.job.route->piece_bytes(wanted)));
  }
  return size;
}

}  // namespace stridepack

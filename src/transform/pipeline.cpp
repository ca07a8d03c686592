#include "transform/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/threads.hpp"
#include "engine/plan.hpp"
#include "engine/runs.hpp"
#include "engine/streaming_writer.hpp"
#include "transform/crc.hpp"

namespace stridepack::detail {

using std::int64_t;

namespace {

/// The hardware stops prefetching at every gap, and the kernels prefetch only in long moves. Set by
/// packing blocks of 1 KiB with a checksum, on a Zen 5.
constexpr int64_t min_prefetched_block_bytes = 256;
constexpr int64_t stream_ahead_bytes = 4 * prefetch_ahead_bytes;

std::uint64_t bits_below(int64_t bit) { return (std::uint64_t{1} << bit) - 1; }

}  // namespace

Pipeline::Pipeline(Direction direction, const Datatype& type, int64_t count,
                   const TypedBuffer& buffer, const Options& options)
    : direction_(direction),
      options_(options),
      buffer_(buffer),
      scale_(options.cast ? &StreamOffset::external_bytes : scale_of(options.encoding)) {
  const bool encodes = options.encoding != Encoding::native && !options.cast;
  const bool reduces = options.reduction != Reduction::none;
  if (reduces && direction == Direction::pack) {
    fail(ErrorCode::invalid_argument, "a reduction applies to unpacking, not to packing");
  }
  if (type.size() != 0 && options.cast) cast_.emplace(direction, type, options);
  if (type.size() != 0 && (encodes || reduces)) {
    typed_ = &TypedPlan::of(type);
    if (encodes) encoding_.emplace(direction, type, options.encoding);
    if (reduces) reducer_.emplace(options.reduction, type, *typed_);
  }
  if (buffer.size == 0) return;

  if (options.copy_hook || options.checksum_hook) options_.threads = 1;
  // Finding the elements of a piece takes too long for the shortest pieces.
  const bool short_pieces = buffer.size >= streaming_bytes() && only_shows_bytes();
  piece_bytes_ =
      buffer.program->piece_bytes(short_pieces ? 2 * streamed_piece_bytes : cached_piece_bytes);
  long_blocks_ = short_pieces && single_block(buffer) == nullptr &&
                 Plan::of(type, count).mean_block_bytes() >= min_prefetched_block_bytes;
  if (reduces) {
    read_back_ = buffer_;
    read_back_.program = &Plan::of(type, count).for_pack();
  } else if (!looks_at_bytes(options)) {
    // A copy hook alone gets whole runs.
    piece_bytes_ = buffer.size;
  }
}

void Pipeline::move(std::byte* packed, int64_t begin, int64_t end) {
  require_intact();
  if (begin == end) return;
  const std::uint32_t seed = takes_each_byte_once() ? moved_.open(begin, end) : 0;
  const Route route = route_of(end - begin);
  // A reduction can't be undone, so all memory is taken before the first byte is moved.
  SplitGroups ends = split_ends(begin, end);
  std::vector<Workspace> others(useful_threads(options_.threads, end - begin) - 1);
  reserve(workspace_, route);
  for (Workspace& workspace : others) reserve(workspace, route);

  interrupted_ = accumulates() || options_.checksum_hook;
  Worker worker{workspace_, ends, route, seed};
  if (others.empty()) {
    move_on_one_thread(worker, packed, begin, end);
  } else {
    move_on_threads(worker, others, packed, begin, end);
  }
  if (takes_each_byte_once()) moved_.close(begin, end, worker.remainder);
  while (!ends.empty()) {
    SplitGroups::node_type group = ends.extract(ends.begin());
    split_groups_.erase(group.key());
    if (group.mapped().missing != 0) split_groups_.insert(std::move(group));
  }
  interrupted_ = false;
}

Pipeline::Route Pipeline::route_of(int64_t bytes) const {
  if (bytes < streaming_bytes() || !looks_at_bytes(options_)) return Route::cached;
  const bool only_sums = only_shows_bytes() && !options_.checksum_hook;
  if (only_sums && piece_bytes_ > cached_piece_bytes) return Route::whole;
  if (direction_ == Direction::pack) {
    return only_sums && single_block(buffer_) != nullptr ? Route::block : Route::streamed;
  }
  return only_shows_bytes() ? Route::prefetched : Route::cached;
}

Pipeline::SplitGroups Pipeline::split_ends(int64_t begin, int64_t end) const {
  SplitGroups ends;
  if (direction_ == Direction::pack || !looks_at_elements()) return ends;
  for (const int64_t position : {begin, end}) {
    if (position == 0) continue;
    const Group group = group_at(scale_, position);
    const int64_t start = group.begin.*scale_;
    if (start == position) continue;
    const auto waiting = split_groups_.find(start);
    ends.emplace(start, waiting != split_groups_.end()
                            ? waiting->second
                            : SplitGroup{.missing = bits_below(group.end.*scale_ - start)});
  }
  return ends;
}

void Pipeline::reserve(Workspace& workspace, Route route) const {
  if (looks_at_elements()) {
    workspace.native.get(scratch_bytes(std::min(longest_native_piece_bytes(), buffer_.size)));
  }
  if (route == Route::streamed) {
    workspace.writer.get(StreamingWriter::buffer_bytes(longest_piece_bytes()));
  }
}

void Pipeline::move_on_threads(Worker& first, std::span<Workspace> others, std::byte* packed,
                               int64_t begin, int64_t end) const {
  // Ranges meet between groups, so only the fragment's own ends split any.
  const auto cut_near = [&](int64_t position) {
    const bool stays = position == begin || position == end || !looks_at_elements();
    return stays ? position : group_at(scale_, position).begin.*scale_;
  };
  std::atomic<std::size_t> taken = 0;
  std::atomic<std::uint32_t> remainder = 0;
  const auto range = [&](int64_t from, int64_t to) {
    Worker worker = from == begin ? first : Worker{others[taken++], first.ends, first.route, 0};
    from = cut_near(from);
    to = cut_near(to);
    move_on_one_thread(worker, packed + (from - begin), from, to);
    remainder ^= crc_shift(worker.remainder, end - to);
  };
  parallel_for(static_cast<int>(others.size()) + 1, begin, end, piece_bytes_, std::cref(range));
  first.remainder = remainder;
}

void Pipeline::restart() noexcept {
  moved_ = {};
  split_groups_.clear();
  interrupted_ = false;
}

std::uint32_t Pipeline::checksum() const {
  require_intact();
  return moved_.crc();
}

void Pipeline::require_intact() const {
  if (interrupted_) {
    fail(ErrorCode::invalid_argument, "an earlier error left the checksum or reduction half done");
  }
}

void Pipeline::move_on_one_thread(Worker& worker, std::byte* packed, int64_t begin,
                                  int64_t end) const {
  if (worker.route == Route::block) return pack_block(worker, packed, begin, end);
  if (worker.route == Route::streamed) return pack_past_cache(worker, packed, begin, end);
  while (begin < end) {
    const int64_t bytes = move_next(worker, packed, begin, end) - begin;
    if (worker.route == Route::prefetched && begin + stream_ahead_bytes + bytes <= end) {
      prefetch_lines(packed + stream_ahead_bytes, bytes);
    }
    digest(worker, packed, bytes);
    packed += bytes;
    begin += bytes;
  }
  finish_pieces(buffer_, buffer_.size);
}

void Pipeline::pack_block(Worker& worker, std::byte* packed, int64_t begin, int64_t end) const {
  const std::byte* const block = single_block(buffer_) + begin;
  const RunCopy stream = streaming_run_copy();
  // The pieces end on the fragment's cache lines.
  int64_t piece = streamed_piece_bytes + bytes_to_boundary(packed, cache_line_bytes);
  for (int64_t at = 0; at < end - begin; at += std::exchange(piece, streamed_piece_bytes)) {
    piece = std::min(piece, end - begin - at);
    prefetch_after(buffer_, begin + at, piece);
    stream(packed + at, block + at, piece);
    digest(worker, block + at, piece);
  }
  finish_streaming();
}

void Pipeline::pack_past_cache(Worker& worker, std::byte* packed, int64_t begin,
                               int64_t end) const {
  StreamingWriter writer(
      packed, worker.workspace.writer.get(StreamingWriter::buffer_bytes(longest_piece_bytes())));
  while (begin < end) {
    std::byte* const piece = writer.next_piece();
    const int64_t bytes = move_next(worker, piece, begin, end) - begin;
    // The checksum of each slice is worked out while its stores and the prefetches are under way.
    for (int64_t at = 0, slice = 0; at < bytes; at += slice) {
      slice = bytes - at < streamed_piece_bytes ? bytes - at : streamed_piece_bytes / 2;
      const int64_t coming = begin + at + stream_ahead_bytes;
      if (!long_blocks_) {
        if (only_shows_bytes()) prefetch_after(buffer_, begin + at, slice);
      } else if (coming + slice <= end) {
        for_each_run(buffer_, coming, coming + slice, [](const std::byte* run, int64_t length) {
          prefetch_lines(run, length);
          return true;
        });
      }
      writer.release(slice);
      digest(worker, piece + at, slice);
    }
    begin += bytes;
  }
}

void Pipeline::digest(Worker& worker, const std::byte* packed, int64_t bytes) const {
  if (options_.checksum == Checksum::crc32c) {
    worker.remainder = crc_update(worker.remainder, packed, bytes);
  }
  if (options_.checksum_hook) options_.checksum_hook({packed, static_cast<std::size_t>(bytes)});
}

int64_t Pipeline::move_next(Worker& worker, std::byte* packed, int64_t begin, int64_t end) const {
  const auto rest_of_piece = [&](int64_t native) { return piece_bytes_ - native % piece_bytes_; };
  if (!looks_at_elements()) {
    if (worker.route != Route::whole) end = begin + std::min(end - begin, rest_of_piece(begin));
    transfer(buffer_, packed, begin, end);
    return end;
  }

  const Group first = group_at(scale_, begin);
  if (first.begin.*scale_ != begin || first.end.*scale_ > end) {
    end = std::min(end, first.end.*scale_);
    move_part(worker, first, packed, begin, end);
    return end;
  }
  StreamOffset stop = group_at(scale_, end).begin;
  const int64_t native = first.begin.native_bytes;
  if (stop.native_bytes - native > rest_of_piece(native)) {
    // The piece ends with the group that holds its last byte.
    stop = group_at(&StreamOffset::native_bytes, native + rest_of_piece(native) - 1).end;
  }
  move_groups(worker, packed, first.begin, stop);
  return stop.*scale_;
}

void Pipeline::move_part(Worker& worker, const Group& group, std::byte* packed, int64_t begin,
                         int64_t end) const {
  const int64_t start = group.begin.*scale_;
  if (direction_ == Direction::pack) {
    std::array<std::byte, max_group_bytes> whole{};
    move_groups(worker, whole.data(), group.begin, group.end);
    std::memcpy(packed, &whole[begin - start], end - begin);
    return;
  }

  SplitGroup& split = worker.ends.at(start);
  std::memcpy(&split.bytes[begin - start], packed, end - begin);
  split.missing &= ~(bits_below(end - begin) << (begin - start));
  if (split.missing == 0) move_groups(worker, split.bytes.data(), group.begin, group.end);
}

void Pipeline::move_groups(Worker& worker, std::byte* packed, const StreamOffset& begin,
                           const StreamOffset& end) const {
  const int64_t bytes = end.native_bytes - begin.native_bytes;
  // Memory that is one block is converted where it lies, unless only a hook may touch it.
  std::byte* const block = options_.copy_hook ? nullptr : single_block(buffer_);
  std::byte* const scratch = worker.workspace.native.get(scratch_bytes(bytes));
  std::byte* const native = block != nullptr ? block + begin.native_bytes : scratch;
  const auto transfer_by = [&](const TypedBuffer& buffer) {
    if (block == nullptr) transfer(buffer, native, begin.native_bytes, end.native_bytes);
  };

  if (direction_ == Direction::pack) {
    transfer_by(buffer_);
    recode(packed, native, begin, end);
    return;
  }
  if (reducer_) {
    if (recodes()) recode(scratch + bytes, packed, begin, end);
    transfer_by(read_back_);
    (*reducer_)(native, recodes() ? scratch + bytes : packed, begin, end);
  } else {
    recode(native, packed, begin, end);
  }
  transfer_by(buffer_);
}

void Pipeline::recode(std::byte* to, const std::byte* from, const StreamOffset& begin,
                      const StreamOffset& end) const {
  if (cast_) {
    (*cast_)(to, from, begin, end);
  } else {
    (*encoding_)(to, from, begin, end);
  }
}

void Pipeline::transfer(const TypedBuffer& buffer, std::byte* native, int64_t begin,
                        int64_t end) const {
  if (!options_.copy_hook) {
    move_piece(buffer, native, begin, end);
    return;
  }
  for_each_run(buffer, begin, end, [&](std::byte* memory, int64_t bytes) {
    const auto [to, from] = to_and_from(buffer.program->direction(), memory, native);
    options_.copy_hook(to, from, bytes);
    native += bytes;
    return true;
  });
}

int64_t Pipeline::longest_piece_bytes() const {
  const int64_t native = longest_native_piece_bytes();
  return cast_ ? element_at(&StreamOffset::native_bytes, native).end.external_bytes : native;
}

Pipeline::Group Pipeline::element_at(Scale scale, int64_t position) const {
  if (cast_) {
    const StreamOffset& each = cast_->element();
    const StreamOffset start = each * (position / each.*scale);
    return {start, start + each};
  }
  const auto [basic, start] = typed_->locate(scale, position);
  return {start, start + length_of(basic)};
}

Pipeline::Group Pipeline::group_at(Scale scale, int64_t position) const {
  const Group element = element_at(scale, position);
  if (!reducer_ || reducer_->group_elements() == 1) return element;
  const int64_t first = element.begin.elements - element.begin.elements % 2;
  return {element_at(&StreamOffset::elements, first).begin,
          element_at(&StreamOffset::elements, first + 1).end};
}

}  // namespace stridepack::detail

// Checksums, encodings, casts, reductions and hooks, run beside the walk on cache-sized pieces.
//
//   pack:    memory --kernels or hook--> native piece --encode--> fragment --> checksum
//   unpack:  fragment --> checksum --decode--> native piece --reduce--> --kernels or hook--> memory
//
// A cast takes the place of encoding and decoding.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "base/scratch.hpp"
#include "kernels/direction.hpp"
#include "stridepack/convertor.hpp"
#include "transform/encodings.hpp"
#include "transform/moved_ranges.hpp"
#include "transform/reductions.hpp"
#include "transform/stream_cast.hpp"

namespace stridepack::detail {

/// Whether the options ask for a stage that reads the packed bytes.
inline bool looks_at_bytes(const Options& options) {
  return options.checksum != Checksum::none || options.encoding != Encoding::native ||
         options.reduction != Reduction::none || options.cast || options.checksum_hook;
}

inline bool has_stages(const Options& options) {
  return looks_at_bytes(options) || options.copy_hook;
}

/// Whether the one stage, if any, is an encoding or a cast.
inline bool only_recodes(const Options& options) {
  return options.checksum == Checksum::none && options.reduction == Reduction::none &&
         !options.copy_hook && !options.checksum_hook;
}

class Pipeline {
 public:
  /// The type must outlive the stages. Throws `invalid_argument` for options that don't suit it.
  Pipeline(Direction direction, const Datatype& type, std::int64_t count, const TypedBuffer& buffer,
           const Options& options);

  /// Moves the encoded bytes from `begin` to before `end`, which start at `packed`. A failed
  /// allocation changes nothing.
  void move(std::byte* packed, std::int64_t begin, std::int64_t end);

  /// Forgets what has been moved.
  void restart() noexcept;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::uint32_t checksum() const;

 private:
  /// The elements that can only be converted together: one, or a pair for minloc and maxloc.
  struct Group {
    StreamOffset begin;
    StreamOffset end;
  };
  static constexpr std::size_t max_group_bytes = 32;

  /// A group of which only some encoded bytes have arrived.
  struct SplitGroup {
    std::array<std::byte, max_group_bytes> bytes{};
    std::uint64_t missing = 0;  ///< A bit for each byte.
  };
  using SplitGroups = std::map<std::int64_t, SplitGroup>;  ///< By encoded position.

  struct Workspace {
    Scratch native;
    Scratch writer;
  };

  /// How a fragment is moved. All but the first are for those that are too large for the cache.
  enum class Route : std::uint8_t {
    cached,
    streamed,    ///< Each piece is packed in a buffer, and stored past the cache.
    block,       ///< Memory that is one block needs no such buffer.
    prefetched,  ///< Each piece that is unpacked fetches a later one.
    whole,       ///< A transpose loses more by pieces than its checksum gains.
  };

  /// What each thread moves its range of a fragment with.
  struct Worker {
    Workspace& workspace;
    SplitGroups& ends;
    Route route;
    std::uint32_t remainder;
  };

  [[nodiscard]] Route route_of(std::int64_t bytes) const;
  /// The groups that a fragment's ends split. They are copies, since the fragment may fail and be
  /// tried again.
  [[nodiscard]] SplitGroups split_ends(std::int64_t begin, std::int64_t end) const;
  void reserve(Workspace& workspace, Route route) const;
  /// As `move_on_one_thread`, with another thread for each of `others`.
  void move_on_threads(Worker& first, std::span<Workspace> others, std::byte* packed,
                       std::int64_t begin, std::int64_t end) const;
  void move_on_one_thread(Worker& worker, std::byte* packed, std::int64_t begin,
                          std::int64_t end) const;
  void pack_block(Worker& worker, std::byte* packed, std::int64_t begin, std::int64_t end) const;
  void pack_past_cache(Worker& worker, std::byte* packed, std::int64_t begin,
                       std::int64_t end) const;
  void digest(Worker& worker, const std::byte* packed, std::int64_t bytes) const;
  /// Moves the next piece, or part of a group, and returns where it ends.
  std::int64_t move_next(Worker& worker, std::byte* packed, std::int64_t begin,
                         std::int64_t end) const;
  void move_part(Worker& worker, const Group& group, std::byte* packed, std::int64_t begin,
                 std::int64_t end) const;
  void move_groups(Worker& worker, std::byte* packed, const StreamOffset& begin,
                   const StreamOffset& end) const;
  void recode(std::byte* to, const std::byte* from, const StreamOffset& begin,
              const StreamOffset& end) const;
  void transfer(const TypedBuffer& buffer, std::byte* native, std::int64_t begin,
                std::int64_t end) const;
  [[nodiscard]] Group element_at(Scale scale, std::int64_t position) const;
  [[nodiscard]] Group group_at(Scale scale, std::int64_t position) const;
  /// The most bytes of the stream that one piece gives.
  [[nodiscard]] std::int64_t longest_piece_bytes() const;
  [[nodiscard]] std::int64_t longest_native_piece_bytes() const {
    return piece_bytes_ + std::int64_t{max_group_bytes};
  }
  [[nodiscard]] std::int64_t scratch_bytes(std::int64_t native_bytes) const {
    return (reducer_ && recodes() ? 2 : 1) * native_bytes;
  }
  [[nodiscard]] bool recodes() const { return encoding_ || cast_; }
  [[nodiscard]] bool looks_at_elements() const { return recodes() || reducer_; }
  [[nodiscard]] bool only_shows_bytes() const {
    return !looks_at_elements() && !options_.copy_hook;
  }
  [[nodiscard]] bool accumulates() const {
    return options_.checksum != Checksum::none || options_.reduction != Reduction::none;
  }
  /// Decoding does too, so that a split element can't mix the bytes of two deliveries.
  [[nodiscard]] bool takes_each_byte_once() const {
    return accumulates() || (recodes() && direction_ == Direction::unpack);
  }
  void require_intact() const;

  Direction direction_;
  Options options_;
  TypedBuffer buffer_;
  TypedBuffer read_back_;  ///< For a reduction: packs what memory holds now.
  std::int64_t piece_bytes_ = 0;
  bool long_blocks_ = false;          ///< They repay a walk that only prefetches.
  const TypedPlan* typed_ = nullptr;  ///< Null without `encoding_` and `reducer_`.
  Scale scale_;
  std::optional<Encoder> encoding_;
  std::optional<StreamCast> cast_;
  std::optional<Reducer> reducer_;

  MovedRanges moved_;
  SplitGroups split_groups_;
  Workspace workspace_;
  bool interrupted_ = false;
};

}  // namespace stridepack::detail

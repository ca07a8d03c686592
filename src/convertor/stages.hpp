// Checksums, encodings, casts, reductions and hooks, run beside the walk on cache-sized pieces.
//
//   pack:    memory --route or hook--> native piece --encode--> fragment --> checksum
//   unpack:  fragment --> checksum --decode--> native piece --reduce--> --route or hook--> memory
//
// A cast takes the place of encoding and decoding.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "convertor/elementwise.hpp"
#include "convertor/ledger.hpp"
#include "convertor/reductions.hpp"
#include "convertor/scratch.hpp"
#include "convertor/stream_cast.hpp"
#include "kernels/direction.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

/// Whether the options ask for a stage that reads the packed bytes.
inline bool looks_at_bytes(const Options& options) {
  return options.checksum != Checksum::none || options.encoding != Encoding::native ||
         options.reduction != Reduction::none || options.cast || options.checksum_hook;
}

inline bool has_stages(const Options& options) {
  return looks_at_bytes(options) || options.copy_hook;
}

class Stages {
 public:
  /// The type must outlive the stages. Throws `invalid_argument` for options that don't suit it.
  Stages(Direction direction, const Datatype& type, std::int64_t count, const Job& job,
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
  struct Atom {
    Tally begin;
    Tally end;
  };
  static constexpr std::size_t max_atom_bytes = 32;

  /// An atom of which only some encoded bytes have arrived.
  struct SplitAtom {
    std::array<std::byte, max_atom_bytes> bytes{};
    std::uint64_t missing = 0;  ///< A bit for each byte.
  };
  using SplitAtoms = std::map<std::int64_t, SplitAtom>;  ///< By encoded position.

  struct Buffers {
    Scratch native;
    Scratch outflow;
  };

  /// What each thread moves its share of a fragment with.
  struct Worker {
    Buffers& buffers;
    SplitAtoms& ends;
    bool large;  ///< The fragment is packed past the cache.
    std::uint32_t remainder;
  };

  /// The atoms that a fragment's ends split. They are copies, since the fragment may fail and be
  /// tried again.
  [[nodiscard]] SplitAtoms split_ends(std::int64_t begin, std::int64_t end) const;
  void reserve(Buffers& buffers, bool large) const;
  /// As `move_share`, with another thread for each of `others`.
  void move_on_threads(Worker& first, std::span<Buffers> others, std::byte* packed,
                       std::int64_t begin, std::int64_t end) const;
  void move_share(Worker& worker, std::byte* packed, std::int64_t begin, std::int64_t end) const;
  void digest(Worker& worker, const std::byte* packed, std::int64_t bytes) const;
  /// Moves the next piece, or part of an atom, and returns where it ends.
  std::int64_t move_piece(Worker& worker, std::byte* packed, std::int64_t begin,
                          std::int64_t end) const;
  void move_part(Worker& worker, const Atom& atom, std::byte* packed, std::int64_t begin,
                 std::int64_t end) const;
  void move_atoms(Worker& worker, std::byte* packed, const Tally& begin, const Tally& end) const;
  void recode(std::byte* to, const std::byte* from, const Tally& begin, const Tally& end) const;
  void transfer(const Job& job, std::byte* native, std::int64_t begin, std::int64_t end) const;
  [[nodiscard]] Atom element_at(Scale scale, std::int64_t position) const;
  [[nodiscard]] Atom atom_at(Scale scale, std::int64_t position) const;
  /// The most bytes of the stream that one piece gives.
  [[nodiscard]] std::int64_t longest_piece_bytes() const;
  [[nodiscard]] std::int64_t longest_native_piece_bytes() const {
    return piece_bytes_ + std::int64_t{max_atom_bytes};
  }
  [[nodiscard]] std::int64_t scratch_bytes(std::int64_t native_bytes) const {
    return (reducer_ && recodes() ? 2 : 1) * native_bytes;
  }
  [[nodiscard]] bool recodes() const { return encoding_ || cast_; }
  [[nodiscard]] bool looks_at_elements() const { return recodes() || reducer_; }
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
  Job job_;
  Job read_back_;  ///< For a reduction: packs what memory holds now.
  std::int64_t piece_bytes_ = 0;
  const TypedPlan* typed_ = nullptr;  ///< Null without `encoding_` and `reducer_`.
  Scale scale_;
  std::optional<Rules> encoding_;
  std::optional<StreamCast> cast_;
  std::optional<Reducer> reducer_;

  Ledger ledger_;
  SplitAtoms split_atoms_;
  Buffers buffers_;
  bool interrupted_ = false;
};

}  // namespace stridepack::detail

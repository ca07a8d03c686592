#include "convertor/stages.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <vector>

#include "convertor/crc.hpp"
#include "convertor/encodings.hpp"
#include "convertor/outflow.hpp"
#include "convertor/plan.hpp"
#include "convertor/runs.hpp"
#include "convertor/shares.hpp"
#include "datatype/fail.hpp"

namespace stridepack::detail {

using std::int64_t;

namespace {

std::uint64_t bits_below(int64_t bit) { return (std::uint64_t{1} << bit) - 1; }

}  // namespace

Stages::Stages(Direction direction, const Datatype& type, int64_t count, const Job& job,
               const Options& options)
    : direction_(direction),
      options_(options),
      job_(job),
      scale_(options.cast ? &Tally::external_bytes : scale_of(options.encoding)) {
  const bool encodes = options.encoding != Encoding::native && !options.cast;
  const bool reduces = options.reduction != Reduction::none;
  if (reduces && direction == Direction::pack) {
    fail(ErrorCode::invalid_argument, "a reduction applies to unpacking, not to packing");
  }
  if (type.size() != 0 && options.cast) cast_.emplace(direction, type, options);
  if (type.size() != 0 && (encodes || reduces)) {
    typed_ = &TypedPlan::of(type);
    if (encodes) encoding_ = encoding_rules(options.encoding, direction, *typed_);
    if (reduces) reducer_.emplace(options.reduction, type, *typed_);
  }
  if (job.size == 0) return;

  if (options.copy_hook || options.checksum_hook) options_.threads = 1;
  // Finding the elements of a piece takes too long for the shortest pieces.
  const bool short_pieces =
      job.size >= streaming_bytes() && !looks_at_elements() && !options.copy_hook;
  piece_bytes_ =
      job.route->piece_bytes(short_pieces ? 2 * streamed_piece_bytes : cached_piece_bytes);
  if (reduces) {
    read_back_ = job_;
    read_back_.route = &Plan::of(type, count).pack_route();
  } else if (!looks_at_bytes(options)) {
    // A copy hook alone gets whole runs.
    piece_bytes_ = job.size;
  }
}

void Stages::move(std::byte* packed, int64_t begin, int64_t end) {
  require_intact();
  if (begin == end) return;
  const std::uint32_t seed = takes_each_byte_once() ? ledger_.open(begin, end) : 0;
  const bool large =
      direction_ == Direction::pack && end - begin >= streaming_bytes() && looks_at_bytes(options_);
  // A reduction can't be undone, so all memory is taken before the first byte is moved.
  SplitAtoms ends = split_ends(begin, end);
  std::vector<Buffers> others(useful_threads(options_.threads, end - begin) - 1);
  reserve(buffers_, large);
  for (Buffers& buffers : others) reserve(buffers, large);

  interrupted_ = accumulates() || options_.checksum_hook;
  Worker worker{buffers_, ends, large, seed};
  if (others.empty()) {
    move_share(worker, packed, begin, end);
  } else {
    move_on_threads(worker, others, packed, begin, end);
  }
  if (takes_each_byte_once()) ledger_.close(begin, end, worker.remainder);
  while (!ends.empty()) {
    SplitAtoms::node_type atom = ends.extract(ends.begin());
    split_atoms_.erase(atom.key());
    if (atom.mapped().missing != 0) split_atoms_.insert(std::move(atom));
  }
  interrupted_ = false;
}

Stages::SplitAtoms Stages::split_ends(int64_t begin, int64_t end) const {
  SplitAtoms ends;
  if (direction_ == Direction::pack || !looks_at_elements()) return ends;
  for (const int64_t position : {begin, end}) {
    if (position == 0) continue;
    const Atom atom = atom_at(scale_, position);
    const int64_t start = atom.begin.*scale_;
    if (start == position) continue;
    const auto waiting = split_atoms_.find(start);
    ends.emplace(start, waiting != split_atoms_.end()
                            ? waiting->second
                            : SplitAtom{.missing = bits_below(atom.end.*scale_ - start)});
  }
  return ends;
}

void Stages::reserve(Buffers& buffers, bool large) const {
  if (looks_at_elements()) {
    buffers.native.get(scratch_bytes(std::min(longest_native_piece_bytes(), job_.size)));
  }
  if (large) buffers.outflow.get(Outflow::buffer_bytes(longest_piece_bytes()));
}

void Stages::move_on_threads(Worker& first, std::span<Buffers> others, std::byte* packed,
                             int64_t begin, int64_t end) const {
  // Shares meet between atoms, so only the fragment's own ends split any.
  const auto cut_near = [&](int64_t position) {
    const bool stays = position == begin || position == end || !looks_at_elements();
    return stays ? position : atom_at(scale_, position).begin.*scale_;
  };
  std::atomic<std::size_t> taken = 0;
  std::atomic<std::uint32_t> remainder = 0;
  const auto share = [&](int64_t from, int64_t to) {
    Worker worker = from == begin ? first : Worker{others[taken++], first.ends, first.large, 0};
    from = cut_near(from);
    to = cut_near(to);
    move_share(worker, packed + (from - begin), from, to);
    remainder ^= crc_shift(worker.remainder, end - to);
  };
  in_shares(static_cast<int>(others.size()) + 1, begin, end, piece_bytes_, std::cref(share));
  first.remainder = remainder;
}

void Stages::restart() noexcept {
  ledger_ = {};
  split_atoms_.clear();
  interrupted_ = false;
}

std::uint32_t Stages::checksum() const {
  require_intact();
  return ledger_.crc();
}

void Stages::require_intact() const {
  if (interrupted_) {
    fail(ErrorCode::invalid_argument, "an earlier error left the checksum or reduction half done");
  }
}

void Stages::move_share(Worker& worker, std::byte* packed, int64_t begin, int64_t end) const {
  if (worker.large) {
    Outflow outflow(packed, longest_piece_bytes(), worker.buffers.outflow);
    while (begin < end) {
      std::byte* const piece = outflow.next_piece();
      const int64_t bytes = move_piece(worker, piece, begin, end) - begin;
      // The checksum of each slice is worked out while its stores and the prefetches are under way.
      for (int64_t at = 0, slice = 0; at < bytes; at += slice) {
        slice = bytes - at < streamed_piece_bytes ? bytes - at : streamed_piece_bytes / 2;
        if (!looks_at_elements() && !options_.copy_hook)
          job_.route->prefetch(job_, begin + at, slice);
        outflow.release(slice);
        digest(worker, piece + at, slice);
      }
      begin += bytes;
    }
    return;
  }
  while (begin < end) {
    const int64_t bytes = move_piece(worker, packed, begin, end) - begin;
    digest(worker, packed, bytes);
    packed += bytes;
    begin += bytes;
  }
  job_.route->finish(job_.size);
}

void Stages::digest(Worker& worker, const std::byte* packed, int64_t bytes) const {
  if (options_.checksum == Checksum::crc32c) {
    worker.remainder = crc_update(worker.remainder, packed, bytes);
  }
  if (options_.checksum_hook) options_.checksum_hook({packed, static_cast<std::size_t>(bytes)});
}

int64_t Stages::move_piece(Worker& worker, std::byte* packed, int64_t begin, int64_t end) const {
  const auto rest_of_piece = [&](int64_t native) { return piece_bytes_ - native % piece_bytes_; };
  if (!looks_at_elements()) {
    end = begin + std::min(end - begin, rest_of_piece(begin));
    transfer(job_, packed, begin, end);
    return end;
  }

  const Atom first = atom_at(scale_, begin);
  if (first.begin.*scale_ != begin || first.end.*scale_ > end) {
    end = std::min(end, first.end.*scale_);
    move_part(worker, first, packed, begin, end);
    return end;
  }
  Tally stop = atom_at(scale_, end).begin;
  const int64_t native = first.begin.native_bytes;
  if (stop.native_bytes - native > rest_of_piece(native)) {
    // The piece ends with the atom that holds its last byte.
    stop = atom_at(&Tally::native_bytes, native + rest_of_piece(native) - 1).end;
  }
  move_atoms(worker, packed, first.begin, stop);
  return stop.*scale_;
}

void Stages::move_part(Worker& worker, const Atom& atom, std::byte* packed, int64_t begin,
                       int64_t end) const {
  const int64_t start = atom.begin.*scale_;
  if (direction_ == Direction::pack) {
    std::array<std::byte, max_atom_bytes> whole{};
    move_atoms(worker, whole.data(), atom.begin, atom.end);
    std::memcpy(packed, &whole[begin - start], end - begin);
    return;
  }

  SplitAtom& split = worker.ends.at(start);
  std::memcpy(&split.bytes[begin - start], packed, end - begin);
  split.missing &= ~(bits_below(end - begin) << (begin - start));
  if (split.missing == 0) move_atoms(worker, split.bytes.data(), atom.begin, atom.end);
}

void Stages::move_atoms(Worker& worker, std::byte* packed, const Tally& begin,
                        const Tally& end) const {
  const int64_t bytes = end.native_bytes - begin.native_bytes;
  // Memory that is one block is converted where it lies, unless only a hook may touch it.
  std::byte* const block = options_.copy_hook ? nullptr : single_block(job_);
  std::byte* const scratch = worker.buffers.native.get(scratch_bytes(bytes));
  std::byte* const native = block != nullptr ? block + begin.native_bytes : scratch;
  const auto transfer_by = [&](const Job& job) {
    if (block == nullptr) transfer(job, native, begin.native_bytes, end.native_bytes);
  };

  if (direction_ == Direction::pack) {
    transfer_by(job_);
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
  transfer_by(job_);
}

void Stages::recode(std::byte* to, const std::byte* from, const Tally& begin,
                    const Tally& end) const {
  if (cast_) {
    (*cast_)(to, from, begin, end);
    return;
  }
  const int64_t reached = apply(*encoding_, *typed_, to, from, begin, end);
  if (reached == end.native_bytes) return;
  const auto [basic, at] = typed_->locate(&Tally::native_bytes, reached);
  fail(ErrorCode::value, "the {} at byte {} of the stream (element {}) does not fit {}",
       name(basic), at.*scale_, at.elements,
       direction_ == Direction::pack ? "external32" : "this machine's");
}

void Stages::transfer(const Job& job, std::byte* native, int64_t begin, int64_t end) const {
  if (!options_.copy_hook) {
    job.route->move_piece(job, native, begin, end);
    return;
  }
  for_each_run(job, begin, end, [&](std::byte* memory, int64_t bytes) {
    const auto [to, from] = to_and_from(job.route->binding().direction, memory, native);
    options_.copy_hook(to, from, bytes);
    native += bytes;
    return true;
  });
}

int64_t Stages::longest_piece_bytes() const {
  const int64_t native = longest_native_piece_bytes();
  return cast_ ? element_at(&Tally::native_bytes, native).end.external_bytes : native;
}

Stages::Atom Stages::element_at(Scale scale, int64_t position) const {
  if (cast_) {
    const Tally& each = cast_->element();
    const Tally start = each * (position / each.*scale);
    return {start, start + each};
  }
  const auto [basic, start] = typed_->locate(scale, position);
  return {start, start + tally_of(basic)};
}

Stages::Atom Stages::atom_at(Scale scale, int64_t position) const {
  const Atom element = element_at(scale, position);
  if (!reducer_ || reducer_->group_elements() == 1) return element;
  const int64_t first = element.begin.elements - element.begin.elements % 2;
  return {element_at(&Tally::elements, first).begin, element_at(&Tally::elements, first + 1).end};
}

}  // namespace stridepack::detail

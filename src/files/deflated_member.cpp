// A deflated member. A read goes on from where an earlier one stopped, or else from the start. Once
// the bytes inflated in vain add up to the member's, it is inflated into a temporary file.
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <optional>

#include "base/pieces.hpp"
#include "base/scratch.hpp"
#include "files/file.hpp"
#include "files/polling.hpp"
#include "files/zip_member.hpp"
#include "transform/crc.hpp"

namespace stridepack::detail {
namespace {

/// So much is still in the second-level cache for its CRC.
constexpr std::int64_t inflated_piece_bytes = std::int64_t{512} << 10;
constexpr std::int64_t inflater_input_bytes = std::int64_t{128} << 10;
/// Each takes 210 KiB.
constexpr std::size_t max_idle_inflaters = 16;
/// A fresh start may pass over so much for free, such as a header.
constexpr std::int64_t free_skip_bytes = 4096;
/// A shorter member is as quickly inflated again.
constexpr std::int64_t min_spilled_bytes = std::int64_t{64} << 10;
/// A match of 258 bytes takes at least 2 bits.
constexpr std::int64_t max_deflate_ratio = 1032;

/// One pass through a member. After an error it is of no more use.
class Inflater {
 public:
  explicit Inflater(const MemberSource& member) : member_(&member) { isal_inflate_init(&state_); }

  [[nodiscard]] const MemberSource* member() const { return member_; }
  [[nodiscard]] std::int64_t position() const { return position_; }

  /// The next bytes, which the member is declared to have.
  void read(std::span<std::byte> buffer) {
    for (const auto [at, length] : Pieces(0, std::ssize(buffer), inflated_piece_bytes)) {
      const std::span piece = buffer.subspan(at, length);
      if (!fill(piece)) member_->damaged("it inflates to less than its declared size");
      crc_ = zip_crc(crc_, piece);
    }
    position_ += std::ssize(buffer);
    if (position_ < member_->size()) return;
    if (std::array<std::byte, 1> more{}; fill(more)) {
      member_->damaged("it inflates past its declared size");
    }
    member_->require_crc(crc_);
  }

  /// Gives `visit` the offset and the bytes of each piece on the way.
  template <class Visit>
  void advance_to(std::int64_t end, const Visit& visit) {
    Scratch buffer;
    for (const auto [at, length] : Pieces(position_, end, inflated_piece_bytes)) {
      const std::span piece(buffer.get(length), length);
      read(piece);
      visit(at, piece);
    }
  }

 private:
  /// False if the stream ends first.
  bool fill(std::span<std::byte> buffer) {
    state_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    state_.avail_out = static_cast<std::uint32_t>(buffer.size());
    while (state_.avail_out != 0 && state_.block_state != ISAL_BLOCK_FINISH) {
      Polling::if_due();
      if (state_.avail_in == 0) take_input();
      const std::pair before(state_.avail_in, state_.avail_out);
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) member_->damaged("it is no deflate stream");
      if (before == std::pair(state_.avail_in, state_.avail_out) &&
          state_.block_state != ISAL_BLOCK_FINISH) {
        member_->damaged("its deflate stream is cut short");
      }
    }
    return state_.avail_out == 0;
  }

  /// A little at first, since opening an archive needs only each header.
  void take_input() {
    const std::int64_t bytes = std::min(
        {1024 + 2 * taken_bytes_, inflater_input_bytes, member_->held_bytes() - taken_bytes_});
    if (bytes == 0) return;
    const std::span input(input_.get(bytes), bytes);
    member_->read_held(taken_bytes_, input);
    taken_bytes_ += bytes;
    state_.next_in = reinterpret_cast<std::uint8_t*>(input.data());
    state_.avail_in = static_cast<std::uint32_t>(bytes);
  }

  const MemberSource* member_;
  std::int64_t position_ = 0;
  std::int64_t taken_bytes_ = 0;
  std::uint32_t crc_ = 0;
  Scratch input_;
  inflate_state state_;
};

}  // namespace

/// No lock is held while bytes are inflated.
class Inflation {
 public:
  /// Holds one inflater or none. Moving that between lists allocates nothing.
  using Loan = std::list<Inflater>;

  /// The inflater of `member` that is nearest before `offset`, if any is idle.
  Loan borrow(const MemberSource& member, std::int64_t offset) {
    const std::scoped_lock lock(mutex_);
    const auto reach = [&](const Inflater& each) {
      return each.member() == &member && each.position() <= offset ? each.position() : -1;
    };
    Loan loan;
    const auto best = std::ranges::max_element(idle_, {}, reach);
    if (best != idle_.end() && reach(*best) >= 0) loan.splice(loan.end(), idle_, best);
    return loan;
  }

  void give_back(Loan& loan) {
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), loan);
    if (idle_.size() > max_idle_inflaters) idle_.pop_back();
  }

  void forget(const MemberSource& member) {
    const std::scoped_lock lock(mutex_);
    idle_.remove_if([&](const Inflater& each) { return each.member() == &member; });
  }

  /// The member's place in the temporary file, which gets one if `place` is negative.
  std::int64_t make_room(const MemberSource& member, std::int64_t& place) {
    const std::scoped_lock lock(mutex_);
    if (!file_) file_ = File::temporary("inflated members of " + member.name());
    if (place < 0) place = std::exchange(end_byte_, end_byte_ + member.size());
    return place;
  }
  /// After `make_room`.
  [[nodiscard]] const File& file() const { return *file_; }

 private:
  std::mutex mutex_;
  Loan idle_;  ///< The last used first.
  std::optional<File> file_;
  std::int64_t end_byte_ = 0;
};

namespace {

class DeflatedMember final : public MemberSource {
 public:
  DeflatedMember(std::shared_ptr<const ByteSource> archive, const ZipMember& member,
                 std::shared_ptr<Inflation> shared)
      : MemberSource(std::move(archive), member), shared_(std::move(shared)) {}
  ~DeflatedMember() override { shared_->forget(*this); }

  [[nodiscard]] bool sequential() const override { return !spilled_; }

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override {
    if (buffer.empty()) return;
    if (spilled_) return shared_->file().read_at(place_ + offset, buffer);
    Inflation::Loan loan = shared_->borrow(*this, offset);
    const bool starts = loan.empty();
    Inflater& inflater = starts ? loan.emplace_back(*this) : loan.front();
    const std::int64_t skipped = offset - inflater.position();
    if (starts && wasted_bytes_ >= size() && size() >= min_spilled_bytes) {
      spill(inflater);
      return read_at(offset, buffer);
    }
    if (!starts || skipped > free_skip_bytes) wasted_bytes_ += skipped;
    inflater.advance_to(offset, [](auto... /*piece*/) {});
    inflater.read(buffer);
    if (inflater.position() < size()) shared_->give_back(loan);
  }

 private:
  /// Threads that do so at once write the same bytes to the same place.
  void spill(Inflater& inflater) const {
    const std::int64_t place = shared_->make_room(*this, place_);
    inflater.advance_to(size(), [&](std::int64_t at, std::span<const std::byte> piece) {
      shared_->file().write_at(place + at, piece);
    });
    spilled_ = true;
  }

  std::shared_ptr<Inflation> shared_;
  mutable std::atomic<std::int64_t> wasted_bytes_ = 0;
  mutable std::int64_t place_ = -1;  ///< Set once, under the lock and before `spilled_`.
  mutable std::atomic<bool> spilled_ = false;
};

}  // namespace

std::shared_ptr<Inflation> make_inflation() { return std::make_shared<Inflation>(); }

std::shared_ptr<const ByteSource> deflated_member(std::shared_ptr<const ByteSource> archive,
                                                  const ZipMember& member,
                                                  std::shared_ptr<Inflation> shared) {
  if (member.size_bytes / max_deflate_ratio > member.held_bytes) {
    fail(ErrorCode::format, "it is declared to have {} bytes, which {} cannot inflate to",
         member.size_bytes, member.held_bytes);
  }
  return std::make_shared<DeflatedMember>(std::move(archive), member, std::move(shared));
}

}  // namespace stridepack::detail

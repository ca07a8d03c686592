// A member that is not compressed. Any range is read in place, by any thread.
#include <algorithm>
#include <atomic>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/pieces.hpp"
#include "base/scratch.hpp"
#include "files/polling.hpp"
#include "files/zip_member.hpp"
#include "transform/crc.hpp"

namespace stridepack::detail {
namespace {

/// A read notes the CRC of each block that it covers. The check reads the other blocks again.
constexpr std::int64_t crc_block_bytes = std::int64_t{64} << 10;
/// So much is still in the second-level cache for its CRC.
constexpr std::int64_t checked_read_bytes = 4 * crc_block_bytes;

class StoredMember final : public MemberSource {
 public:
  StoredMember(std::shared_ptr<const ByteSource> archive, const ZipMember& member)
      : MemberSource(std::move(archive), member), blocks_(divide_up(size(), crc_block_bytes)) {}

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override {
    if (checked_) return read_held(offset, buffer);
    for (std::span rest = buffer; !rest.empty();) {
      const auto piece =
          rest.first(std::min(std::ssize(rest), checked_read_bytes - offset % checked_read_bytes));
      read_and_note(offset, piece);
      offset += std::ssize(piece);
      rest = rest.subspan(piece.size());
    }
    served_bytes_ += std::ssize(buffer);
    if (served_bytes_ >= size()) check();
  }

 private:
  static constexpr std::uint64_t noted = std::uint64_t{1} << 32;

  void read_and_note(std::int64_t offset, std::span<std::byte> buffer) const {
    read_held(offset, buffer);
    const Pieces blocks(0, size(), crc_block_bytes);
    for (std::int64_t i = divide_up(offset, crc_block_bytes);
         i < blocks.size() && blocks[i].end() <= offset + std::ssize(buffer); ++i) {
      const auto [at, length] = blocks[i];
      blocks_[i] = noted | zip_crc(0, buffer.subspan(at - offset, length));
    }
  }

  void check() const {
    Scratch buffer;
    std::uint32_t crc = 0;
    for (const auto [at, length] : Pieces(0, size(), crc_block_bytes)) {
      const std::atomic<std::uint64_t>& block = blocks_[at / crc_block_bytes];
      if (block == 0) {
        Polling::if_due();
        read_and_note(at, std::span(buffer.get(length), length));
      }
      crc = join_zip_crcs(crc, static_cast<std::uint32_t>(block), length);
    }
    require_crc(crc);
    checked_ = true;
  }

  mutable std::vector<std::atomic<std::uint64_t>> blocks_;
  mutable std::atomic<std::int64_t> served_bytes_ = 0;
  mutable std::atomic<bool> checked_ = false;
};

}  // namespace

std::shared_ptr<const ByteSource> stored_member(std::shared_ptr<const ByteSource> archive,
                                                const ZipMember& member) {
  if (member.size_bytes != member.held_bytes) {
    fail(ErrorCode::format, "it is declared to have {} bytes, but has {}", member.size_bytes,
         member.held_bytes);
  }
  return std::make_shared<StoredMember>(std::move(archive), member);
}

}  // namespace stridepack::detail

// The members of a zip archive as sources of bytes. Reads that add up to all of a member check its
// CRC, and the last of them throws `format` if that is wrong.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_source.hpp"
#include "files/zip_directory.hpp"

namespace stridepack::detail {

class MemberSource : public ByteSource {
 public:
  MemberSource(std::shared_ptr<const ByteSource> archive, const ZipMember& member)
      : ByteSource(archive->name(), member.size_bytes),
        archive_(std::move(archive)),
        offset_bytes_(member.offset_bytes),
        held_bytes_(member.held_bytes),
        crc_(member.crc) {}

  void require_unchanged() const final { archive_->require_unchanged(); }

  [[nodiscard]] std::int64_t held_bytes() const { return held_bytes_; }
  /// From what the archive holds for the member.
  void read_held(std::int64_t offset, std::span<std::byte> buffer) const {
    archive_->read_at(offset_bytes_ + offset, buffer);
  }
  void require_crc(std::uint32_t crc) const {
    if (crc != crc_) damaged("its CRC is wrong");
  }
  [[noreturn]] void damaged(std::string_view sign) const {
    require_unchanged();
    fail(ErrorCode::format, "its member of {} is damaged: {}", name(), sign);
  }

 private:
  std::shared_ptr<const ByteSource> archive_;
  std::int64_t offset_bytes_;
  std::int64_t held_bytes_;
  std::uint32_t crc_;
};

std::shared_ptr<const ByteSource> stored_member(std::shared_ptr<const ByteSource> archive,
                                                const ZipMember& member);

/// What the deflated members of one archive share, so that their memory does not add up.
class Inflation;
std::shared_ptr<Inflation> make_inflation();

/// Reads take time in proportion to their bytes and the member's, in any order. Where they keep
/// going back, that takes a temporary file.
std::shared_ptr<const ByteSource> deflated_member(std::shared_ptr<const ByteSource> archive,
                                                  const ZipMember& member,
                                                  std::shared_ptr<Inflation> shared);

}  // namespace stridepack::detail

#include "files/zip_directory.hpp"

#include <utf8.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "files/messages.hpp"
#include "files/polling.hpp"
#include "files/zip_library.hpp"

namespace stridepack::detail {
namespace {

/// libzip reads a few bytes at a time.
constexpr std::int64_t zip_window_bytes = 1024;

/// The archive as libzip reads it.
class ZipInput {
 public:
  explicit ZipInput(const ByteSource& archive) : archive_(archive) {}

  [[nodiscard]] std::int64_t position() const { return position_; }

  std::int64_t operator()(zip_source_cmd_t command, std::span<std::byte> data) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        zip_argument<zip_stat_t>(data).size = archive_.size();
        zip_argument<zip_stat_t>(data).valid |= ZIP_STAT_SIZE;
        return 0;
      case ZIP_SOURCE_SEEK: {
        const std::int64_t target = zip_seek_target(data, position_, archive_.size());
        if (target < 0) return -1;
        position_ = target;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return position_;
      case ZIP_SOURCE_READ:
        return read(data);
      default:
        return 0;
    }
  }

 private:
  std::int64_t read(std::span<std::byte> buffer) {
    const std::int64_t bytes = std::min(std::ssize(buffer), archive_.size() - position_);
    if (position_ < window_start_ || position_ + bytes > window_start_ + std::ssize(window_)) {
      Polling::if_due();
      window_ = archive_.text_at(position_, std::max(bytes, zip_window_bytes));
      window_start_ = position_;
    }
    std::memcpy(buffer.data(), &window_[position_ - window_start_], bytes);
    position_ += bytes;
    return bytes;
  }

  const ByteSource& archive_;
  std::int64_t position_ = 0;
  std::int64_t window_start_ = 0;
  std::string window_;
};

ZipMethod method_of(const zip_stat_t& status) {
  if (status.encryption_method != ZIP_EM_NONE) return ZipMethod::encrypted;
  if (status.comp_method == ZIP_CM_STORE) return ZipMethod::stored;
  return status.comp_method == ZIP_CM_DEFLATE ? ZipMethod::deflated : ZipMethod::other;
}

/// libzip has no call for it, but its first read of the member's raw bytes shows it.
std::int64_t data_offset(const ZipHandle& zip, const ZipInput& input, std::int64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(zip.get(), index, ZIP_FL_COMPRESSED | ZIP_FL_ENCRYPTED), zip_fclose);
  zip.check(file != nullptr);
  char first = 0;
  const std::int64_t got = zip_fread(file.get(), &first, 1);
  zip.check(got >= 0, zip_file_get_error(file.get()));
  return input.position() - got;
}

/// Members that share bytes would let a small archive hold any amount.
void require_members_apart(const std::vector<ZipMember>& members) {
  std::vector<std::pair<std::int64_t, const ZipMember*>> starts;
  for (const ZipMember& member : members) {
    if (member.held_bytes != 0) starts.emplace_back(member.offset_bytes, &member);
  }
  std::ranges::sort(starts);
  for (std::size_t i = 1; i < starts.size(); ++i) {
    const ZipMember& before = *starts[i - 1].second;
    if (before.offset_bytes + before.held_bytes <= starts[i].first) continue;
    fail(ErrorCode::format, "its member {} overlaps {}", excerpt(before.name),
         excerpt(starts[i].second->name));
  }
}

}  // namespace

ZipDirectory list_zip(const ByteSource& archive) {
  ZipInput input(archive);
  const ZipHandle zip(std::ref(input), ZIP_RDONLY);
  std::vector<ZipMember> members;
  for (std::int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t status;
    zip.check(zip_stat_index(zip.get(), index, ZIP_FL_ENC_RAW, &status) == 0);
    // As in NumPy, a name is CP437 unless it is marked as UTF-8. libzip would also take that to
    // turn control characters into pictures.
    if (std::ranges::any_of(std::string_view(status.name),
                            [](unsigned char c) { return c > 127; })) {
      zip.check(zip_stat_index(zip.get(), index, ZIP_FL_ENC_STRICT, &status) == 0);
    }
    ZipMember member{status.name, method_of(status), status.crc,
                     static_cast<std::int64_t>(std::min<zip_uint64_t>(status.size, INT64_MAX))};
    if (!utf8::is_valid(member.name.begin(), member.name.end())) {
      fail(ErrorCode::format, "the name {} is not UTF-8", excerpt(member.name));
    }
    if (member.name.ends_with('/')) continue;
    if (status.comp_size != 0) member.offset_bytes = data_offset(zip, input, index);
    if (std::cmp_greater(status.comp_size, archive.size() - member.offset_bytes)) {
      fail(ErrorCode::format, "its member {} reaches past its end", excerpt(member.name));
    }
    member.held_bytes = static_cast<std::int64_t>(status.comp_size);
    members.push_back(std::move(member));
  }
  require_members_apart(members);
  int comment_bytes = 0;
  const char* const comment = zip_get_archive_comment(zip.get(), &comment_bytes, ZIP_FL_ENC_RAW);
  zip.check(comment != nullptr);
  return {std::move(members), std::string(comment, comment_bytes)};
}

}  // namespace stridepack::detail

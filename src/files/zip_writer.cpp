#include "files/zip_writer.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "files/byte_order.hpp"
#include "files/deflater.hpp"
#include "files/zip_directory.hpp"
#include "files/zip_library.hpp"
#include "transform/crc.hpp"

namespace stridepack::detail {
namespace {

/// libzip writes 8 KiB at a time.
constexpr std::int64_t zip_output_bytes = std::int64_t{512} << 10;
/// 1 January 1980, which NumPy also gives every member.
constexpr std::uint16_t first_dos_date = 1 << 5 | 1;

/// The archive as libzip writes it.
class ZipOutput {
 public:
  using Append = std::function<void(std::int64_t, std::span<std::byte>)>;

  /// `append` gets each byte once and in order, and `amend` those that are written again later.
  ZipOutput(Append append, PlaceBytes amend)
      : append_(std::move(append)), amend_(std::move(amend)) {}

  std::int64_t operator()(zip_source_cmd_t command, std::span<std::byte> data) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_SEEK_WRITE:
        position_ = zip_seek_target(data, position_, flushed_bytes_ + std::ssize(buffer_));
        return std::min<std::int64_t>(position_, 0);
      case ZIP_SOURCE_TELL_WRITE:
        return position_;
      case ZIP_SOURCE_WRITE:
        write(data);
        return std::ssize(data);
      default:
        return 0;
    }
  }

  void write(std::span<const std::byte> bytes) {
    const auto take = [&](std::int64_t most) {
      const std::span taken = bytes.first(std::min(most, std::ssize(bytes)));
      bytes = bytes.subspan(taken.size());
      position_ += std::ssize(taken);
      return taken;
    };
    if (const std::int64_t at = position_; at < flushed_bytes_) {
      amend_(at, take(flushed_bytes_ - at));
    }
    if (bytes.empty()) return;
    const std::int64_t at = position_ - flushed_bytes_;
    std::ranges::copy(take(std::ssize(buffer_) - at), buffer_.begin() + at);
    while (!bytes.empty()) {
      if (std::ssize(buffer_) == zip_output_bytes) flush();
      const std::span more = take(zip_output_bytes - std::ssize(buffer_));
      buffer_.insert(buffer_.end(), more.begin(), more.end());
    }
  }

  void flush() {
    append_(flushed_bytes_, buffer_);
    flushed_bytes_ += std::ssize(buffer_);
    buffer_.clear();
  }

 private:
  Append append_;
  PlaceBytes amend_;
  std::vector<std::byte> buffer_;
  std::int64_t flushed_bytes_ = 0;
  std::int64_t position_ = 0;
};

/// A member as libzip reads it. ISA-L deflates many times as fast as libzip's zlib, so the bytes
/// come deflated, with their CRC.
class MemberInput {
 public:
  MemberInput(const ZipEntry& entry, Deflater* deflater, int threads)
      : entry_(entry), deflater_(deflater), threads_(threads), left_bytes_(entry.size_bytes) {}

  std::int64_t operator()(zip_source_cmd_t command, std::span<std::byte> data) {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_READ) return read(data);
    if (command == ZIP_SOURCE_STAT) describe(zip_argument<zip_stat_t>(data));
    if (command == ZIP_SOURCE_OPEN) feed_ = entry_.open();
    if (command == ZIP_SOURCE_CLOSE) feed_ = nullptr;
    return 0;
  }

 private:
  void describe(zip_stat_t& status) const {
    status.size = entry_.size_bytes;
    status.comp_method = deflater_ != nullptr ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    status.valid |= ZIP_STAT_SIZE | ZIP_STAT_COMP_METHOD;
    if (deflater_ == nullptr || left_bytes_ != 0) return;
    status.crc = crc_;
    status.valid |= ZIP_STAT_CRC;
  }

  std::int64_t read(std::span<std::byte> buffer) {
    if (ready_.empty()) {
      if (left_bytes_ == 0) return 0;
      ready_ = feed_();
      left_bytes_ -= std::ssize(ready_);
      if (deflater_ != nullptr) {
        crc_ = zip_crc(crc_, ready_);
        ready_ = (*deflater_)(ready_, left_bytes_ == 0, threads_);
      }
    }
    const std::size_t bytes = std::min(buffer.size(), ready_.size());
    std::memcpy(buffer.data(), ready_.data(), bytes);
    ready_ = ready_.subspan(bytes);
    return static_cast<std::int64_t>(bytes);
  }

  const ZipEntry& entry_;
  Deflater* deflater_;  ///< Null if it is stored.
  int threads_;
  ZipFeed feed_;
  std::span<const std::byte> ready_;
  std::int64_t left_bytes_;
  std::uint32_t crc_ = 0;
};

/// Leaves the last bytes in `output`.
void write_records(const ZipContents& contents, ZipOutput& output) {
  const std::string& comment = contents.comment;
  // libzip would write nothing.
  if (contents.entries.empty()) {
    const std::string all =
        std::string(empty_zip_start) + to_little_endian(comment.size(), 2) + comment;
    return output.write(std::as_bytes(std::span(all)));
  }
  const bool stored = contents.compression == Compression::none;
  Deflater deflater;
  ZipHandle zip(std::ref(output), ZIP_CREATE | ZIP_TRUNCATE);
  for (const ZipEntry& entry : contents.entries) {
    const std::int64_t index = zip.add(
        entry.name.c_str(), MemberInput(entry, stored ? nullptr : &deflater, contents.threads));
    zip.check(zip_file_set_dostime(zip.get(), index, 0, first_dos_date, 0) == 0);
    if (stored) zip.check(zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  const auto comment_bytes = static_cast<std::uint16_t>(comment.size());
  zip.check(zip_set_archive_comment(zip.get(), comment.data(), comment_bytes) == 0);
  zip.close();
}

}  // namespace

void write_zip(const ZipContents& contents, const PlaceBytes& place) {
  ZipOutput output(place, place);
  write_records(contents, output);
  output.flush();
}

void stream_zip(const ZipContents& contents, const Sink& sink) {
  // They come in the order of their offsets, and are of at most one header for each buffer.
  using Amendments = std::vector<std::pair<std::int64_t, std::byte>>;
  const auto note_in = [](Amendments& list) {
    return [&list](std::int64_t offset, std::span<const std::byte> bytes) {
      for (const std::byte byte : bytes) list.emplace_back(offset++, byte);
    };
  };
  Amendments foreseen;
  ZipOutput rehearsal([](auto... /*unused*/) {}, note_in(foreseen));
  write_records(contents, rehearsal);

  auto next = foreseen.begin();
  const auto send = [&](std::int64_t offset, std::span<std::byte> bytes) {
    for (; next != foreseen.end() && next->first < offset + std::ssize(bytes); ++next) {
      bytes[next->first - offset] = next->second;
    }
    sink(bytes);
  };
  Amendments seen;
  ZipOutput output(send, note_in(seen));
  write_records(contents, output);
  if (seen != foreseen) fail(ErrorCode::mismatch, "an array changed while it was being saved");
  output.flush();
}

}  // namespace stridepack::detail

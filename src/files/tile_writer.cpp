#include "files/tile_writer.hpp"

#include <fcntl.h>

#include "base/pieces.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

/// The disk starts on each piece within these sizes while the next is made, so that the final sync
/// has little to wait for. That takes a third off a transposed save on ext4.
constexpr std::int64_t min_writeback_bytes = std::int64_t{1} << 20;
constexpr std::int64_t max_writeback_bytes = std::int64_t{4} << 20;
/// A call of pwrite on ext4 costs about as much as copying a piece of this size.
constexpr std::size_t max_gathered_piece_bytes = std::size_t{32} << 10;
constexpr std::size_t max_gathered_bytes = std::size_t{128} << 10;

/// Zeroes what is no part of any value, since it may hold anything.
void clear_spare_bits(const ViewWrite& job, std::int64_t offset, std::span<std::byte> run) {
  if (job.to.format().padded) {
    const auto value_mask = static_cast<std::byte>((1 << bits(job.to.dtype())) - 1);
    for (std::byte& element : run) element &= value_mask;
  }
  clear_gaps(job.record, offset - job.records_byte, run);
}

}  // namespace

/// The right to write some bytes of a file. One that `patches` them also writes back what lies
/// between its own, so no other process may write there meanwhile. On NFS, the lock also keeps a
/// machine from writing a stale page over another's bytes.
class TileWriter::Turn {
 public:
  Turn(TileWriter& writer, std::int64_t begin, std::int64_t end, bool patches)
      : writer_(writer), thread_(writer.writing_) {
    if (!writer.settings_.shared) return;
    const auto wait = [&] { return lock(patches ? F_WRLCK : F_RDLCK, begin, end - begin); };
    if (despite_signals(wait) != 0) writer.file_->fail_to("lock");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (writer_.settings_.shared) lock(F_UNLCK, 0, 0);
  }

 private:
  int lock(short type, std::int64_t offset, std::int64_t bytes) {
    struct flock range{
        .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes, .l_pid = 0};
    return fcntl(writer_.file_->descriptor(), F_OFD_SETLKW, &range);
  }

  TileWriter& writer_;
  std::lock_guard<std::mutex> thread_;
};

void TileWriter::write(std::int64_t offset, std::span<const std::byte> bytes) {
  const Turn turn(*this, offset, offset + std::ssize(bytes), false);
  put(offset, bytes);
  write_back();
}

void TileWriter::write(const ViewWrite& job) {
  const FileCopy transfer(job.to, job.from);
  if (const std::span bytes = transfer.verbatim_bytes(); !bytes.empty() && !job.record.has_gaps) {
    for (const auto [at, length] : Pieces(0, std::ssize(bytes), max_writeback_bytes)) {
      write(job.to.low_byte() + at, bytes.subspan(at, length));
      job.done_bits += 8 * length;
    }
    return;
  }
  const FileAccess access = in_order() ? FileAccess::append : FileAccess::write;
  transfer.for_each_tile(access, job.options, [&](const FileTile& tile) {
    in_order() ? append_tile(job, tile) : place_tile(job, tile);
    job.done_bits += tile.runs.element_bits();
  });
}

void TileWriter::append_tile(const ViewWrite& job, const FileTile& tile) {
  tile.buffer[0] = held_;
  tile.copy();
  tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
    if (tile.runs.ends_inside_byte()) {
      held_ = run.back();
      run = run.first(run.size() - 1);
    }
    clear_spare_bits(job, offset, run);
    put(offset, run);
  });
}

void TileWriter::place_tile(const ViewWrite& job, const FileTile& tile) {
  const bool patches = tile.runs.holds_others();
  if (!patches) tile.copy();
  const Turn turn(*this, tile.runs.begin_byte(), tile.runs.end_byte(), patches);
  if (patches) {
    if (!has_size_) file_->resize(settings_.size_bytes);
    has_size_ = true;
    flush();
    tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
      file_->read_at(offset, run);
    });
    tile.copy();
    tile.runs.merge_shared_bytes(tile.buffer);
  }
  tile.runs.for_each(tile.buffer, [&](std::int64_t offset, std::span<std::byte> run) {
    clear_spare_bits(job, offset, run);
    put(offset, run);
  });
  // Gaps are still to be written, and the disk would have to take them twice.
  if (!patches) write_back();
}

void TileWriter::put(std::int64_t offset, std::span<const std::byte> bytes) {
  if (in_order()) {
    Polling::if_due();
    if (!bytes.empty()) sink_(bytes);
    return;
  }
  const bool gathers =
      !settings_.shared && offset == fresh_end_ && bytes.size() < max_gathered_piece_bytes;
  if (!gathers || gathered_.size() >= max_gathered_bytes) flush();
  if (gathers) {
    gathered_.insert(gathered_.end(), bytes.begin(), bytes.end());
  } else {
    file_->write_at(offset, bytes);
  }
  if (offset != fresh_end_) fresh_begin_ = offset;
  fresh_end_ = offset + std::ssize(bytes);
}

void TileWriter::flush() {
  if (gathered_.empty()) return;
  file_->write_at(fresh_end_ - std::ssize(gathered_), gathered_);
  gathered_.clear();
}

void TileWriter::write_back() {
  const std::int64_t bytes = fresh_end_ - std::ssize(gathered_) - fresh_begin_;
  if (!settings_.writes_back || bytes < min_writeback_bytes) return;
  sync_file_range(file_->descriptor(), fresh_begin_, bytes, SYNC_FILE_RANGE_WRITE);
  fresh_begin_ += bytes;
}

}  // namespace stridepack::detail

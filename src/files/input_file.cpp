#include "files/input_file.hpp"

#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "base/fail.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

constexpr std::size_t compared_start_bytes = 1024;

/// Whether a write after a look at the file's status always gets a new time. Linux has these
/// "multigrain timestamps" from 6.13.
bool has_fine_times(const File& file) {
  utsname system{};
  struct statfs disk{};
  if (uname(&system) != 0 || strverscmp(system.release, "6.13") < 0 ||
      fstatfs(file.descriptor(), &disk) != 0) {
    return false;
  }
  return disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC ||
         disk.f_type == BTRFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC;
}

/// Elsewhere, writes within one tick of the kernel's clock get the same time. So this waits, for at
/// most 10 ms, until the tick of the last write is over.
void outwait_last_write(const File& file) {
  const timespec written = file.status().st_mtim;
  for (int waits = 0; waits < 10; ++waits) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (now.tv_sec != written.tv_sec || now.tv_nsec != written.tv_nsec || has_fine_times(file))
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

FileState::FileState(const File& file) : start_(compared_start_bytes, '\0') {
  const ssize_t got =
      despite_signals([&] { return pread(file.descriptor(), start_.data(), start_.size(), 0); });
  if (got < 0) file.fail_to("read");
  start_.resize(got);
  const struct stat now = file.status();
  inode_ = now.st_ino;
  size_bytes_ = now.st_size;
  written_seconds_ = now.st_mtim.tv_sec;
  written_nanoseconds_ = now.st_mtim.tv_nsec;
}

InputFile::InputFile(File file) : File(std::move(file)) {
  if (!random_access()) return;
  outwait_last_write(*this);
  opened_ = FileState(*this);
}

void InputFile::require_unchanged() const {
  if (FileState(*this) == opened_) return;
  fail(ErrorCode::format, "{} was rewritten or truncated after it was opened", name());
}

}  // namespace stridepack::detail

#include "files/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/abridged.hpp"
#include "base/fail.hpp"
#include "files/messages.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

/// A hard disk writes this in about a tenth of a second.
constexpr std::int64_t synced_bytes = std::int64_t{16} << 20;

}  // namespace

FileName FileName::of(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument,
         "the path {} has a zero byte; it must name a file, not hold its contents", excerpt(path));
  }
  return {fmt::format("'{}'", abridged(path)), path};
}

void FileName::fail_to(std::string_view verb) const {
  const int cause = errno;
  throw IoError(fmt::format("cannot {} {}: {}", verb, text, std::generic_category().message(cause)),
                cause, path);
}

File::Descriptor::~Descriptor() {
  if (number >= 0) ::close(number);
}

File File::open(const std::string& path, int flags) {
  FileName name = FileName::of(path);
  const int descriptor =
      despite_signals([&] { return ::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC); });
  File file(descriptor, flags, std::move(name));
  if (S_ISDIR(file.status().st_mode)) {
    errno = EISDIR;
    file.fail_to("open");
  }
  return file;
}

File File::temporary(std::string_view contents) {
  const char* const folder = std::getenv("TMPDIR");
  std::string path = fmt::format("{}/stridepack-XXXXXX", folder && *folder ? folder : "/tmp");
  FileName name{fmt::format("{} at '{}'", contents, path), path};
  File file(mkostemp(path.data(), O_CLOEXEC), O_RDWR, std::move(name));
  unlink(path.c_str());
  return file;
}

File::File(int descriptor, int flags, FileName name) : name_(std::move(name)), owned_(descriptor) {
  if (descriptor < 0) fail_to("open");
  const int access = fcntl(descriptor, F_GETFL) & O_ACCMODE;
  if (access == O_RDWR || access == (flags & O_ACCMODE)) return;
  errno = EBADF;
  fail_to("open");
}

struct stat File::status() const {
  struct stat status{};
  if (despite_signals([&] { return fstat(descriptor(), &status); }) != 0) fail_to("examine");
  return status;
}

bool File::stores_bytes() const {
  const mode_t mode = status().st_mode;
  return S_ISREG(mode) || S_ISBLK(mode);
}

bool File::random_access() const { return stores_bytes() && lseek(descriptor(), 0, SEEK_CUR) == 0; }

std::int64_t File::size() const {
  // A disk's status gives no size.
  const off_t position = lseek(descriptor(), 0, SEEK_CUR);
  const off_t end = lseek(descriptor(), 0, SEEK_END);
  if (end < 0 || lseek(descriptor(), position, SEEK_SET) < 0) fail_to("find the size of");
  return end;
}

template <class Call>
std::size_t File::when_ready(short event, std::string_view verb, const Call& call) {
  for (;;) {
    Polling::now();
    const ssize_t moved = call();
    if (moved >= 0) return moved;
    // Another program may have made an inherited descriptor nonblocking.
    if (pollfd wanted{descriptor(), event, 0}; errno == EAGAIN && poll(&wanted, 1, -1) >= 0)
      continue;
    if (errno != EINTR) fail_to(verb);
  }
}

std::size_t File::read(std::span<std::byte> buffer) {
  std::span rest = buffer;
  while (!rest.empty()) {
    const std::size_t got =
        when_ready(POLLIN, "read", [&] { return ::read(descriptor(), rest.data(), rest.size()); });
    if (got == 0) break;
    rest = rest.subspan(got);
  }
  return buffer.size() - rest.size();
}

void File::rewind() {
  if (lseek(descriptor(), 0, SEEK_SET) != 0) fail_to("read");
}

void File::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    bytes = bytes.subspan(when_ready(
        POLLOUT, "write", [&] { return ::write(descriptor(), bytes.data(), bytes.size()); }));
  }
}

void File::read_at(std::int64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    Polling::if_due();
    const ssize_t got =
        despite_signals([&] { return pread(descriptor(), buffer.data(), buffer.size(), offset); });
    if (got < 0) fail_to("read");
    if (got == 0) {
      fail(ErrorCode::format, "{} was truncated after it was opened: it has no byte {}", name(),
           offset);
    }
    offset += got;
    buffer = buffer.subspan(got);
  }
}

void File::write_at(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    Polling::if_due();
    const ssize_t written =
        despite_signals([&] { return pwrite(descriptor(), bytes.data(), bytes.size(), offset); });
    if (written < 0) fail_to("write");
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void File::resize(std::int64_t size_bytes) const {
  if (despite_signals([&] { return ftruncate(descriptor(), size_bytes); }) != 0) fail_to("write");
}

void File::sync() const {
  // Nothing stops an fsync, so all but the end is waited for piece by piece.
  const auto flush = [&](std::int64_t offset, unsigned flags) {
    Polling::if_due();
    const auto call = [&] { return sync_file_range(descriptor(), offset, synced_bytes, flags); };
    // The system reports a failed write only once.
    if (despite_signals(call) != 0 && errno != ENOSYS && errno != EPERM && errno != EINVAL) {
      fail_to("write");
    }
  };
  const std::int64_t size_bytes = status().st_size;
  for (std::int64_t next = synced_bytes; next < size_bytes; next += synced_bytes) {
    flush(next, SYNC_FILE_RANGE_WRITE);
    flush(next - synced_bytes, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  }
  if (despite_signals([&] { return fsync(descriptor()); }) != 0) fail_to("write");
}

void File::close() {
  // Linux has closed it even if a signal came.
  if (::close(std::exchange(owned_.number, -1)) != 0 && errno != EINTR) fail_to("write");
}

}  // namespace stridepack::detail

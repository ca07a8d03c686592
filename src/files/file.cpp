#include "files/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "datatype/fail.hpp"

namespace stridepack::detail {

FileName FileName::of(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, "the path {:?} has a zero byte", path);
  }
  return {fmt::format("'{}'", path), path};
}

void FileName::fail_to(std::string_view verb) const {
  const int cause = errno;
  throw IoError(fmt::format("cannot {} {}: {}", verb, text, std::generic_category().message(cause)),
                cause, path);
}

File File::open(const std::string& path, int flags) {
  FileName name = FileName::of(path);
  const char* const mode = (flags & O_ACCMODE) == O_RDONLY ? "rb" : "wb";
  File file(::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC), mode, std::move(name));
  if (S_ISDIR(file.status().st_mode)) {
    errno = EISDIR;
    file.fail_to("open");
  }
  return file;
}

File::File(int descriptor, const char* mode, FileName name)
    : name_(std::move(name)), stream_(descriptor < 0 ? nullptr : fdopen(descriptor, mode)) {
  if (stream_) return;
  const int cause = errno;
  if (descriptor >= 0) ::close(descriptor);
  errno = cause;
  fail_to("open");
}

struct stat File::status() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail_to("examine");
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

std::size_t File::read(std::span<std::byte> buffer) {
  const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), stream_.get());
  if (std::ferror(stream_.get()) != 0) fail_to("read");
  return got;
}

void File::rewind() {
  if (std::fseek(stream_.get(), 0, SEEK_SET) != 0) fail_to("read");
}

void File::write(std::span<const std::byte> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size()) {
    fail_to("write");
  }
}

void File::read_at(std::int64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t got = pread(descriptor(), buffer.data(), buffer.size(), offset);
    if (got < 0 && errno == EINTR) continue;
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
    const ssize_t written = pwrite(descriptor(), bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to("write");
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void File::sync() {
  if (std::fflush(stream_.get()) != 0 || fsync(descriptor()) != 0) fail_to("write");
}

void File::close() {
  if (std::fclose(stream_.release()) != 0) fail_to("write");
}

}  // namespace stridepack::detail

#include "files/directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

/// Only through these links can any user give a name to a file that has none.
constexpr const char* descriptor_links = "/proc/self/fd";

std::string descriptor_link(int descriptor) {
  return fmt::format("{}/{}", descriptor_links, descriptor);
}

bool has_descriptor_links() {
  static const bool found = access(descriptor_links, X_OK) == 0;
  return found;
}

int open_at(int directory, const char* path, int flags, mode_t mode = 0) {
  return despite_signals([&] { return openat(directory, path, flags | O_CLOEXEC, mode); });
}

}  // namespace

Directory::Directory(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open_at(AT_FDCWD, path_.empty() ? "." : path_.c_str(), O_PATH | O_DIRECTORY)) {}

Directory::~Directory() {
  if (is_open()) close(descriptor_);
}

std::filesystem::path Directory::current_path() const {
  return has_descriptor_links() ? std::filesystem::path(descriptor_link(descriptor_)) : path_ / ".";
}

int Directory::open(const std::string& name, int flags, mode_t mode) const {
  return open_at(descriptor_, name.c_str(), flags, mode);
}

File Directory::open_file(const std::string& name, FileName shown) const {
  return {open(name, O_RDWR | O_NOFOLLOW), O_RDWR, std::move(shown)};
}

int Directory::open_nameless(mode_t mode) const {
  return has_descriptor_links() ? open_at(descriptor_, ".", O_RDWR | O_TMPFILE, mode) : -1;
}

int Directory::link(const File& nameless, const std::string& name) const {
  // Linux allows this short way to any user from 6.10.
  if (linkat(nameless.descriptor(), "", descriptor_, name.c_str(), AT_EMPTY_PATH) == 0) return 0;
  if (errno != ENOENT && errno != EPERM && errno != EINTR) return -1;
  const std::string from = descriptor_link(nameless.descriptor());
  return despite_signals(
      [&] { return linkat(AT_FDCWD, from.c_str(), descriptor_, name.c_str(), AT_SYMLINK_FOLLOW); });
}

int Directory::link(const std::string& from, const std::string& to) const {
  return despite_signals(
      [&] { return linkat(descriptor_, from.c_str(), descriptor_, to.c_str(), 0); });
}

int Directory::rename(const std::string& from, const std::string& to) const {
  return despite_signals(
      [&] { return renameat(descriptor_, from.c_str(), descriptor_, to.c_str()); });
}

int Directory::remove(const std::string& name) const noexcept {
  for (;;) {
    const int result = unlinkat(descriptor_, name.c_str(), 0);
    if (result == 0 || errno != EINTR) return result;
  }
}

bool Directory::has(const std::string& name) const {
  struct stat status{};
  const auto look = [&] {
    return fstatat(descriptor_, name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  };
  return despite_signals(look) == 0 || errno != ENOENT;
}

int Directory::sync() const {
  // The user may not be allowed to read it, and some file systems have no such operation.
  const int readable = open_at(descriptor_, ".", O_RDONLY);
  if (readable < 0) return errno == EACCES || errno == EPERM ? 0 : -1;
  const int cause = despite_signals([&] { return fsync(readable); }) == 0 ? 0 : errno;
  close(readable);
  errno = cause;
  return cause == 0 || cause == EINVAL || cause == ENOTSUP ? 0 : -1;
}

std::string random_tag() {
  // In a virtual machine, making a `std::random_device` takes as long as a small save.
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) number = std::random_device()();
  return fmt::format("{:08x}", number);
}

std::string unfinished_name() { return ".stridepack-" + random_tag() + random_tag(); }

}  // namespace stridepack::detail

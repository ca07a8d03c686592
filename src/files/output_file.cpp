#include "files/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "base/pieces.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

namespace fs = std::filesystem;

bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

/// Follows links as far as a file, a missing name or an entry of /dev/fd. They must not loop.
fs::path follow_links(fs::path path) {
  std::error_code no_link;
  while (!names_descriptor(path)) {
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

int open_at(int directory, const char* path, int flags, mode_t mode = 0) {
  return despite_signals([&] { return openat(directory, path, flags | O_CLOEXEC, mode); });
}

/// Where the file system cannot reserve, a full disk shows later, as a failed write.
void reserve(const File& file, std::int64_t size_bytes) {
  // In memory, reserving takes time. A size that is sure to fail is asked for at once.
  struct statvfs disk{};
  const bool fits = fstatvfs(file.descriptor(), &disk) == 0 &&
                    disk.f_bavail * disk.f_frsize >= static_cast<std::uint64_t>(size_bytes);
  const std::int64_t piece_bytes = fits ? std::int64_t{256} << 20 : size_bytes;
  for (const auto [at, bytes] : Pieces(0, size_bytes, piece_bytes)) {
    Polling::if_due();
    if (fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, at, bytes) == 0) continue;
    if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) return;
    file.fail_to(fmt::format("write {} bytes to", size_bytes));
  }
}

/// Only through these links can any user give a name to a file that has none.
constexpr const char* descriptor_links = "/proc/self/fd";

}  // namespace

OutputFile::Directory::~Directory() {
  if (!temporary.empty()) unlinkat(descriptor, temporary.c_str(), 0);
  if (descriptor >= 0) close(descriptor);
}

OutputFile::OutputFile(const std::string& path, std::int64_t size_bytes, Watcher watcher)
    : watcher_(watcher), file_(open(FileName::of(path))) {
  if (replaces_) attributes_ = Attributes::of(target_, file_);
  if (!direct()) reserve(file_, size_bytes);
}

File OutputFile::open(FileName name) {
  const std::string& path = name.path;
  struct stat status{};
  const bool exists = despite_signals([&] { return stat(path.c_str(), &status); }) == 0;
  if (!exists && (errno != ENOENT || path.empty())) name.fail_to("open");

  target_ = follow_links(path);
  if (exists && !S_ISDIR(status.st_mode) && names_descriptor(target_)) {
    // Opening it anew would lose the position, and the append mode of `>>`.
    return {fcntl(std::stoi(target_.filename()), F_DUPFD_CLOEXEC, 0), O_WRONLY, std::move(name)};
  }
  if (exists && !S_ISREG(status.st_mode)) {
    Polling::now();
    return File::open(path, O_WRONLY);
  }
  if (exists && despite_signals([&] { return access(path.c_str(), W_OK); }) != 0) {
    name.fail_to("write");
  }
  replaces_ = exists;

  const int descriptor = create();
  if (descriptor < 0) name.fail_to(replaces_ ? "create a file beside" : "create");
  return {descriptor, O_WRONLY, std::move(name)};
}

int OutputFile::create() {
  const fs::path directory = target_.parent_path() / ".";
  directory_.descriptor = open_at(AT_FDCWD, directory.c_str(), O_PATH);
  if (directory_.descriptor < 0) return -1;
  // Not mkstemp: a new file's permissions come from the umask and the directory's default ACL.
  const mode_t mode = replaces_ ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  if (access(descriptor_links, X_OK) == 0) {
    const int nameless = open_at(directory_.descriptor, ".", O_WRONLY | O_TMPFILE, mode);
    if (nameless >= 0) return nameless;
  }
  return open_at(directory_.descriptor, choose_temporary(), O_WRONLY | O_CREAT | O_EXCL, mode);
}

const char* OutputFile::choose_temporary() {
  std::random_device random;
  directory_.temporary = fmt::format(".stridepack-{:08x}{:08x}", random(), random());
  if (watcher_ != nullptr) watcher_(target_.parent_path() / directory_.temporary);
  return directory_.temporary.c_str();
}

void OutputFile::inherit_attributes() {
  // They may have changed during a long save, and so may the working directory.
  const fs::path now = descriptor_links / fs::path(std::to_string(directory_.descriptor));
  if (auto latest = Attributes::of(now / target_.filename(), file_))
    attributes_ = std::move(latest);
  if (attributes_) attributes_->give_to(file_);
}

void OutputFile::commit(Durability durability) {
  if (direct()) return file_.close();
  const bool durable = durability == Durability::synced;
  if (replaces_) inherit_attributes();
  // Otherwise a crash could lose the old contents and the new.
  if (durable || replaces_) file_.sync();
  Polling::now();
  const Polling past_stopping(nullptr);

  const int directory = directory_.descriptor;
  const auto require = [&](const auto& call) {
    if (despite_signals(call) != 0) file_.fail_to(replaces_ ? "replace" : "create");
  };
  if (directory_.temporary.empty()) {
    // A link cannot replace a file, so this too goes by way of a temporary name.
    const std::string link = fmt::format("{}/{}", descriptor_links, file_.descriptor());
    const char* const temporary = choose_temporary();
    require(
        [&] { return linkat(AT_FDCWD, link.c_str(), directory, temporary, AT_SYMLINK_FOLLOW); });
  }
  file_.close();
  const fs::path name = target_.filename();
  require(
      [&] { return renameat(directory, directory_.temporary.c_str(), directory, name.c_str()); });
  directory_.temporary.clear();
  if (watcher_ != nullptr) watcher_({});
  if (durable) sync_directory();
}

void OutputFile::sync_directory() const {
  // The user may not be allowed to read it, and some file systems have no such operation.
  const int readable = open_at(directory_.descriptor, ".", O_RDONLY);
  if (readable < 0) return;
  const int cause = despite_signals([&] { return fsync(readable); }) == 0 ? 0 : errno;
  close(readable);
  if (cause == 0 || cause == EINVAL || cause == ENOTSUP) return;
  errno = cause;
  file_.fail_to("sync the directory of the newly written");
}

}  // namespace stridepack::detail

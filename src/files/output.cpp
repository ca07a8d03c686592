#include "files/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <tuple>
#include <vector>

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

/// Lets nobody read `file` who cannot read `original`. A step that the user or the file system may
/// not take leaves it more private.
void copy_permissions(const fs::path& original, const File& file) {
  struct stat status{};
  if (stat(original.c_str(), &status) != 0) return;
  const int descriptor = file.descriptor();
  const bool same_group = fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;

  constexpr const char* acl_name = "system.posix_acl_access";
  std::vector<char> acl(XATTR_SIZE_MAX);
  const ssize_t acl_size = getxattr(original.c_str(), acl_name, acl.data(), acl.size());
  if (acl_size <= 0) {
    // Under another group, only what both the old group and the others had is safe to give.
    const mode_t mode = status.st_mode;
    const mode_t common = mode & (mode >> 3) & S_IRWXO;
    fremovexattr(descriptor, acl_name);
    fchmod(descriptor, same_group ? mode & ACCESSPERMS : (mode & S_IRWXU) | (common << 3) | common);
  } else if (same_group) {
    fsetxattr(descriptor, acl_name, acl.data(), acl_size, 0);
  }
  std::ignore = fchown(descriptor, status.st_uid, static_cast<gid_t>(-1));
}

/// Where the file system cannot reserve, a full disk shows later, as a failed write.
void reserve(const File& file, std::int64_t size_bytes) {
  if (fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, 0, size_bytes) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    file.fail_to(fmt::format("write {} bytes to", size_bytes));
  }
}

/// Only through these links can any user give a name to a file that has none.
constexpr const char* descriptor_links = "/proc/self/fd";

}  // namespace

Output::Directory::~Directory() {
  if (!temporary.empty()) unlinkat(descriptor, temporary.c_str(), 0);
  if (descriptor >= 0) close(descriptor);
}

Output::Output(const std::string& path, std::int64_t size_bytes, Watcher watcher)
    : watcher_(watcher), file_(open(FileName::of(path))) {
  if (replaces_) copy_permissions(target_, file_);
  if (!direct()) reserve(file_, size_bytes);
}

File Output::open(FileName name) {
  const std::string& path = name.path;
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && (errno != ENOENT || path.empty())) name.fail_to("open");

  target_ = follow_links(path);
  if (exists && !S_ISDIR(status.st_mode) && names_descriptor(target_)) {
    // Opening it anew would lose the position, and the append mode of `>>`.
    return {fcntl(std::stoi(target_.filename()), F_DUPFD_CLOEXEC, 0), "wb", std::move(name)};
  }
  if (exists && !S_ISREG(status.st_mode)) return File::open(path, O_WRONLY);
  if (exists && access(path.c_str(), W_OK) != 0) name.fail_to("write");
  replaces_ = exists;

  const int descriptor = create();
  if (descriptor < 0) name.fail_to(replaces_ ? "create a file beside" : "create");
  return {descriptor, "wb", std::move(name)};
}

int Output::create() {
  directory_.descriptor = ::open((target_.parent_path() / ".").c_str(), O_PATH | O_CLOEXEC);
  if (directory_.descriptor < 0) return -1;
  // Not mkstemp: a new file's permissions come from the umask and the directory's default ACL.
  const mode_t mode = replaces_ ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  if (access(descriptor_links, X_OK) == 0) {
    const int nameless = openat(directory_.descriptor, ".", flags | O_TMPFILE, mode);
    if (nameless >= 0) return nameless;
  }
  return openat(directory_.descriptor, choose_temporary(), flags | O_CREAT | O_EXCL, mode);
}

const char* Output::choose_temporary() {
  std::random_device random;
  directory_.temporary = fmt::format(".stridepack-{:08x}{:08x}", random(), random());
  if (watcher_ != nullptr) watcher_(target_.parent_path() / directory_.temporary);
  return directory_.temporary.c_str();
}

void Output::commit(Durability durability) {
  if (direct()) return file_.close();
  const bool durable = durability == Durability::synced;
  // Otherwise a crash could lose the old contents and the new.
  if (durable || replaces_) file_.sync();

  const int directory = directory_.descriptor;
  const char* const verb = replaces_ ? "replace" : "create";
  if (directory_.temporary.empty()) {
    // A link cannot replace a file, so this too goes by way of a temporary name.
    const std::string link = fmt::format("{}/{}", descriptor_links, file_.descriptor());
    if (linkat(AT_FDCWD, link.c_str(), directory, choose_temporary(), AT_SYMLINK_FOLLOW) != 0) {
      file_.fail_to(verb);
    }
  }
  file_.close();
  const fs::path name = target_.filename();
  if (renameat(directory, directory_.temporary.c_str(), directory, name.c_str()) != 0) {
    file_.fail_to(verb);
  }
  directory_.temporary.clear();
  if (watcher_ != nullptr) watcher_({});
  if (durable) sync_directory();
}

void Output::sync_directory() const {
  // The user may not be allowed to read it, and some file systems have no such operation.
  const int readable = openat(directory_.descriptor, ".", O_RDONLY | O_CLOEXEC);
  if (readable < 0) return;
  const int cause = fsync(readable) == 0 ? 0 : errno;
  close(readable);
  if (cause == 0 || cause == EINVAL || cause == ENOTSUP) return;
  errno = cause;
  file_.fail_to("sync the directory of the newly written");
}

}  // namespace stridepack::detail

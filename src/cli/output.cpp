#include "output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "signals.hpp"

namespace stridepack::cli {
namespace {

namespace fs = std::filesystem;

bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

/// Follows links as far as a file, a missing name or an entry of /dev/fd. They must not loop.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path) && !names_descriptor(path)) {
    path = path.parent_path() / fs::read_symlink(path);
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
    fail_to(fmt::format("write {} bytes to", size_bytes), file.name());
  }
}

}  // namespace

Output::Temporary::~Temporary() {
  if (!path.empty()) unlink(path.c_str());
}

void Output::Temporary::set(std::string new_path) {
  remove_on_signal(new_path);
  path = std::move(new_path);
}

Output::Output(const std::string& path, std::int64_t size_bytes, const File& source)
    : file_(open(path, source)) {
  if (replaces_) copy_permissions(target_, file_);
  if (!direct()) reserve(file_, size_bytes);
}

File Output::open(const std::string& path, const File& source) {
  const bool standard = path == "-";
  const std::string name = standard ? "standard output" : in_quotes(path);
  struct stat status{};
  const bool exists = (standard ? fstat(STDOUT_FILENO, &status) : stat(path.c_str(), &status)) == 0;
  if (!exists && (errno != ENOENT || path.empty())) fail_to("open", name);
  if (exists && source.is(status)) {
    throw std::runtime_error(
        fmt::format("{} and {} are the same file: pack into another", source.name(), name));
  }
  if (standard) return {dup(STDOUT_FILENO), "wb", name};

  target_ = follow_links(path);
  // Opening it anew would lose the position, and the append mode of `>>`.
  if (exists && names_descriptor(target_)) return {dup(std::stoi(target_.filename())), "wb", name};
  if (exists && !S_ISREG(status.st_mode)) return File::open(path, O_WRONLY);
  if (exists && access(path.c_str(), W_OK) != 0) fail_to("write", name);
  replaces_ = exists;
  return create_temporary(name);
}

File Output::create_temporary(const std::string& name) {
  std::random_device random;
  temporary_.set(target_.parent_path() /
                 fmt::format(".stridepack-{:08x}{:08x}", random(), random()));
  // Not mkstemp: a new file's permissions come from the umask and the directory's default ACL.
  const int descriptor = ::open(temporary_.path.c_str(), O_WRONLY | O_CREAT | O_EXCL,
                                replaces_ ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (descriptor < 0) fail_to(replaces_ ? "create a file beside" : "create", name);
  return {descriptor, "wb", name};
}

void Output::commit() {
  // Otherwise a crash could lose the old contents and the new.
  if (replaces_) file_.sync();
  file_.close();
  if (direct()) return;
  if (std::rename(temporary_.path.c_str(), target_.c_str()) != 0) {
    fail_to(replaces_ ? "replace" : "create", file_.name());
  }
  temporary_.set({});
}

}  // namespace stridepack::cli

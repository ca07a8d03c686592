#include "files/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/pieces.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {
namespace {

namespace fs = std::filesystem;

/// As in Linux.
constexpr int max_links_followed = 40;
/// Less than this is written sooner than it is reserved on ext4.
constexpr std::int64_t min_reserved_bytes = std::int64_t{64} << 10;

bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  return path.filename().native().find_first_not_of("0123456789") == std::string::npos &&
         fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

/// Where the file system cannot reserve, a full disk shows later, as a failed write.
void reserve(const File& file, std::int64_t size_bytes) {
  if (size_bytes < min_reserved_bytes) return;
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

}  // namespace

fs::path follow_links(fs::path path) {
  std::error_code no_link;
  for (int links = 0; links < max_links_followed && !names_descriptor(path); ++links) {
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

OutputFile::Unfinished::~Unfinished() {
  if (!name.empty()) directory->remove(name);
}

OutputFile::OutputFile(const std::string& path, std::int64_t size_bytes, Watcher watcher,
                       Sharing sharing)
    : watcher_(watcher), file_(open(FileName::of(path), sharing)) {
  if (!direct()) prepare(size_bytes, sharing);
}

OutputFile::OutputFile(std::shared_ptr<const Directory> directory, const std::string& name,
                       std::string predecessor, std::int64_t size_bytes, Sharing sharing)
    : name_(name),
      predecessor_(std::move(predecessor)),
      unfinished_(std::move(directory)),
      file_(create(FileName::of(unfinished_.directory->path() / name), sharing)) {
  prepare(size_bytes, sharing);
}

File OutputFile::open(FileName name, Sharing sharing) {
  const std::string& path = name.path;
  struct stat status{};
  bool exists = despite_signals([&] { return lstat(path.c_str(), &status); }) == 0;
  const bool linked = exists && S_ISLNK(status.st_mode);
  if (linked) exists = despite_signals([&] { return stat(path.c_str(), &status); }) == 0;
  if (!exists && (errno != ENOENT || path.empty())) name.fail_to("open");

  const fs::path target = linked ? follow_links(path) : fs::path(path);
  const bool inherited = exists && !S_ISDIR(status.st_mode) && names_descriptor(target);
  if (inherited || (exists && !S_ISREG(status.st_mode))) {
    if (sharing == Sharing::shared) {
      errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
      name.fail_to("share");
    }
    // Opening it anew would lose the position, and the append mode of `>>`.
    if (inherited) {
      return {fcntl(std::stoi(target.filename()), F_DUPFD_CLOEXEC, 0), O_WRONLY, std::move(name)};
    }
    Polling::now();
    return File::open(path, O_WRONLY);
  }
  if (exists && despite_signals([&] { return access(path.c_str(), W_OK); }) != 0) {
    name.fail_to("write");
  }
  name_ = target.filename();
  if (exists) predecessor_ = name_;
  unfinished_.directory = std::make_shared<Directory>(target.parent_path());
  return create(std::move(name), sharing);
}

File OutputFile::create(FileName name, Sharing sharing) {
  const Directory& directory = *unfinished_.directory;
  // Not mkstemp: a new file's permissions come from the umask and the directory's default ACL.
  const mode_t mode = replaces() ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  int descriptor = -1;
  if (directory.is_open()) {
    if (sharing == Sharing::alone) descriptor = directory.open_nameless(mode);
    if (descriptor < 0) {
      descriptor = directory.open(choose_temporary(), O_RDWR | O_CREAT | O_EXCL, mode);
    }
  }
  if (descriptor < 0) name.fail_to(replaces() ? "create a file beside" : "create");
  return {descriptor, O_WRONLY, std::move(name)};
}

void OutputFile::prepare(std::int64_t size_bytes, Sharing sharing) {
  if (replaces()) {
    attributes_ = Attributes::of(unfinished_.directory->path() / predecessor_, file_);
  }
  reserve(file_, size_bytes);
  if (sharing == Sharing::alone) return;
  file_.resize(size_bytes);
  file_.close();
}

const std::string& OutputFile::choose_temporary() {
  unfinished_.name = unfinished_name();
  if (watcher_ != nullptr) watcher_(unfinished_.directory->path() / unfinished_.name);
  return unfinished_.name;
}

void OutputFile::commit(Durability durability) {
  if (direct()) return file_.close();
  finish(durability);
  Polling::now();
  const Polling past_stopping(nullptr);
  place(name_);
  if (durability == Durability::synced && unfinished_.directory->sync() != 0) {
    file_.fail_to("sync the directory of the newly written");
  }
}

void OutputFile::finish(Durability durability) {
  const bool shared = file_.descriptor() < 0;
  if (shared) file_ = unfinished_.directory->open_file(temporary(), file_.file_name());
  if (replaces()) {
    // They may have changed during a long save.
    if (auto latest = Attributes::of(unfinished_.directory->current_path() / predecessor_, file_)) {
      attributes_ = std::move(latest);
    }
    if (attributes_) attributes_->give_to(file_);
  }
  if (durability == Durability::synced || (durability == Durability::cached && replaces())) {
    file_.sync();
  }
  if (shared) file_.close();
}

void OutputFile::place(const std::string& name) {
  const Directory& directory = *unfinished_.directory;
  const auto require = [&](int result) {
    if (result != 0) file_.fail_to(replaces() ? "replace" : "create");
  };
  if (unfinished_.name.empty()) {
    // Closing a copy reports the errors that are still to come, while nothing has changed.
    FileName shown = file_.file_name();  // Nothing may throw before the descriptor is owned.
    File(fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0), O_WRONLY, std::move(shown)).close();
    if (!replaces() && directory.link(file_, name) == 0) return;
    // A link cannot replace a file, so this goes by way of a temporary name.
    require(directory.link(file_, choose_temporary()));
  }
  if (file_.descriptor() >= 0) file_.close();
  require(directory.rename(unfinished_.name, name));
  unfinished_.name.clear();
  if (watcher_ != nullptr) watcher_({});
}

}  // namespace stridepack::detail

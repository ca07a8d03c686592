#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdarg>
#include <functional>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "files/fixture.hpp"
#include "files/output_file.hpp"

namespace {

/// What the functions below, which take the place of the C library's, make the system do.
struct MockSystem {
  bool has_nameless_files = true;
  /// Is told whether it is a directory, and returns `errno` or 0.
  std::function<int(bool)> on_sync;
  /// Is told the length, and returns `errno` or 0. Any thread may call it.
  std::function<int(std::size_t)> on_read;
  /// Is asked before a wait for a range of a file, and returns `errno` or 0.
  std::function<int()> on_flush;
} mock_system;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int openat(int directory, const char* path, int flags, ...) {
  const bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = nameless || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (nameless && !mock_system.has_nameless_files) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return static_cast<int>(syscall(SYS_openat, directory, path, flags, mode));
}

/// Nothing here must survive a power cut, so the tests need not wait for the disk.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return -1;
  errno = mock_system.on_sync ? mock_system.on_sync(S_ISDIR(status.st_mode)) : 0;
  return errno == 0 ? 0 : -1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sync_file_range(int /*descriptor*/, off64_t /*at*/, off64_t /*bytes*/,
                               unsigned flags) {
  errno = mock_system.on_flush && (flags & SYNC_FILE_RANGE_WAIT_AFTER) != 0 ? mock_system.on_flush()
                                                                            : 0;
  return errno == 0 ? 0 : -1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pread64(int descriptor, void* buffer, std::size_t bytes, off64_t offset) {
  errno = mock_system.on_read ? mock_system.on_read(bytes) : 0;
  return errno != 0 ? -1 : syscall(SYS_pread64, descriptor, buffer, bytes, offset);
}

namespace stridepack::support {
namespace {

namespace fs = std::filesystem;

/// The parameter says whether the file system has nameless files.
class Replacing : public TensorFiles, public testing::WithParamInterface<bool> {
 protected:
  Replacing() {
    mock_system.has_nameless_files = GetParam();
    write("f", "old");
  }
  ~Replacing() override { mock_system = {}; }

  [[nodiscard]] bool unchanged() const {
    return files() == std::map<std::string, std::string>{{"f", "old"}};
  }

  const std::string data = noise(random, 1 << 16);
  const View view{data, Layout(Dtype::uint8, {256, 256})};
};

INSTANTIATE_TEST_SUITE_P(Nameless, Replacing, testing::Bool());

TEST_P(Replacing, TheFileIsSyncedBeforeItIsInPlaceAndItsDirectoryAfter) {
  std::string events;
  mock_system.on_sync = [&](bool directory) {
    events += directory ? "directory " : "file ";
    events += read("f") == "old" ? "old;" : "new;";
    return 0;
  };
  save(path("f"), view);
  EXPECT_EQ(events, "file old;directory new;");
  EXPECT_EQ(files().size(), 1);
}

TEST_P(Replacing, AFullDiskLeavesTheOldFile) {
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{10'000, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Refusal replaced = refusal([&] { save(path("f"), {{"w", view.transpose()}}); });
  const Refusal created = refusal([&] { save(path("new"), view); });
  setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(replaced.is(ErrorCode::io, "File too large")) << replaced.message;
  EXPECT_TRUE(created.is(ErrorCode::io, "File too large")) << created.message;

  mock_system.on_sync = [](bool /*directory*/) { return ENOSPC; };
  EXPECT_REFUSED(save(path("f"), view), io, "No space left");
  EXPECT_TRUE(unchanged());
}

TEST_P(Replacing, AKillInTheMiddleLeavesTheOldFile) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    // The second tensor lies in a page that cannot be read.
    std::signal(SIGSEGV, [](int /*number*/) { raise(SIGKILL); });
    void* const page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const View trap(unchecked(page), Layout(Dtype::uint8, {16, 16}).transpose());
    refusal([&] { save(path("f"), {{"a", view}, {"b", trap}}); });
    _exit(1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  EXPECT_EQ(read("f"), "old");
  const int probe = openat(AT_FDCWD, path("").c_str(), O_TMPFILE | O_WRONLY, 0600);
  EXPECT_EQ(files().size(), probe >= 0 ? 1 : 2);
  if (probe >= 0) close(probe);
}

TEST_P(Replacing, AWatcherKnowsWhatASignalMustRemove) {
  static std::string unfinished;
  detail::OutputFile output(path("f"), 1, [](const std::string& name) { unfinished = name; });
  if (!unfinished.empty()) fs::remove(std::exchange(unfinished, {}));
  EXPECT_TRUE(unchanged());
}

TEST_P(Replacing, LinksAndPermissionsAreKept) {
  fs::permissions(path("f"), fs::perms{0604});
  fs::create_symlink("f", path("link"));
  fs::create_symlink("new", path("dangling"));
  const mode_t original = umask(027);
  save(path("link"), view);
  save(path("dangling"), view);
  umask(original);
  EXPECT_TRUE(fs::is_symlink(path("link")) && fs::is_symlink(path("dangling")));
  EXPECT_TRUE(read("f").ends_with(data) && read("new").ends_with(data));
  EXPECT_EQ(fs::status(path("f")).permissions(), fs::perms{0604});
  EXPECT_EQ(fs::status(path("new")).permissions(), fs::perms{0640});
}

/// In the kernel's form, for the owner, user 7, the group, the mask and the others.
std::string acl_of(int owner, int user, int group, int mask, int others) {
  std::string acl = little_endian(2, 4);
  for (const auto& [tag, rights] :
       {std::pair(1, owner), {2, user}, {4, group}, {16, mask}, {32, others}}) {
    acl += little_endian(tag, 2) + little_endian(rights, 2) + little_endian(tag == 2 ? 7 : ~0U, 4);
  }
  return acl;
}

constexpr const char* access_acl = "system.posix_acl_access";

bool set_attribute(const fs::path& file, const char* name, const std::string& value) {
  return setxattr(file.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute(const fs::path& file, const char* name) {
  std::string value(100, 0);
  const ssize_t size = getxattr(file.c_str(), name, value.data(), value.size());
  return size < 0 ? "none" : value.substr(0, size);
}

TEST_P(Replacing, ExtendedAttributesAndTheAclAreKept) {
  const std::string acl = acl_of(6, 6, 0, 6, 0);
  if (!set_attribute(path("f"), "user.origin", "run 7") ||
      !set_attribute(path(""), "system.posix_acl_default", acl_of(6, 4, 4, 4, 4))) {
    GTEST_SKIP() << "the file system has no extended attributes or no ACLs";
  }
  set_attribute(path("f"), "user.empty", "");
  save(path("f"), view);
  EXPECT_EQ(attribute(path("f"), access_acl), "none");
  set_attribute(path("f"), access_acl, acl);
  save(path("f"), view);
  EXPECT_EQ(attribute(path("f"), access_acl), acl);
  EXPECT_EQ(attribute(path("f"), "user.origin"), "run 7");
  EXPECT_EQ(attribute(path("f"), "user.empty"), "");
}

TEST_P(Replacing, TheOwnerIsKeptOrElseNobodyGainsAccess) {
  if (chown(path("f").c_str(), 5, 6) != 0 ||
      !set_attribute(path("f"), access_acl, acl_of(6, 6, 6, 6, 0))) {
    GTEST_SKIP() << "it takes root, and ACLs";
  }
  const auto owners = [&] {
    struct stat status{};
    stat(path("f").c_str(), &status);
    return std::pair<int, int>(status.st_uid, status.st_gid);
  };
  save(path("f"), view);
  EXPECT_EQ(owners(), std::pair(5, 6));

  // User 7 may write the file, but is not in its group.
  fs::permissions(path(""), fs::perms::all);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const bool ready = chdir(path("").c_str()) == 0 && setgid(8) == 0 && setuid(7) == 0;
    _exit(ready && !refusal([&] { save("f", view); }).code ? 0 : 1);
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(owners(), std::pair(7, 8));
  EXPECT_EQ(attribute(path("f"), access_acl), acl_of(6, 6, 0, 6, 0));
}

TEST_P(Replacing, TheNewFileIsPrivateUntilItGetsTheLatestPermissions) {
  fs::permissions(path("f"), fs::perms{0644});
  detail::OutputFile output(path("f"), 1);
  EXPECT_EQ(output.file().status().st_mode & 0077, 0);
  fs::permissions(path("f"), fs::perms{0640});
  output.commit(detail::OutputFile::Durability::cached);
  EXPECT_EQ(fs::status(path("f")).permissions(), fs::perms{0640});
}

struct Stop {};

TEST_P(Replacing, APollStopsASaveUpToTheLastMoment) {
  bool signalled = false;
  const Poll poll = [&] {
    if (std::exchange(signalled, false)) throw Stop();
  };
  mock_system.on_sync = [&](bool /*directory*/) {
    signalled = true;
    return 0;
  };
  EXPECT_THROW(save(path("f"), view, {}, {}, poll), Stop);

  // A slow disk is waited for in pieces.
  const View large = view.broadcast({600, 256, 256});
  int flushes = 0;
  mock_system.on_flush = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    signalled = ++flushes > 0;
    return 0;
  };
  EXPECT_THROW(save(path("f"), {{"w", large}}, {}, {.threads = 2}, poll), Stop);
  EXPECT_EQ(flushes, 1);
  mock_system.on_flush = [] { return EIO; };
  EXPECT_REFUSED(save(path("f"), large), io, "Input/output error");
  EXPECT_TRUE(unchanged());
}

TEST_P(Replacing, InterruptedCallsAreRepeated) {
  int calls = 0;
  const auto every_other = [&](auto /*argument*/) { return ++calls % 2 == 1 ? EINTR : 0; };
  mock_system.on_sync = every_other;
  mock_system.on_read = every_other;
  save(path("f"), view);
  EXPECT_EQ(calls, 4);
  EXPECT_TRUE(bytes_in(TensorFile(path("f")).tensor().read()) == data);
}

TEST_P(Replacing, APollStopsEveryThreadOfARead) {
  const std::string header = npy_file(npy_dict("'|u1'", "(20000, 8192)"));
  write("f", header);
  fs::resize_file(path("f"), header.size() + (20000 * 8192));
  const StoredTensor rows = TensorFile(path("f")).tensor().slice(1, {0, 1000});
  const std::thread::id caller = std::this_thread::get_id();
  // A tile takes over 4,000 reads, so with a lead the caller stops in a later one than the others.
  for (int lead : {0, 5000}) {
    std::atomic<int> slow_reads = 0;
    mock_system.on_read = [&](std::size_t /*bytes*/) {
      if (std::this_thread::get_id() == caller && lead-- > 0) return 0;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++slow_reads;
      return 0;
    };
    const auto poll = [&] {
      if (lead <= 0) throw Stop();
    };
    EXPECT_THROW(std::ignore = rows.read({}, {.threads = 3}, poll), Stop);
    EXPECT_LT(slow_reads, 4000);
  }
}

TEST_P(Replacing, ARewriteDuringAReadIsAnError) {
  for (const Dtype dtype : {Dtype::uint8, Dtype::bit}) {
    mock_system.on_read = nullptr;
    save(path("f"), view);
    const StoredTensor tensor = TensorFile(path("f")).tensor();
    mock_system.on_read = [&](std::size_t bytes) {
      if (bytes == data.size()) std::fstream(path("f")).seekp(30'000) << "new";
      return 0;
    };
    EXPECT_REFUSED(tensor.read(dtype), format, "rewritten");
  }
}

TEST_P(Replacing, TheSourceMayBeAMappingOfTheFile) {
  save(path("f"), view);
  const StoredTensor earlier = TensorFile(path("f")).tensor();
  const int descriptor = ::open(path("f").c_str(), O_RDONLY);
  const std::size_t size = fs::file_size(path("f"));
  void* const mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  close(descriptor);
  ASSERT_NE(mapping, MAP_FAILED);
  save(path("f"), View(unchecked(mapping), earlier.layout()).transpose());
  munmap(mapping, size);
  EXPECT_TRUE(bytes_in(TensorFile(path("f")).tensor().transpose().read()) == data);
  EXPECT_TRUE(bytes_in(earlier.read()) == data);
}

TEST_P(Replacing, BadPathsAreRefused) {
  EXPECT_REFUSED(save(path(""), view), io, "Is a directory");
  EXPECT_REFUSED(save(path("no/f"), view), io, "No such file");
  EXPECT_REFUSED(save(path("no/"), view), io, "No such file");
  EXPECT_REFUSED(save(path("f/f"), view), io, "Not a directory");
  EXPECT_REFUSED(save(path(std::string("f\0x", 3)), view), invalid_argument, "zero byte");
  EXPECT_REFUSED(save("/dev/fd/.", view), io, "Is a directory");
  EXPECT_TRUE(unchanged());
}

TEST_P(Replacing, ADescriptorThatOnlyReadsIsRefusedAndNotKept) {
  const int descriptor = ::open(path("f").c_str(), O_RDONLY);
  const auto open_files = [] { return std::distance(fs::directory_iterator("/dev/fd"), {}); };
  const auto before = open_files();
  EXPECT_REFUSED(save("/dev/fd/" + std::to_string(descriptor), view), io, "cannot open");
  EXPECT_EQ(open_files(), before);
  close(descriptor);
  EXPECT_TRUE(unchanged());
}

}  // namespace
}  // namespace stridepack::support

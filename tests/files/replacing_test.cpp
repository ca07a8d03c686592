#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <functional>
#include <utility>
#include <vector>

#include "files/fixture.hpp"
#include "files/output.hpp"

namespace {

/// What the two functions below, which take the place of the C library's, make the system do.
struct MockSystem {
  bool has_nameless_files = true;
  /// Is told whether it is a directory, and returns `errno` or 0.
  std::function<int(bool)> on_sync;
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
  detail::Output output(path("f"), 1, [](const std::string& name) { unfinished = name; });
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

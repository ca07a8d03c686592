#include "files/file_source.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "files/input_file.hpp"
#include "files/mapped_memory.hpp"

namespace stridepack::detail {
namespace {

/// Opening a pipe would otherwise wait for a writer.
File open_at_once(const std::string& path) { return File::open(path, O_RDONLY | O_NONBLOCK); }

/// A new descriptor has the lowest number that is free.
bool leaves_half_free(const File& file) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
         static_cast<rlim_t>(file.descriptor()) < limit.rlim_cur / 2;
}

class FileSource final : public ByteSource {
 public:
  explicit FileSource(InputFile file)
      : ByteSource(file.name(), file.size()), file_(std::move(file)) {}

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override {
    file_.read_at(offset, buffer);
  }
  void require_unchanged() const override { file_.require_unchanged(); }
  [[nodiscard]] std::optional<View> map() const override { return map_privately(file_, size()); }

 private:
  InputFile file_;
};

class ClosedFileSource final : public ByteSource {
 public:
  ClosedFileSource(const InputFile& file, const std::string& path)
      : ByteSource(file.name(), file.size()),
        path_(std::filesystem::absolute(path)),
        opened_(file.opened()) {}

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override {
    reopen().read_at(offset, buffer);
  }
  void require_unchanged() const override { reopen(); }
  [[nodiscard]] std::optional<View> map() const override { return map_privately(reopen(), size()); }

 private:
  File reopen() const {  // NOLINT(modernize-use-nodiscard)
    File file = open_at_once(path_);
    if (file.stores_bytes() && FileState(file) == opened_) return file;
    fail(ErrorCode::format,
         "{} was replaced or rewritten after it was opened; with a higher `ulimit -n`, a shard "
         "would stay open and could be replaced",
         name());
  }

  std::string path_;
  FileState opened_;
};

}  // namespace

std::shared_ptr<const ByteSource> open_file_source(const std::string& path, KeepOpen keep) {
  InputFile file(open_at_once(path));
  if (!file.random_access()) {
    fail(ErrorCode::format,
         "cannot load {}: it is a pipe or a device, which cannot be read in any order",
         file.name());
  }
  if (keep == KeepOpen::if_spare && !leaves_half_free(file)) {
    return std::make_shared<ClosedFileSource>(file, path);
  }
  return std::make_shared<FileSource>(std::move(file));
}

}  // namespace stridepack::detail

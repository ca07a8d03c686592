#include "files/file_source.hpp"

#include <fcntl.h>

#include <utility>

#include "base/fail.hpp"
#include "files/input_file.hpp"

namespace stridepack::detail {
namespace {

class FileSource final : public ByteSource {
 public:
  explicit FileSource(InputFile file)
      : ByteSource(file.name(), file.size()), file_(std::move(file)) {}

  void read_at(std::int64_t offset, std::span<std::byte> buffer) const override {
    file_.read_at(offset, buffer);
  }
  void require_unchanged() const override { file_.require_unchanged(); }

 private:
  InputFile file_;
};

}  // namespace

std::shared_ptr<const ByteSource> open_file_source(const std::string& path) {
  // Opening a pipe would otherwise wait for a writer.
  InputFile file(File::open(path, O_RDONLY | O_NONBLOCK));
  if (!file.random_access()) {
    fail(ErrorCode::format,
         "cannot load {}: it is a pipe or a device, which cannot be read in any order",
         file.name());
  }
  return std::make_shared<FileSource>(std::move(file));
}

}  // namespace stridepack::detail

#include "file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace stridepack::cli {
namespace {

bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

File open_input(const std::string& path) {
  return path == "-" ? File(dup(STDIN_FILENO), O_RDONLY, {"standard input"})
                     : File::open(path, O_RDONLY);
}

File spool(File& source, std::int64_t most_bytes) {
  File copy = File::temporary("a copy of " + source.name());
  std::vector<std::byte> buffer(std::size_t{1} << 16);
  for (std::int64_t left = most_bytes; left > 0;) {
    const std::size_t got =
        source.read(std::span(buffer).first(std::min(left, std::ssize(buffer))));
    if (got == 0) break;
    copy.write(std::span(buffer).first(got));
    left -= static_cast<std::int64_t>(got);
  }
  File spooled(dup(copy.descriptor()), O_RDONLY, {source.name()});
  copy.close();
  spooled.rewind();
  return spooled;
}

bool is_same_store(const File& file, const struct stat& other) {
  return file.stores_bytes() && same_file(file.status(), other);
}

bool is_standard_output(const std::string& path) {
  struct stat named{};
  struct stat standard{};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         same_file(named, standard);
}

}  // namespace stridepack::cli

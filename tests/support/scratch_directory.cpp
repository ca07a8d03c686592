#include "support/scratch_directory.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "support/system_call.hpp"

namespace stridepack::support {

namespace fs = std::filesystem;

ScratchDirectory::ScratchDirectory() {
  std::string pattern = fs::temp_directory_path() / "stridepack-test-XXXXXX";
  require_call(mkdtemp(pattern.data()) != nullptr, "mkdtemp");
  root_ = pattern;
  fs::create_directory(path(""));
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

fs::path ScratchDirectory::path(const std::string& name) const { return root_ / "files" / name; }

std::string ScratchDirectory::read(const std::string& name) const {
  std::ifstream file(path(name), std::ios::binary);
  require_call(file.is_open(), name.c_str());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void ScratchDirectory::write(const std::string& name, const std::string& contents) const {
  require_call((std::ofstream(path(name), std::ios::binary) << contents << std::flush).good(),
               "write");
}

std::map<std::string, std::string> ScratchDirectory::files() const {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path(""))) {
    const std::string name = entry.path().filename();
    files[name] = fs::is_regular_file(entry.symlink_status()) ? read(name) : "";
  }
  return files;
}

}  // namespace stridepack::support

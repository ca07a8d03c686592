// What the tests of tensor files share.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

#include "files/handmade.hpp"
#include "stridepack/tensor_file.hpp"
#include "support/errors.hpp"
#include "support/scratch_directory.hpp"

namespace stridepack::support {

/// The number after `label` in a file of /proc/self.
inline std::int64_t process_counter(const std::string& file, std::string_view label) {
  std::ifstream counters("/proc/self/" + file);
  std::string word;
  while (counters >> word && word != label) {
  }
  std::int64_t value = -1;
  counters >> value;
  return value;
}

class TensorFiles : public testing::Test, protected ScratchDirectory {
 protected:
  TensorFile open(const std::string& contents) {
    std::filesystem::remove(path("given"));
    write("given", contents);
    return TensorFile(path("given"));
  }

  Random random{6};
};

}  // namespace stridepack::support

// Tensor files that are put together from the formats' definitions.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "stridepack/tensor_file.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "support/scratch_directory.hpp"

namespace stridepack::support {

inline std::string little_endian(std::uint64_t value, int width) {
  std::string bytes;
  for (int i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string safetensors_file(const std::string& json, const std::string& data = "") {
  return little_endian(json.size(), 8) + json + data;
}

inline std::string npy_file(const std::string& dict, const std::string& data = "",
                            char version = 1) {
  return std::string("\x93NUMPY") + version + '\0' +
         little_endian(dict.size(), version == 1 ? 2 : 4) + dict + data;
}

inline std::string npy_dict(const std::string& descr, const std::string& shape,
                            bool fortran = false) {
  return "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

inline std::string noise(Random& random, std::int64_t size) {
  std::string bytes(size, 0);
  random.fill(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// Of a view from `StoredTensor::read`.
inline std::string bytes_in(const View& view) {
  return {reinterpret_cast<const char*>(view.origin()),
          static_cast<std::size_t>(view.layout().size_bytes())};
}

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

// Tensor files that are put together from the formats' definitions.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "stridepack/view.hpp"
#include "support/random.hpp"

namespace stridepack::support {

inline std::string repeated(const std::string& text, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += text;
  return whole;
}

inline std::string little_endian(std::uint64_t value, int width) {
  std::string bytes;
  for (int i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string safetensors_file(const std::string& json, const std::string& data = "") {
  return little_endian(json.size(), 8) + json + data;
}

/// With the one tensor "t".
inline std::string safetensors_file(const std::string& code, const Shape& shape,
                                    const std::string& data) {
  return safetensors_file(
      fmt::format(R"({{"t":{{"dtype":"{}","shape":[{}],"data_offsets":[0,{}]}}}})", code,
                  fmt::join(shape, ","), data.size()),
      data);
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

}  // namespace stridepack::support

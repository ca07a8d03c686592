// A file as memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "file.hpp"

namespace stridepack::cli {

/// All of a file that has random access. A page that cannot be read or stored raises SIGBUS: see
/// `explain_faults_as`.
class Mapping {
 public:
  enum class Access : std::uint8_t { read, update };

  Mapping(const File& file, Access access);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// Hands the pages touched so far back to the kernel's file cache. Nothing written is lost.
  void release_pages() const;

 private:
  std::span<std::byte> bytes_;
};

}  // namespace stridepack::cli

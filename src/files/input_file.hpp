// A file that is read at several times, and must be the same at each.
#pragma once

#include <cstdint>
#include <string>

#include "files/file.hpp"

namespace stridepack::detail {

class InputFile : public File {
 public:
  /// Notes the state of a file that has `random_access`.
  explicit InputFile(File file);

  /// Throws `format` if the file has been written to. Its names and permissions may change. A write
  /// moves the time before any byte, so what was read before this returns is of the old contents.
  void require_unchanged() const;

 private:
  struct State {
    std::int64_t size_bytes = 0;
    std::int64_t written_seconds = 0;
    std::int64_t written_nanoseconds = 0;
    /// It tells another header even where the time is coarse, cached or put back.
    std::string start;

    bool operator==(const State&) const = default;
  };

  [[nodiscard]] State state() const;

  State opened_;
};

}  // namespace stridepack::detail

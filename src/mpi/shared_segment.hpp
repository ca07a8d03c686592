// Memory through which two processes on one machine pass data, without the host's copies.
//
// It is a System V segment rather than an MPI window, whose creation and release are collective,
// or a named file, which would outlive a job that is killed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace stridepack::mpi {

/// Names a segment to another process. The cookie tells it from one with the same id on another
/// machine.
struct SegmentName {
  std::int32_t segment = -1;
  std::uint64_t cookie = 0;

  [[nodiscard]] bool valid() const { return segment >= 0; }
};

/// If the system refuses, or the creator is on another machine, the name is not valid.
class SharedSegment {
 public:
  static SharedSegment create(std::int64_t bytes);
  /// For reading only, while its creator holds it.
  static SharedSegment attach(SegmentName name, std::int64_t bytes);

  [[nodiscard]] SegmentName name() const { return name_; }
  [[nodiscard]] std::byte* data() const;

 private:
  struct Detach {
    void operator()(std::byte* start) const noexcept;
  };

  std::unique_ptr<std::byte, Detach> start_;
  SegmentName name_;
};

}  // namespace stridepack::mpi

// Memory that the processes of one machine share.
//
// It is a System V segment, which only its user can read. An MPI window would be created and freed
// collectively. A file in /dev/shm would outlive a job that is killed, and raise SIGBUS once that
// file system is full.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "stridepack/api.h"

namespace stridepack::exchange {

/// The longest segment that a rank makes for one exchange or stream: `STRIDEPACK_MAX_SHARED_BYTES`,
/// or 1 GiB. With 0 it attaches none either. Throws `invalid_argument` for a bad setting.
STRIDEPACK_API std::int64_t max_shared_bytes();

/// Names a segment to another process. The cookie tells it from one with the same id on another
/// machine, or from a later one.
struct SegmentName {
  std::int64_t id = -1;
  std::uint64_t cookie = 0;
  std::int64_t bytes = 0;

  bool operator==(const SegmentName&) const = default;
};

/// A segment starts as zeros, takes memory as its pages are touched, and ends with its last user.
/// It is empty if the system refuses, or if the name is from another machine.
class STRIDEPACK_API SharedSegment {
 public:
  static SharedSegment create(std::int64_t bytes);
  /// While its creator holds it. Within one process, all users see it at one address. It allocates
  /// nothing.
  static SharedSegment attach(const SegmentName& name);

  struct Place {
    SegmentName segment;
    std::int64_t offset_bytes = 0;
  };
  /// Where some bytes lie, if they are all in one segment that this process created.
  static std::optional<Place> find(std::uintptr_t address, std::int64_t bytes);

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] SegmentName name() const { return data_ ? name_ : SegmentName(); }
  [[nodiscard]] std::byte* data() const { return data_.get(); }

  /// Gives up the segment without ending its use, which `detach` does later.
  std::byte* release() { return data_.release(); }
  static void detach(std::byte* data) noexcept;

 private:
  struct Detach {
    void operator()(std::byte* data) const noexcept { detach(data); }
  };

  std::unique_ptr<std::byte, Detach> data_;
  SegmentName name_;
};

}  // namespace stridepack::exchange

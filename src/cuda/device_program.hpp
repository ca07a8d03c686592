// What a datatype caches for a GPU, when its program is more than nested strides.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "compiler/compiler.hpp"
#include "cuda/planner.hpp"
#include "cuda/upload.hpp"

namespace stridepack::detail::gpu {

class DeviceProgram {
 public:
  /// The program must outlive it.
  explicit DeviceProgram(const Program& program);

  /// `origins` are where the stream's position 0 lies. `narrow` tells that all positions and
  /// distances of the call's items are under 2^31. The first call of each kind in a context
  /// uploads.
  void launch(Direction direction, Sides<Address> origins, Range range, bool narrow,
              const Call& call) const;

 private:
  struct Copy {
    std::shared_ptr<Upload> upload;
    std::size_t index_bytes;
    std::size_t node_bytes;
  };

  template <class Index>
  [[nodiscard]] Copy current_copy() const;

  const Program& program_;
  uint32_t word_bytes_;
  mutable std::mutex mutex_;
  mutable std::vector<Copy> copies_;
};

}  // namespace stridepack::detail::gpu

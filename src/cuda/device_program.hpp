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

  /// `origins` are where the stream's position 0 lies. The first call in a context uploads.
  void launch(Direction direction, Sides<Address> origins, Range range, const Call& call) const;

 private:
  [[nodiscard]] std::shared_ptr<Upload> current_upload() const;

  const Program& program_;
  std::vector<Shortcut> shortcuts_;
  std::vector<int64_t> guides_;
  /// The OR of every distance in memory, and every position, at which a block may start or end.
  uint64_t alignment_bits_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<Upload>> uploads_;  ///< One for each context.
};

}  // namespace stridepack::detail::gpu

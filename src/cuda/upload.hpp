// Read-only data on a device, which stays until no kernel can need it.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cuda/call.hpp"

namespace stridepack::detail::gpu {

/// Letting go of one makes no CUDA call, so that is safe in a callback, after a reset and at exit.
/// It only joins a list, from which `trim` frees it once its kernels have finished.
class Upload {
 public:
  /// Trims, then copies the bytes into the current context and waits for them to arrive.
  static std::shared_ptr<Upload> make(std::span<const std::byte> bytes);
  /// Frees what the current context no longer needs.
  static void trim();

  /// Launches a kernel that reads `upload`.
  static void launch(const std::shared_ptr<Upload>& upload, const Launch& launch, const Call& call);

  [[nodiscard]] const std::byte* data() const { return memory_; }
  [[nodiscard]] uint64_t context() const { return context_; }
  /// Whether a reset of the device has destroyed it.
  [[nodiscard]] bool lost() const { return runtime::allocation_id(memory_) != allocation_; }

 private:
  /// The event follows the latest kernel on a stream.
  struct Use {
    uint64_t stream_id;
    runtime::Event event;
  };

  Upload() = default;
  static void retire(Upload* upload) noexcept;
  runtime::Event event_for(cuda::Stream stream);
  /// False if it must wait.
  bool try_free(uint64_t current_context);

  std::byte* memory_ = nullptr;
  uint64_t context_ = 0;
  uint64_t allocation_ = 0;
  std::mutex mutex_;
  std::vector<Use> uses_;
  /// A kernel was launched, but no event could be recorded after it.
  bool untracked_ = false;
  Upload* next_retired_ = nullptr;
};

}  // namespace stridepack::detail::gpu

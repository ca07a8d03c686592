#include "cuda/upload.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace stridepack::detail::gpu {
namespace {

/// It has no destructor, since datatypes may be destroyed at any stage of an exit.
constinit std::atomic<Upload*> retired_uploads = nullptr;

}  // namespace

std::shared_ptr<Upload> Upload::make(std::span<const std::byte> bytes) {
  trim();
  const runtime::BesideCapture beside_capture;
  std::shared_ptr<Upload> upload(new Upload, retire);
  upload->context_ = runtime::context_id();
  upload->memory_ = runtime::upload(bytes);
  try {
    upload->allocation_ = runtime::allocation_id(upload->memory_);
  } catch (...) {
    // Without its id, a later trim would take it for lost.
    runtime::release(std::exchange(upload->memory_, nullptr));
    throw;
  }
  return upload;
}

void Upload::retire(Upload* upload) noexcept {
  upload->next_retired_ = retired_uploads.load();
  while (!retired_uploads.compare_exchange_weak(upload->next_retired_, upload)) {
  }
}

void Upload::trim() {
  const runtime::BesideCapture beside_capture;
  const uint64_t context = runtime::context_id();
  Upload* next = retired_uploads.exchange(nullptr);
  try {
    while (next != nullptr) {
      const bool freed = next->try_free(context);
      Upload* const upload = std::exchange(next, next->next_retired_);
      freed ? delete upload : retire(upload);
    }
  } catch (...) {
    while (next != nullptr) retire(std::exchange(next, next->next_retired_));
    throw;
  }
}

bool Upload::try_free(uint64_t current_context) {
  if (memory_ == nullptr || lost()) return true;
  if (context_ != current_context || untracked_) return false;
  for (; !uses_.empty(); uses_.pop_back()) {
    if (!runtime::has_passed(uses_.back().event)) return false;
    runtime::destroy_event(uses_.back().event);
  }
  runtime::release(memory_);
  return true;
}

void Upload::launch(const std::shared_ptr<Upload>& upload, const Launch& launch, const Call& call) {
  if (runtime::is_capturing(call.stream)) {
    runtime::hold_in_graph(call.stream, upload);
    runtime::launch(launch, call.device, call.stream);
    return;
  }
  runtime::launch(launch, call.device, call.stream);
  const std::scoped_lock lock(upload->mutex_);
  const bool untracked = std::exchange(upload->untracked_, true);
  runtime::record(upload->event_for(call.stream), call.stream);
  upload->untracked_ = untracked;
}

runtime::Event Upload::event_for(cuda::Stream stream) {
  // Handles won't do: they are reused, and all threads' default streams share one.
  const uint64_t id = runtime::stream_id(stream);
  auto use = std::ranges::find(uses_, id, &Use::stream_id);
  if (use != uses_.end()) return use->event;
  const runtime::BesideCapture beside_capture;
  use = std::ranges::find_if(uses_, runtime::has_passed, &Use::event);
  if (use == uses_.end()) use = uses_.insert(use, {id, runtime::create_event()});
  use->stream_id = id;
  return use->event;
}

}  // namespace stridepack::detail::gpu

void stridepack::cuda::trim() { detail::gpu::Upload::trim(); }

// All that the back end asks of CUDA. The tests link a mock in its place. Each function throws
// `cuda` if CUDA fails, and works in the calling thread's current context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "cuda/launch.hpp"
#include "stridepack/cuda.hpp"

struct CUevent_st;

namespace stridepack::detail::gpu::runtime {

using cuda::Stream;
using Event = CUevent_st*;

bool has_device() noexcept;

bool is_capturing(Stream stream);

struct Gpu {
  int index = 0;
  int64_t threads = 0;                   ///< That can run at once.
  bool reaches_pageable_memory = false;  ///< As with HMM or ATS.
  bool starts_kernels_early = false;
};
/// It also makes a context current if none is, as on a new thread. `locate` needs one.
Gpu current_device();
/// Never used twice in a process, like the other ids.
uint64_t context_id();

/// A green context counts as the one that it is a part of.
bool is_in_current_context(Stream stream);
/// It must not be asked of a stream that is capturing.
uint64_t stream_id(Stream stream);

struct Location {
  enum class Kind : std::uint8_t { pageable, pinned, device, managed };

  Kind kind = Kind::pageable;
  int device = 0;
  Address alias = 0;  ///< Its address on the current device, or 0.
  Address end = 0;    ///< The bytes before this are known to be in the same allocation.
};
Location locate(Address address);

/// `device` is the current one.
void launch(const Launch& launch, const Gpu& device, Stream stream);

/// Keeps `object` until the graph being captured, and all made from it, are destroyed and idle.
/// It may be released on one of CUDA's threads, where no CUDA call is allowed.
void hold_in_graph(Stream stream, std::shared_ptr<const void> object);

/// While one lives, this thread may call the functions below during anyone's capture.
class BesideCapture {
 public:
  BesideCapture();
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture();

 private:
  int previous_mode_;
};

/// New device memory. The bytes have arrived when it returns, and no stream was waited for.
std::byte* upload(std::span<const std::byte> bytes);
/// 0 if nothing is allocated there. After a reset, the same address has another id.
uint64_t allocation_id(const std::byte* memory);
void release(std::byte* memory);

Event create_event();
void destroy_event(Event event);
void record(Event event, Stream stream);
/// True also if it was never recorded.
bool has_passed(Event event);

}  // namespace stridepack::detail::gpu::runtime

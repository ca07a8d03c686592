// The library has its own static copy of the CUDA runtime, and judges each call by its result. So
// it never sees, clears or adds to the error that the caller's cudaGetLastError reports.
#include "cuda/runtime.hpp"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "cuda/kernels.hpp"

namespace stridepack::detail::gpu::runtime {
namespace {

const char* explanation(cudaError_t result) {
  switch (result) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return "the NVIDIA driver is missing, or too old for this build: ";
    case cudaErrorNoKernelImageForDevice:
      return "this GPU is older than all in the build option gpu_architectures: ";
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
      return "an earlier kernel in this context failed: ";
    default:
      return "";
  }
}

void check(cudaError_t result, const char* function) {
  if (result == cudaSuccess) return;
  fail(ErrorCode::cuda, "{}{} gave {} ({})", explanation(result), function,
       cudaGetErrorName(result), cudaGetErrorString(result));
}

/// The runtime gives each of the driver's errors the same number.
void check(CUresult result, const char* function) {
  check(static_cast<cudaError_t>(result), function);
}

/// By way of the runtime, so that the library loads where there is no driver.
template <class Function>
Function driver_function(const char* name) {
  constexpr unsigned version = 12050;
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableLegacyStream),
        "cudaGetDriverEntryPointByVersion");
  if (function == nullptr) fail(ErrorCode::cuda, "the NVIDIA driver lacks {}", name);
  return reinterpret_cast<Function>(function);
}

/// Zeros for an address that CUDA does not know. Narrower values fill the low bytes.
template <class... Attribute>
auto pointer_attributes(Address address, Attribute... asked) {
  static const auto get =
      driver_function<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes");
  std::array attributes = {asked...};
  std::array<uint64_t, attributes.size()> values{};
  std::array<void*, attributes.size()> places{};
  std::ranges::transform(values, places.begin(), [](uint64_t& value) { return &value; });
  if (address == 0) return values;
  check(get(attributes.size(), attributes.data(), places.data(), address),
        "cuPointerGetAttributes");
  return values;
}

int activate_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  static const auto get = driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  check(get(&context), "cuCtxGetCurrent");
  if (context == nullptr) check(cudaSetDevice(device), "cudaSetDevice");
  return device;
}

Gpu describe(int device) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
    return int64_t{value};
  };
  Gpu gpu{
      device,
      attribute(cudaDevAttrMultiProcessorCount) * attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
      attribute(cudaDevAttrPageableMemoryAccess) != 0};
  check(kernels_can_start_early(gpu.starts_kernels_early), "cudaFuncGetAttributes");
  return gpu;
}

void copy_and_wait(void* to, std::span<const std::byte> bytes) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  const cudaError_t copied =
      cudaMemcpyAsync(to, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream);
  const cudaError_t arrived = cudaStreamSynchronize(stream);
  const cudaError_t destroyed = cudaStreamDestroy(stream);
  check(copied, "cudaMemcpyAsync");
  check(arrived, "cudaStreamSynchronize");
  check(destroyed, "cudaStreamDestroy");
}

}  // namespace

bool has_device() noexcept {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  if (status == cudaStreamCaptureStatusInvalidated) {
    fail(ErrorCode::cuda, "an earlier error has invalidated the stream's capture");
  }
  return status == cudaStreamCaptureStatusActive;
}

Gpu current_device() {
  static thread_local Gpu latest{.index = -1};
  if (const int index = activate_device(); index != latest.index) latest = describe(index);
  return latest;
}

uint64_t context_id() {
  static const auto get = driver_function<PFN_cuCtxGetId_v12000>("cuCtxGetId");
  const int device = activate_device();
  unsigned long long id = 0;
  if (get(nullptr, &id) == CUDA_SUCCESS) return id;
  // After a reset the context is still current, but dead until the runtime starts it again.
  check(cudaSetDevice(device), "cudaSetDevice");
  check(get(nullptr, &id), "cuCtxGetId");
  return id;
}

bool is_in_current_context(Stream stream) {
  static const auto get = driver_function<PFN_cuStreamGetCtx_v12050>("cuStreamGetCtx");
  const auto context_of = [](Stream any) {
    CUcontext context = nullptr;
    CUgreenCtx part = nullptr;
    check(get(any, &context, &part), "cuStreamGetCtx");
    return context;
  };
  return context_of(stream) == context_of(cudaStreamLegacy);
}

uint64_t stream_id(Stream stream) {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "cudaStreamGetId");
  return id;
}

Location locate(Address address) {
  const auto [type, is_managed, ordinal, alias, range, range_bytes, mapping, mapping_bytes] =
      pointer_attributes(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                         CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                         CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                         CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE);
  using enum Location::Kind;
  // A mapping may hold many allocations, and a reserved range may be mapped in part.
  return {is_managed != 0                ? managed
          : type == CU_MEMORYTYPE_DEVICE ? device
          : type == CU_MEMORYTYPE_HOST   ? pinned
                                         : pageable,
          static_cast<int>(ordinal), alias,
          alias == address ? std::min(range + range_bytes, mapping + mapping_bytes) : 0};
}

void launch(const Launch& launch, const Gpu& device, Stream stream) {
  check(launch_kernel(launch, device.starts_kernels_early, stream), "cudaLaunchKernelExC");
}

void hold_in_graph(Stream stream, std::shared_ptr<const void> object) {
  using Holder = std::shared_ptr<const void>;
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "cudaStreamGetCaptureInfo");
  auto holder = std::make_unique<Holder>(std::move(object));
  cudaUserObject_t handle = nullptr;
  check(cudaUserObjectCreate(
            &handle, holder.get(), [](void* held) { delete static_cast<Holder*>(held); }, 1,
            cudaUserObjectNoDestructorSync),
        "cudaUserObjectCreate");
  std::ignore = holder.release();
  const cudaError_t retained = cudaGraphRetainUserObject(graph, handle);
  check(cudaUserObjectRelease(handle), "cudaUserObjectRelease");
  check(retained, "cudaGraphRetainUserObject");
}

BesideCapture::BesideCapture() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode), "cudaThreadExchangeStreamCaptureMode");
  previous_mode_ = mode;
}

BesideCapture::~BesideCapture() {
  // It has just worked, and the mode is one that it gave.
  auto mode = static_cast<cudaStreamCaptureMode>(previous_mode_);
  cudaThreadExchangeStreamCaptureMode(&mode);
}

std::byte* upload(std::span<const std::byte> bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes.size()), "cudaMalloc");
  std::unique_ptr<void, decltype(&cudaFree)> owner(memory, cudaFree);
  copy_and_wait(memory, bytes);
  return static_cast<std::byte*>(owner.release());
}

uint64_t allocation_id(const std::byte* memory) {
  return pointer_attributes(reinterpret_cast<Address>(memory), CU_POINTER_ATTRIBUTE_BUFFER_ID)[0];
}

void release(std::byte* memory) { check(cudaFree(memory), "cudaFree"); }

Event create_event() {
  Event event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return event;
}

void destroy_event(Event event) { check(cudaEventDestroy(event), "cudaEventDestroy"); }

void record(Event event, Stream stream) {
  check(cudaEventRecord(event, stream), "cudaEventRecord");
}

bool has_passed(Event event) {
  const cudaError_t result = cudaEventQuery(event);
  if (result != cudaErrorNotReady) check(result, "cudaEventQuery");
  return result == cudaSuccess;
}

}  // namespace stridepack::detail::gpu::runtime

// The rig for a real GPU.
#include <utility>

#include "cuda/real_cuda.hpp"
#include "cuda/rig.hpp"

namespace stridepack::support {

// compute-sanitizer knows the exact ends of an allocation, so it stands in for the guard pages.
rig::Buffer rig::allocate(std::int64_t bytes, Flush /*flush*/) {
  constexpr std::int64_t spare_bytes = std::int64_t{1} << 30;
  if (bytes > spare_bytes) {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    if (std::cmp_less(free, bytes + spare_bytes)) return {};
  }
  const std::shared_ptr<std::byte> memory = new_device_memory(bytes);
  return {{memory.get(), static_cast<std::size_t>(bytes)}, memory};
}

void rig::write(std::byte* to, std::span<const std::byte> bytes) { copy_now(to, bytes); }

std::vector<std::byte> rig::read(std::span<const std::byte> bytes) {
  std::vector<std::byte> copy(bytes.size());
  copy_now(copy.data(), bytes);
  return copy;
}

void rig::run(const std::function<void(cuda::Stream)>& call, const Spans& /*readable*/,
              const Spans& /*written*/) {
  const auto stream = new_stream();
  call(stream.get());
  check_cuda(cudaStreamSynchronize(stream.get()));
}

}  // namespace stridepack::support

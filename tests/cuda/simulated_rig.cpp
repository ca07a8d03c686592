// The rig over the mock runtime, with memory between guard pages.
#include <algorithm>
#include <utility>

#include "cuda/mock_runtime.hpp"
#include "cuda/rig.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using std::uint64_t;

using Stretches = std::vector<std::pair<uint64_t, uint64_t>>;

/// Sorted, and joined where they touch.
Stretches joined(std::vector<Access> accesses) {
  std::ranges::sort(accesses, {}, &Access::address);
  Stretches all;
  for (const auto& [address, bytes] : accesses) {
    if (all.empty() || all.back().second < address) all.emplace_back(address, address);
    all.back().second = std::max(all.back().second, address + bytes);
  }
  return all;
}

std::vector<Access> as_accesses(const rig::Spans& spans) {
  std::vector<Access> all;
  for (const auto span : spans) all.push_back({address_of(span.data()), span.size()});
  return all;
}

uint64_t total_bytes(const std::vector<Access>& accesses) {
  uint64_t total = 0;
  for (const Access& access : accesses) total += access.bytes;
  return total;
}

}  // namespace

rig::Buffer rig::allocate(int64_t bytes, Flush flush) {
  auto* const memory = new GuardedBuffer(bytes);
  const std::span<std::byte> span = memory->bytes(bytes, flush);
  mock_cuda().add(span, MockCuda::Location::Kind::device, mock_cuda().device);
  return {span, std::shared_ptr<void>(memory, [span](GuardedBuffer* guarded) {
            mock_cuda().allocations.erase(address_of(span.data()));
            delete guarded;
          })};
}

void rig::write(std::byte* to, std::span<const std::byte> bytes) { std::ranges::copy(bytes, to); }

std::vector<std::byte> rig::read(std::span<const std::byte> bytes) {
  return {bytes.begin(), bytes.end()};
}

void rig::run(const std::function<void(cuda::Stream)>& call, const Spans& readable,
              const Spans& written) {
  MockCuda& mock = mock_cuda();
  const int launches = mock.launches;
  // Every move is a large one for a device without threads.
  mock.device_threads = mock.random.one_in(2) ? 1 << 20 : 0;
  call(&mock.stream);
  mock.device_threads = 0;
  EXPECT_EQ(mock.launches, launches + 1);
  Trace trace = mock.finish(mock.stream);
  const std::vector<Access> stores = as_accesses(written);
  EXPECT_EQ(total_bytes(trace.stores), total_bytes(stores)) << "bytes stored";
  EXPECT_TRUE(joined(std::move(trace.stores)) == joined(stores)) << "other bytes were stored";
  const std::vector<Access> loads = as_accesses(readable);
  trace.loads.insert(trace.loads.end(), loads.begin(), loads.end());
  EXPECT_TRUE(joined(std::move(trace.loads)) == joined(loads)) << "other bytes were loaded";
}

}  // namespace stridepack::support

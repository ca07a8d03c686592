// The back end beside CUDA's own copies, on 256 MiB of packed bytes. It exits with 1 if a result is
// wrong or there is no GPU. A missed target is only printed.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "cuda/real_cuda.hpp"
#include "stridepack/cuda.hpp"
#include "stridepack/stridepack.hpp"
#include "support/random.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

constexpr int64_t stream_bytes = int64_t{256} << 20;
constexpr int64_t layout_bytes = 2 * stream_bytes;
constexpr std::size_t max_rounds = 9;
/// No round starts after this, so that a slow way to copy can't hold up the run.
constexpr float max_timed_milliseconds = 300;
constexpr int calls_per_round = 5;
/// A copy per block is timed on the first blocks alone, since all of them would take minutes.
constexpr std::size_t sampled_blocks = 4096;
constexpr double target_share = 0.8;

struct Workload {
  std::string name;
  Datatype type;
  bool has_target = true;
  int64_t row_bytes = 0;  ///< With `pitch_bytes`, for cudaMemcpy2DAsync.
  int64_t pitch_bytes = 0;
};

Workload rows(int64_t bytes) {
  return {fmt::format("blocks of {} B", bytes),
          vector(stream_bytes / bytes, bytes, 2 * bytes, byte), bytes >= 128, bytes, 2 * bytes};
}

Workload transpose(const Datatype& element, int64_t columns) {
  const int64_t count = stream_bytes / element.size() / columns;
  return {fmt::format("transpose {} x {} of {} B", count, columns, element.size()),
          contiguous(columns, resized(0, element.size(), vector(count, 1, columns, element)))};
}

/// Blocks in random order, each in a slot of twice the mean length.
Workload list(int64_t mean_bytes, bool ragged) {
  Random random(1);
  std::vector<int64_t> slots(stream_bytes / mean_bytes);
  std::iota(slots.begin(), slots.end(), 0);
  random.shuffle(slots);
  Integers lengths;
  Integers offsets;
  for (int64_t change = 0; const int64_t slot : slots) {
    change = lengths.size() % 2 != 0 ? -change
             : ragged                ? 32 * random.between(0, mean_bytes / 64)
                                     : 0;
    lengths.push_back(mean_bytes + change);
    offsets.push_back(2 * mean_bytes * slot);
  }
  return {fmt::format("{} of {} B", ragged ? "ragged list" : "list", mean_bytes),
          hindexed(lengths, offsets, byte)};
}

class Bench {
 public:
  /// Prints the rest of a row, and returns whether the targets are met.
  bool run(const Workload& workload, bool packs) {
    const Datatype& type = workload.type;
    const auto ours = [&] {
      packs ? cuda::pack(type, 1, memory_.device, packed_.device, stream_.get())
            : cuda::unpack(type, 1, packed_.device, memory_.device, stream_.get());
    };
    verify(workload, packs, ours);
    const double rate = gigabytes_per_second(stream_bytes, ours);
    const double share = rate / gigabytes_per_second(stream_bytes, [&] {
                           copy_block(memory_.device.data(), 0, stream_bytes, packs);
                         });
    std::optional<double> over_2d;
    if (workload.row_bytes != 0) {
      const auto theirs = [&] { copy_2d(workload, packs); };
      verify(workload, packs, theirs);
      over_2d = rate / gigabytes_per_second(stream_bytes, theirs);
    }
    const bool met = (!workload.has_target || share >= target_share) && over_2d.value_or(1) >= 1;
    fmt::print("{:.0f} | {:.0f}% | {} | {:.1f}x | {} |\n", rate, 100 * share,
               over_2d ? fmt::format("{:.2f}x", *over_2d) : "", rate / rate_per_block(type, packs),
               met ? "met" : "MISSED");
    return met;
  }

 private:
  struct Side {
    Side(int64_t size, int seed) : host(Random(seed).bytes(size)), owner(new_device_memory(size)) {}

    std::vector<std::byte> host;
    std::shared_ptr<std::byte> owner;
    std::span<std::byte> device{owner.get(), host.size()};
  };

  /// Against the host's convertor, gaps included.
  void verify(const Workload& workload, bool packs, const std::function<void()>& move) const {
    for (const Side* side : {&memory_, &packed_}) copy_now(side->device.data(), side->host);
    move();
    check_cuda(cudaStreamSynchronize(stream_.get()));
    const Side& written = packs ? packed_ : memory_;
    std::vector<std::byte> expected = written.host;
    packs ? pack(workload.type, memory_.host, expected)
          : unpack(workload.type, packed_.host, expected);
    std::vector<std::byte> actual(expected.size());
    copy_now(actual.data(), written.device);
    if (actual != expected) throw std::runtime_error("wrong bytes");
  }

  /// From the median round.
  double gigabytes_per_second(int64_t bytes, const std::function<void()>& move) const {
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    check_cuda(cudaEventCreate(&start));
    check_cuda(cudaEventCreate(&stop));
    std::vector<float> milliseconds;
    float total = 0;
    while (milliseconds.size() < max_rounds && total < max_timed_milliseconds) {
      move();  // Untimed, so that the GPU is busy while the next calls are queued.
      check_cuda(cudaEventRecord(start, stream_.get()));
      for (int call = 0; call < calls_per_round; ++call) move();
      check_cuda(cudaEventRecord(stop, stream_.get()));
      check_cuda(cudaEventSynchronize(stop));
      check_cuda(cudaEventElapsedTime(&milliseconds.emplace_back(), start, stop));
      total += milliseconds.back();
    }
    check_cuda(cudaEventDestroy(start));
    check_cuda(cudaEventDestroy(stop));
    std::ranges::sort(milliseconds);
    const float median = milliseconds[milliseconds.size() / 2];
    return static_cast<double>(bytes * calls_per_round) / median / 1e6;
  }

  void copy_block(void* block, int64_t position, std::size_t bytes, bool packs) const {
    void* const packed = &packed_.device[position];
    check_cuda(cudaMemcpyAsync(packs ? packed : block, packs ? block : packed, bytes,
                               cudaMemcpyDeviceToDevice, stream_.get()));
  }

  void copy_2d(const Workload& workload, bool packs) const {
    const int64_t row = workload.row_bytes;
    const int64_t pitch = workload.pitch_bytes;
    check_cuda(cudaMemcpy2DAsync((packs ? packed_ : memory_).device.data(), packs ? row : pitch,
                                 (packs ? memory_ : packed_).device.data(), packs ? pitch : row,
                                 row, stream_bytes / row, cudaMemcpyDeviceToDevice, stream_.get()));
  }

  [[nodiscard]] double rate_per_block(const Datatype& type, bool packs) const {
    std::vector<iovec> batch(sampled_blocks);
    Packer packer(type, 1, memory_.device);
    const std::span<iovec> blocks = packer.segments(batch);
    return gigabytes_per_second(packer.position(), [&] {
      for (int64_t position = 0; const auto& [block, bytes] : blocks) {
        copy_block(block, position, bytes, packs);
        position += static_cast<int64_t>(bytes);
      }
    });
  }

  std::shared_ptr<CUstream_st> stream_ = new_stream();
  Side memory_{layout_bytes, 1};
  Side packed_{stream_bytes, 2};
};

void run_all() {
  if (!cuda::available()) throw std::runtime_error("there is no GPU");
  cudaDeviceProp gpu{};
  check_cuda(cudaGetDeviceProperties(&gpu, 0));
  fmt::print(
      "{}, 256 MiB packed. Targets: 80% of cudaMemcpyAsync for blocks from 128 B and for "
      "transposes,\nand 1x cudaMemcpy2DAsync.\n\n"
      "| Layout | Direction | GB/s | Of cudaMemcpyAsync | Over cudaMemcpy2DAsync | Over a copy per "
      "block | Targets |\n|---|---|--:|--:|--:|--:|---|\n",
      gpu.name);
  Bench bench;
  int missed = 0;
  int failed = 0;
  for (const Workload& workload :
       {rows(8), rows(32), rows(128), rows(512), rows(4096), rows(1 << 20),
        Workload{"box of 512 B rows",
                 subarray({1024, 640, 80}, {1024, 512, 64}, {0, 64, 8}, Order::c, float64)},
        list(128, false), list(1024, false), list(256, true), transpose(int8, 16384),
        transpose(float16, 8192), transpose(float32, 8192), transpose(float64, 4096),
        transpose(complex128, 4096), transpose(float32, 4)}) {
    for (const bool packs : {true, false}) {
      fmt::print("| {} | {} | ", workload.name, packs ? "pack" : "unpack");
      std::fflush(stdout);  // A run that is cut short keeps its rows, even in a pipe.
      try {
        missed += bench.run(workload, packs) ? 0 : 1;
      } catch (const std::exception& error) {
        fmt::print("| | | | FAILED: {} |\n", error.what());
        ++failed;
      }
    }
  }
  if (failed != 0) throw std::runtime_error(fmt::format("{} rows failed", failed));
  fmt::print("\nAll results are right. {} rows miss a target.\n", missed);
}

}  // namespace
}  // namespace stridepack::support

int main() try { stridepack::support::run_all(); } catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

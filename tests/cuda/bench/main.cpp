// cuda_bench [FOLDER]: the back end beside CUDA's copies and plain kernels. It exits with 1 if a
// result is wrong or there is no GPU. In FOLDER it leaves what beside_torch.py needs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>

#include "cuda/bench/plain_kernels.hpp"
#include "cuda/bench/workloads.hpp"
#include "cuda/real_cuda.hpp"
#include "stridepack/cuda.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Move = std::function<void()>;

constexpr int rounds = 11;
constexpr int graph_calls = 50;
constexpr double round_microseconds = 1500;

/// One workload, as each contender moves it.
struct Contenders {
  int64_t traffic_bytes = 0;  ///< Of the elements that are read and written.
  Move ours;
  std::vector<Move> kernels;
  Move memcpy;       ///< Empty unless one of CUDA's copies can do it.
  std::string json;  ///< Members that describe it.
};

int element_bytes(Dtype dtype) { return bits(dtype) / 8; }

plain::Strides joined_axes(const ViewCopy& copy) {
  const auto stride = [](const Layout& layout, int axis) {
    return static_cast<int>(layout.strides_bits()[axis] / bits(layout.dtype()));
  };
  std::vector<int> order(copy.to.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) { return std::abs(stride(copy.to, axis)); });
  plain::Strides s;
  for (const int axis : order) {
    const auto length = static_cast<unsigned>(copy.to.shape()[axis]);
    const int last = s.rank - 1;
    if (length == 1) continue;
    if (last >= 0 && stride(copy.from, axis) == s.from[last] * int64_t{s.lengths[last]} &&
        stride(copy.to, axis) == s.to[last] * int64_t{s.lengths[last]}) {
      s.lengths[last] *= length;
      continue;
    }
    s.lengths[s.rank] = length;
    s.from[s.rank] = stride(copy.from, axis);
    s.to[s.rank++] = stride(copy.to, axis);
  }
  return s;
}

/// By cudaMemcpyAsync, cudaMemcpy2DAsync or cudaMemcpy3DAsync.
Move as_memcpy(const plain::Buffers& b, const plain::Strides& s, std::size_t bytes) {
  constexpr cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
  const int y = s.from[0] == 1 && s.to[0] == 1 ? 1 : 0;
  const std::size_t width = y == 1 ? bytes * s.lengths[0] : bytes;
  if (s.rank == y) return [=] { check_cuda(cudaMemcpyAsync(b.to, b.from, width, kind, b.stream)); };
  for (const int* strides : {s.from, s.to}) {
    if (s.rank > y + 2 || strides[y] <= 0 || strides[y] * bytes < width) return {};
    if (s.rank == y + 2 && (strides[y + 1] % strides[y] != 0 ||
                            std::cmp_less(strides[y + 1] / strides[y], s.lengths[y]))) {
      return {};
    }
  }
  if (s.rank == y + 1) {
    return [=] {
      check_cuda(cudaMemcpy2DAsync(b.to, s.to[y] * bytes, b.from, s.from[y] * bytes, width,
                                   s.lengths[y], kind, b.stream));
    };
  }
  const auto pitched = [&](const void* start, const int* strides) {
    return cudaPitchedPtr{const_cast<void*>(start), strides[y] * bytes, width,
                          static_cast<std::size_t>(strides[y + 1] / strides[y])};
  };
  cudaMemcpy3DParms box{};
  box.srcPtr = pitched(b.from, s.from);
  box.dstPtr = pitched(b.to, s.to);
  box.extent = {width, s.lengths[y], s.lengths[y + 1]};
  box.kind = kind;
  return [=] { check_cuda(cudaMemcpy3DAsync(&box, b.stream)); };
}

std::string layout_json(const Layout& layout) {
  return fmt::format(R"({{"dtype": "{}", "shape": {}, "strides_bits": {}, "offset_bits": {}}})",
                     name(layout.dtype()), layout.shape(), layout.strides_bits(),
                     layout.offset_bits());
}

class Bench {
 public:
  explicit Bench(std::filesystem::path folder) : folder_(std::move(folder)) {
    if (!folder_.empty()) records_.open(folder_ / "rows.jsonl");
  }

  /// Prints the rest of a row, and returns the speed over the best peer's.
  double run(const Workload& workload) {
    const Contenders all =
        std::visit([&](const auto& move) { return prepare(move); }, workload.move);
    verify(all);
    const Move same_traffic = [&] {
      check_cuda(cudaMemcpyAsync(to_.data(), from_.data(), all.traffic_bytes / 2,
                                 cudaMemcpyDeviceToDevice, stream_.get()));
    };
    std::vector<Move> moves = {all.ours, same_traffic, all.memcpy};
    moves.insert(moves.end(), all.kernels.begin(), all.kernels.end());
    const int calls = workload.in_graph ? graph_calls : 1;
    for (Move& move : moves) {
      if (move && workload.in_graph) move = captured(move);
    }
    std::vector<double> times = microseconds(moves);
    for (double& time : times) time /= calls;
    const double ours = times[0];
    const double copy = times[1];
    const double memcpy = times[2];
    const double kernel = *std::min_element(times.begin() + 3, times.end());
    fmt::print("{:.1f} | {:.0f}% | {} | {:.2f} |\n", ours, 100 * copy / ours,
               all.memcpy ? fmt::format("{:.2f}", memcpy / ours) : "", kernel / ours);
    records_ << fmt::format(R"({{"group": "{}", "name": "{}", "ours": {}, "copy": {}, )"
                            R"("kernel": {}, "memcpy": {}, "calls": {}, {}}})",
                            workload.group, workload.name, ours, copy, kernel,
                            all.memcpy ? fmt::to_string(memcpy) : "null", calls, all.json)
             << '\n';
    return std::min(kernel, memcpy) / ours;
  }

 private:
  /// Finite values, since CUDA's conversions keep no payload of a NaN.
  void fill_source(Dtype dtype) const {
    const bool casts = dtype != Dtype::float32;
    constexpr int64_t floats = buffer_bytes / 4;
    plain::fill(reinterpret_cast<float*>((casts ? to_ : from_).data()), floats);
    if (!casts) return;
    const auto count = static_cast<unsigned>(std::min(floats, buffer_bytes / element_bytes(dtype)));
    plain::cast({to_.data(), from_.data(), nullptr}, {1, {count}, {1}, {1}}, Dtype::float32, dtype);
  }

  Contenders prepare(const ViewCopy& copy) const {
    const Dtype from = copy.from.dtype();
    const Dtype to = copy.to.dtype();
    fill_source(from == to ? Dtype::float32 : from);
    const plain::Buffers buffers{&from_[copy.from.offset_bits() / 8],
                                 &to_[copy.to.offset_bits() / 8], stream_.get()};
    const plain::Strides s = joined_axes(copy);
    Contenders all;
    all.traffic_bytes = copy.from.size_bytes() + copy.to.size_bytes();
    all.json = fmt::format(R"("from": {}, "to": {})", layout_json(copy.from), layout_json(copy.to));
    all.ours = [read = View(from_, copy.from), written = View(to_, copy.to),
                stream = stream_.get()] { cuda::copy(read, written, stream); };
    if (from != to) {
      all.kernels.emplace_back([=] { plain::cast(buffers, s, from, to); });
      return all;
    }
    const int bytes = element_bytes(to);
    all.kernels.emplace_back([=] { plain::copy(buffers, s, bytes); });
    if (s.rank <= 3 && s.to[0] == 1 && s.from[1] == 1 && s.lengths[2] <= UINT16_MAX) {
      all.kernels.emplace_back([=] { plain::transpose(buffers, s, bytes); });
    }
    all.memcpy = as_memcpy(buffers, s, bytes);
    return all;
  }

  Contenders prepare(const Message& message) {
    fill_source(Dtype::float32);
    const int bytes = element_bytes(message.dtype);
    const int64_t row_bytes = bytes * message.row_elements;
    std::vector<int> list;
    std::vector<iovec> batch(4096);
    for (Packer packer(message.type, 1, from_); packer.position() < message.type.size();) {
      for (const auto& [block, length] : packer.segments(batch)) {
        const int64_t first = (static_cast<std::byte*>(block) - from_.data()) / row_bytes;
        for (int64_t i = 0; i < static_cast<int64_t>(length) / row_bytes; ++i) {
          list.push_back(static_cast<int>(first + i));
        }
      }
    }
    const std::span list_bytes = std::as_bytes(std::span(list));
    const std::shared_ptr<std::byte> uploaded = new_device_memory(std::ssize(list_bytes));
    copy_now(uploaded.get(), list_bytes);
    const std::string file = fmt::format("list{}", ++lists_);
    if (!folder_.empty()) {
      std::ofstream(folder_ / file)
          .write(reinterpret_cast<const char*>(list.data()), std::ssize(list_bytes));
    }
    const plain::Rows rows{
        static_cast<unsigned>(message.count), static_cast<unsigned>(message.type.ub() / row_bytes),
        static_cast<unsigned>(list.size()), static_cast<unsigned>(message.row_elements),
        reinterpret_cast<const int*>(uploaded.get())};
    Contenders all;
    all.traffic_bytes = 2 * message.count * message.type.size();
    all.json =
        fmt::format(R"("list": "{}", "dtype": "{}", "shape": [{}, {}, {}], "packs": {})", file,
                    name(message.dtype), rows.items, rows.slots, rows.row_elements, message.packs);
    all.ours = [&message, this] {
      message.packs ? cuda::pack(message.type, message.count, from_, to_, stream_.get())
                    : cuda::unpack(message.type, message.count, from_, to_, stream_.get());
    };
    all.kernels.emplace_back([&message, this, rows, bytes, uploaded] {
      plain::move_rows({from_.data(), to_.data(), stream_.get()}, rows, bytes, message.packs);
    });
    return all;
  }

  /// Each peer must leave the same bytes as the back end, gaps included.
  void verify(const Contenders& all) const {
    const auto move_once = [&](const Move& move) {
      check_cuda(cudaMemset(to_.data(), 0x5a, buffer_bytes));
      check_cuda(cudaDeviceSynchronize());
      move();
      check_cuda(cudaGetLastError());
      check_cuda(cudaDeviceSynchronize());
    };
    move_once(all.ours);
    copy_now(saved_.get(), to_);
    std::vector<Move> peers = all.kernels;
    if (all.memcpy) peers.push_back(all.memcpy);
    for (const Move& peer : peers) {
      move_once(peer);
      int differ = 0;
      copy_now(flag_.get(), std::as_bytes(std::span(&differ, 1)));
      plain::compare(saved_.get(), to_.data(), buffer_bytes / 4,
                     reinterpret_cast<int*>(flag_.get()));
      copy_now(&differ, {flag_.get(), sizeof differ});
      if (differ != 0) throw std::runtime_error("wrong bytes");
    }
  }

  [[nodiscard]] Move captured(const Move& move) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
    for (int call = 0; call < graph_calls; ++call) move();
    check_cuda(cudaStreamEndCapture(stream_.get(), &graph));
    check_cuda(cudaGraphInstantiate(&executable, graph));
    check_cuda(cudaGraphDestroy(graph));
    return [owner = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy), this] {
      check_cuda(cudaGraphLaunch(owner.get(), stream_.get()));
    };
  }

  /// For each of some calls in a row, so it is the host's time if that is the longer.
  double microseconds(const Move& move, int calls) const {
    const auto start = new_event();
    const auto stop = new_event();
    move();  // Untimed, so that the GPU is busy while the next calls are queued.
    check_cuda(cudaEventRecord(start.get(), stream_.get()));
    for (int call = 0; call < calls; ++call) move();
    check_cuda(cudaEventRecord(stop.get(), stream_.get()));
    check_cuda(cudaEventSynchronize(stop.get()));
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
    return 1e3 * milliseconds / calls;
  }

  /// From the median of rounds in which the moves take turns. An empty move takes forever, and a
  /// very slow one is timed only once.
  [[nodiscard]] std::vector<double> microseconds(const std::vector<Move>& moves) const {
    std::vector<std::vector<double>> samples;
    samples.reserve(moves.size());
    for (const Move& move : moves) samples.push_back({move ? microseconds(move, 1) : INFINITY});
    for (int round = 1; round < rounds; ++round) {
      for (std::size_t i = 0; i < moves.size(); ++i) {
        const double last = samples[i].back();
        if (last > rounds * round_microseconds) continue;
        const auto calls = static_cast<int>(std::ceil(round_microseconds / last));
        samples[i].push_back(microseconds(moves[i], calls));
      }
    }
    std::vector<double> medians;
    for (std::vector<double>& times : samples) {
      std::ranges::sort(times);
      medians.push_back(times[times.size() / 2]);
    }
    return medians;
  }

  std::filesystem::path folder_;
  std::ofstream records_;
  int lists_ = 0;
  std::shared_ptr<CUstream_st> stream_ = new_stream();
  std::shared_ptr<std::byte> flag_ = new_device_memory(sizeof(int));
  std::shared_ptr<std::byte> saved_ = new_device_memory(buffer_bytes);
  std::shared_ptr<std::byte> sides_[2] = {new_device_memory(buffer_bytes),
                                          new_device_memory(buffer_bytes)};
  std::span<std::byte> from_{sides_[0].get(), buffer_bytes};
  std::span<std::byte> to_{sides_[1].get(), buffer_bytes};
};

void run_all(const char* folder) {
  if (!cuda::available()) throw std::runtime_error("there is no GPU");
  cudaDeviceProp gpu{};
  check_cuda(cudaGetDeviceProperties(&gpu, 0));
  fmt::print(
      "{}\n\n| Group | Move | us | Of a copy | Over cudaMemcpy | Over a plain kernel |\n"
      "|---|---|--:|--:|--:|--:|\n",
      gpu.name);
  Bench bench(folder);
  std::map<std::string, std::vector<double>> groups;
  int failed = 0;
  for (const Workload& workload : workloads()) {
    fmt::print("| {} | {} | ", workload.group, workload.name);
    std::fflush(stdout);  // A run that is cut short keeps its rows, even in a pipe.
    try {
      groups[workload.group].push_back(bench.run(workload));
    } catch (const std::exception& error) {
      fmt::print("| | | FAILED: {} |\n", error.what());
      ++failed;
    }
  }
  if (failed != 0) throw std::runtime_error(fmt::format("{} rows failed", failed));
  fmt::print("\nAll results are right. Speed over the better peer's:\n");
  for (const auto& [group, ratios] : groups) {
    double logs = 0;
    for (const double ratio : ratios) logs += std::log(ratio);
    fmt::print("{}: {:.2f} in the geometric mean, {:.2f} at worst\n", group,
               std::exp(logs / static_cast<double>(ratios.size())), std::ranges::min(ratios));
  }
}

}  // namespace
}  // namespace stridepack::support

int main(int argc, char** argv) try {
  stridepack::support::run_all(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

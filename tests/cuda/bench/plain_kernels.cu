#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <stdexcept>
#include <type_traits>

#include "cuda/bench/plain_kernels.hpp"

namespace stridepack::support::plain {
namespace {

constexpr unsigned threads = 256;

unsigned blocks_for(std::int64_t count) { return static_cast<unsigned>((count - 1) / threads + 1); }

__device__ unsigned thread_number() { return blockIdx.x * threads + threadIdx.x; }

template <class Visit>
void with_element(int bytes, const Visit& visit) {
  if (bytes == 1) return visit(std::uint8_t{});
  if (bytes == 2) return visit(std::uint16_t{});
  if (bytes == 4) return visit(std::uint32_t{});
  if (bytes == 8) return visit(std::uint64_t{});
  visit(uint4{});
}

template <class From, class To, int rank>
__global__ void strided(const From* __restrict__ from, To* __restrict__ to, Strides strides,
                        unsigned count) {
  unsigned rest = thread_number();
  if (rest >= count) return;
  int read = 0;
  int written = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const int index = axis + 1 < rank ? rest % strides.lengths[axis] : rest;
    rest /= strides.lengths[axis];
    read += index * strides.from[axis];
    written += index * strides.to[axis];
  }
  if constexpr (std::is_same_v<From, To>) {
    to[written] = from[read];
  } else {
    to[written] = To(static_cast<float>(from[read]));
  }
}

template <class From, class To, int rank = Strides::max_rank>
void launch_strided(const Buffers& buffers, const Strides& strides) {
  if constexpr (rank > 1) {
    if (strides.rank < rank) return launch_strided<From, To, rank - 1>(buffers, strides);
  }
  unsigned count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= strides.lengths[axis];
  strided<From, To, rank><<<blocks_for(count), threads, 0, buffers.stream>>>(
      static_cast<const From*>(buffers.from), static_cast<To*>(buffers.to), strides, count);
}

template <class T>
__global__ void tiled(const T* __restrict__ from, T* __restrict__ to, Strides strides,
                      unsigned across) {
  __shared__ T tile[32][33];
  const int row = blockIdx.x / across * 32;
  const int column = blockIdx.x % across * 32;
  const int x = threadIdx.x;
  from += static_cast<int>(blockIdx.y) * strides.from[2];
  to += static_cast<int>(blockIdx.y) * strides.to[2];
  for (int i = 0, y = threadIdx.y; i < 4; ++i, y += 8) {
    if (row + x < strides.lengths[1] && column + y < strides.lengths[0]) {
      tile[y][x] = from[(column + y) * strides.from[0] + row + x];
    }
  }
  __syncthreads();
  for (int i = 0, y = threadIdx.y; i < 4; ++i, y += 8) {
    if (row + y < strides.lengths[1] && column + x < strides.lengths[0]) {
      to[(row + y) * strides.to[1] + column + x] = tile[x][y];
    }
  }
}

template <class T, bool packs>
__global__ void listed(const T* __restrict__ from, T* __restrict__ to, Rows rows, unsigned count) {
  const unsigned packed = thread_number();
  if (packed >= count) return;
  const unsigned row = rows.row_elements == 1 ? packed : packed / rows.row_elements;
  const unsigned item = rows.items == 1 ? 0 : row / rows.listed;
  const unsigned slot = item * rows.slots + rows.list[row - item * rows.listed];
  const unsigned spread = packed + (slot - row) * rows.row_elements;
  to[packs ? packed : spread] = from[packs ? spread : packed];
}

__global__ void fill_hashed(float* values, unsigned count) {
  const unsigned i = thread_number();
  const unsigned hash = (i * 0x9e3779b9 ^ i * 0x9e3779b9 >> 15) * 0x85ebca6b;
  if (i < count) values[i] = static_cast<float>(static_cast<int>(hash)) * 0x1p-30F;
}

__global__ void compare_words(const int* a, const int* b, unsigned count, int* differ) {
  const unsigned i = thread_number();
  if (i < count && a[i] != b[i]) *differ = 1;
}

}  // namespace

void copy(const Buffers& buffers, const Strides& strides, int element_bytes) {
  with_element(element_bytes, [&]<class T>(T) { launch_strided<T, T>(buffers, strides); });
}

void cast(const Buffers& buffers, const Strides& strides, Dtype from, Dtype to) {
  const auto with_type = [](Dtype dtype, const auto& visit) {
    if (dtype == Dtype::float8_e4m3fn) return visit(__nv_fp8_e4m3{});
    if (dtype == Dtype::float16) return visit(__half{});
    if (dtype == Dtype::bfloat16) return visit(__nv_bfloat16{});
    visit(double{});
  };
  constexpr int rank = 3;
  if (strides.rank > rank || (from != Dtype::float32 && to != Dtype::float32)) {
    throw std::runtime_error("no plain kernel is compiled for this cast");
  }
  if (from == Dtype::float32) {
    with_type(to, [&]<class T>(T) { launch_strided<float, T, rank>(buffers, strides); });
  } else {
    with_type(from, [&]<class T>(T) { launch_strided<T, float, rank>(buffers, strides); });
  }
}

void transpose(const Buffers& buffers, const Strides& strides, int element_bytes) {
  const unsigned across = (strides.lengths[0] + 31) / 32;
  const dim3 grid(across * ((strides.lengths[1] + 31) / 32),
                  strides.rank == 3 ? strides.lengths[2] : 1);
  with_element(element_bytes, [&]<class T>(T) {
    tiled<<<grid, dim3(32, 8), 0, buffers.stream>>>(static_cast<const T*>(buffers.from),
                                                    static_cast<T*>(buffers.to), strides, across);
  });
}

void move_rows(const Buffers& buffers, const Rows& rows, int element_bytes, bool packs) {
  const unsigned count = rows.items * rows.listed * rows.row_elements;
  with_element(element_bytes, [&]<class T>(T) {
    const auto kernel = packs ? listed<T, true> : listed<T, false>;
    kernel<<<blocks_for(count), threads, 0, buffers.stream>>>(
        static_cast<const T*>(buffers.from), static_cast<T*>(buffers.to), rows, count);
  });
}

void fill(float* values, std::int64_t count) {
  fill_hashed<<<blocks_for(count), threads>>>(values, static_cast<unsigned>(count));
}

void compare(const void* a, const void* b, std::int64_t words, int* differ) {
  compare_words<<<blocks_for(words), threads>>>(
      static_cast<const int*>(a), static_cast<const int*>(b), static_cast<unsigned>(words), differ);
}

}  // namespace stridepack::support::plain

// The kernels that one would write by hand for a single layout. Each gives a thread one element,
// is compiled for the element's type and the rank, and has 32-bit indices.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "stridepack/dtype.hpp"

namespace stridepack::support::plain {

struct Buffers {
  const void* from;
  void* to;
  cudaStream_t stream;
};

/// In elements, and innermost first in the destination.
struct Strides {
  static constexpr int max_rank = 5;
  int rank = 0;
  unsigned lengths[max_rank] = {};
  int from[max_rank] = {};
  int to[max_rank] = {};
};

void copy(const Buffers& buffers, const Strides& strides, int element_bytes);
/// With CUDA's conversions. Throws for a pair that it is not compiled for.
void cast(const Buffers& buffers, const Strides& strides, Dtype from, Dtype to);
/// The textbook's padded tiles of 32 by 32, for up to three axes of which the source runs along the
/// second.
void transpose(const Buffers& buffers, const Strides& strides, int element_bytes);

/// Of each of `items` times `slots` rows, those in a list on the device.
struct Rows {
  unsigned items;
  unsigned slots;
  unsigned listed;
  unsigned row_elements;
  const int* list;
};

void move_rows(const Buffers& buffers, const Rows& rows, int element_bytes, bool packs);

/// Floats of up to 2 in magnitude.
void fill(float* values, std::int64_t count);
/// Sets a flag on the device if the words differ.
void compare(const void* a, const void* b, std::int64_t words, int* differ);

}  // namespace stridepack::support::plain

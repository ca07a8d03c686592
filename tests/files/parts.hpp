// Parts of stored tensors, and what reading them must give.
#pragma once

#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "stridepack/tensor_file.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// The oracle: one element after another.
inline void move_elements(const std::string& from, const Layout& source, std::string& to,
                          const Layout& destination) {
  const int width = bits(source.dtype());
  const auto walk = [&](const auto& self, int axis, std::int64_t in, std::int64_t out) -> void {
    if (axis < source.rank()) {
      for (std::int64_t i = 0; i < source.shape()[axis]; ++i) {
        self(self, axis + 1, in + (i * source.strides_bits()[axis]),
             out + (i * destination.strides_bits()[axis]));
      }
    } else if (width % 8 == 0) {
      std::memcpy(&to[out / 8], &from[in / 8], width / 8);
    } else {
      for (int i = 0; i < width; ++i, ++in, ++out) {
        const int bit = from[in / 8] >> (in % 8) & 1;
        to[out / 8] = static_cast<char>((to[out / 8] & ~(1 << out % 8)) | bit << out % 8);
      }
    }
  };
  walk(walk, 0, source.offset_bits(), destination.offset_bits());
}

inline std::string in_c_order(const std::string& memory, const Layout& layout) {
  const Layout gapless(layout.dtype(), layout.shape());
  std::string packed(gapless.size_bytes(), 0);
  move_elements(memory, layout, packed, gapless);
  return packed;
}

inline std::vector<int> random_axes(Random& random, int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  random.shuffle(axes);
  return axes;
}

inline StoredTensor random_part(Random& random, StoredTensor tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t length = tensor.shape()[axis];
    if (random.one_in(3)) continue;
    tensor =
        tensor.slice(axis, {random.between(0, length / 2), random.between(length / 2, length) + 1})
            .slice(axis, {.step = random.pick({1, 1, -1, -1, 2, -3, 50, -1000})});
  }
  if (tensor.rank() < max_rank && random.one_in(4)) {
    tensor = tensor.new_axis(0);
    Shape shape = tensor.shape();
    shape[0] = 3;
    tensor = tensor.broadcast(shape);
  }
  return random.one_in(2) ? tensor : tensor.permute(random_axes(random, tensor.rank()));
}

}  // namespace stridepack::support

// One deflate stream, made on several threads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/scratch.hpp"

namespace stridepack::detail {

class Deflater {
 public:
  /// The stream's next part, which is valid until the next call. It does not depend on `threads`.
  /// `bytes` is not empty.
  std::span<const std::byte> operator()(std::span<const std::byte> bytes, bool last, int threads);

 private:
  static constexpr int max_threads = 8;

  Scratch output_;
  std::array<Scratch, max_threads> tables_;
};

}  // namespace stridepack::detail

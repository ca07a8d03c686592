// The choice of a kernel, its word and its grid. Each function throws `limit` for more words than a
// grid holds, which takes at least 4 TiB.
#pragma once

#include "cuda/launch.hpp"
#include "cuda/nest.hpp"

namespace stridepack::detail::gpu {

/// Bytes of a stream, from `begin` to before `end`. It is not empty.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
};

/// Tiles for a transpose, and words otherwise.
Launch plan_strides(StrideNest nest, Range range);

/// `origins` are where the stream's position 0 lies on each side. The program allows words up to
/// `word_bytes`. If each word can have one of `device_threads`, it does, and the move ends sooner.
template <class Index>
Launch plan_program(const ProgramTables<Index>& program, uint32_t word_bytes, Direction direction,
                    Sides<Address> origins, Range range, int64_t device_threads);

/// The blocks are single elements. Throws `invalid_argument` if they are not aligned.
Launch plan_cast(StrideNest nest, const FloatCast& cast);

}  // namespace stridepack::detail::gpu

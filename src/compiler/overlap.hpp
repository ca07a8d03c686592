// Whether a layout holds some byte twice.
#pragma once

#include <cstdint>

#include "compiler/compiler.hpp"

namespace stridepack::detail {

inline constexpr std::int64_t overlap_budget_blocks = std::int64_t{1} << 22;

struct Overlap {
  enum class Verdict : std::uint8_t { none, found, undecided };

  Verdict verdict = Verdict::none;
  std::int64_t offset = 0;  ///< Of a byte that was found twice.
};

/// Judges the first `bytes` of the stream, which end on a whole unit of the root unless the root
/// is a single block. The exact test looks at `budget_blocks`, and 8 more for each descriptor and
/// table entry.
Overlap find_overlap(const Program& program, std::int64_t bytes,
                     std::int64_t budget_blocks = overlap_budget_blocks);

}  // namespace stridepack::detail

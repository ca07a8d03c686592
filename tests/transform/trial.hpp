// Comparing a convertor that has stages with the naive versions of them.
#pragma once

#include <cstdint>
#include <string>

#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// `Options`, with hooks that the trial supplies.
struct Features {
  Checksum checksum = Checksum::none;
  Encoding encoding = Encoding::native;
  Reduction reduction = Reduction::none;
  int threads = 1;
  bool copy_hook = false;
  bool checksum_hook = false;
};

/// Packs and unpacks on every instruction set, at once and in random fragments, against guard
/// pages. Returns the first difference, with its circumstances, or an empty string. The items must
/// not overlap.
[[nodiscard]] std::string check_stages(const Datatype& type, std::int64_t count,
                                       const Features& features, Random& random);

}  // namespace stridepack::support

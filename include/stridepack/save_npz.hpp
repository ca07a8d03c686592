// Saving arrays to NumPy's zip archives, in bounded memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/save.hpp"

namespace stridepack {

struct NamedArray {
  std::string name;
  Source view;
  /// What to store it as, if not as its own dtype.
  std::optional<Dtype> dtype = std::nullopt;
  /// Unless it is empty, the view holds records, as for `save_records`, and takes no dtype.
  std::string descr = {};
  /// Of its elements in the file, if not the output's.
  std::optional<Order> order = std::nullopt;
};

enum class Compression : std::uint8_t { none, deflate };

/// Writes .npz, as the other saves do their formats. A stream takes two passes over the arrays.
/// Throws `invalid_argument` for a name that is given twice, is another's with ".npy", is not UTF-8
/// or has a control character, and `limit` if a name or the metadata has over 64 KiB.
STRIDEPACK_API void save_npz(const Output& output, const std::vector<NamedArray>& arrays,
                             const Metadata& metadata = {},
                             Compression compression = Compression::none,
                             const CopyOptions& options = {}, const Poll& poll = {});

}  // namespace stridepack

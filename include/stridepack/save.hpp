// Saving tensors to safetensors and .npy files, from any view in bounded memory.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"
#include "stridepack/stored_tensor.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack {

struct NamedTensor {
  std::string name;
  View view;
  /// What to store it as, if not as its own dtype.
  std::optional<Dtype> dtype = std::nullopt;
};

// A save replaces `path` atomically and durably. After any error the old file is as it was. The
// format is that of the function, whatever the path ends in, and a dtype that it lacks throws
// `invalid_argument`. Unless the options say otherwise, a cast that overflows throws `value`.

/// Writes safetensors. The bytes do not depend on the order or the strides of the tensors. Throws
/// `invalid_argument` for text that is not UTF-8, a name given twice, or the name `__metadata__`.
STRIDEPACK_API void save(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors,
                         const Metadata& metadata = {}, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy in C order, as `dtype` or as the view's own.
STRIDEPACK_API void save(const std::filesystem::path& path, const View& view,
                         std::optional<Dtype> dtype = std::nullopt, const CopyOptions& options = {},
                         const Poll& poll = {});

/// Writes .npy with elements of any NumPy type but objects. `records` is `uint8`, and its last axis
/// runs over the bytes of one element. `descr` is a Python literal in UTF-8, as from
/// `repr(numpy.lib.format.dtype_to_descr(dtype))`. Throws `invalid_argument` if they do not agree.
STRIDEPACK_API void save_records(const std::filesystem::path& path, const View& records,
                                 std::string_view descr, const CopyOptions& options = {},
                                 const Poll& poll = {});

}  // namespace stridepack

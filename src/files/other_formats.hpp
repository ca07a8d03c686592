// The files that users find where they expect tensors.
#pragma once

#include <cstdint>
#include <string_view>

namespace stridepack::detail {

/// Without any byte order mark of UTF-8, and the blanks after it.
std::string_view start_of_text(std::string_view text);

/// By its suffix, in either case: whether it may be a pickle, as PyTorch's checkpoints are.
bool is_named_as_pickle(std::string_view name);
/// Likewise, for those and any other known format that is not safetensors, .npy or .npz.
bool is_named_as_other_format(std::string_view name);

/// Throws `format` with what a file that has neither format seems to be, or `limit` if that is
/// safetensors with a header of many gigabytes. `start` is its first few hundred bytes.
[[noreturn]] void refuse_other_format(std::string_view start, std::int64_t file_bytes);

}  // namespace stridepack::detail

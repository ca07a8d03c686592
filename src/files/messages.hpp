// What the errors about tensor files have in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stridepack/error.hpp"

namespace stridepack::detail {

/// Throws `format` unless the file is long enough for `what`, which ends at `end_byte`.
void require_not_truncated(std::string_view what, std::int64_t end_byte, std::int64_t file_bytes);

/// Throws `format` if the file goes on after its data.
void require_no_trailing_bytes(std::int64_t end_byte, std::int64_t file_bytes);

/// Text from a file or a caller as a message gives it: quoted, escaped and cut short.
std::string excerpt(std::string_view text);

/// Whether it is UTF-8 without control characters.
bool is_plain_name(std::string_view name);

/// Calls `work`, and puts `subject()` before the message of an error that is no `IoError`.
template <class Subject, class Work>
auto with_subject(const Subject& subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    throw Error(error.code(), subject() + ": " + error.what());
  }
}

}  // namespace stridepack::detail

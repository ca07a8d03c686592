#include "files/messages.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cstddef>

#include "base/fail.hpp"

namespace stridepack::detail {

void require_not_truncated(std::string_view what, std::int64_t end_byte, std::int64_t file_bytes) {
  if (end_byte <= file_bytes) return;
  fail(ErrorCode::format,
       "it is truncated, as by an unfinished download or copy: it has {} bytes, but its {} ends at "
       "byte {}",
       file_bytes, what, end_byte);
}

void require_no_trailing_bytes(std::int64_t end_byte, std::int64_t file_bytes) {
  if (end_byte >= file_bytes) return;
  fail(ErrorCode::format, "it has {} trailing bytes after its data", file_bytes - end_byte);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most_bytes = 200;
  // A character that does not fit is cut, and so not valid.
  const std::string_view start = text.substr(0, most_bytes);
  const std::string_view shown = start.substr(0, utf8::find_invalid(start));
  return fmt::format("{:?}{}", shown, shown.size() == text.size() ? "" : "...");
}

bool is_plain_name(std::string_view name) {
  return utf8::is_valid(name) &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

}  // namespace stridepack::detail

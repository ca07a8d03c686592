#include "files/wording.hpp"

#include <fmt/format.h>

#include <cstddef>

#include "base/fail.hpp"
#include "base/utf8.hpp"

namespace stridepack::detail {

void require_not_truncated(std::string_view what, std::int64_t end_byte, std::int64_t file_bytes) {
  if (end_byte <= file_bytes) return;
  fail(ErrorCode::format,
       "it is truncated, as by an unfinished download or copy: it has {} bytes, but its {} ends at "
       "byte {}",
       file_bytes, what, end_byte);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most_bytes = 200;
  std::string_view rest = text;
  while (!rest.empty() && text.size() - rest.size() < most_bytes && take_code_point(rest)) {
  }
  return fmt::format("{:?}{}", text.substr(0, text.size() - rest.size()),
                     rest.empty() ? "" : "...");
}

}  // namespace stridepack::detail

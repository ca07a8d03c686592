#include <algorithm>
#include <stdexcept>

#include "base/utf8.hpp"
#include "fuzz/targets.hpp"

namespace stridepack::fuzz {

void check_refusal(const support::Refusal& thrown, std::initializer_list<ErrorCode> codes) {
  constexpr std::size_t max_message_bytes = 4096;
  bool right = std::ranges::find(codes, thrown.code) != codes.end() &&
               thrown.message.size() <= max_message_bytes;
  for (std::string_view rest = thrown.message; right && !rest.empty();) {
    right = detail::take_code_point(rest).value_or(0) >= ' ';
  }
  if (!right) throw std::runtime_error("the wrong kind of error: " + thrown.message);
}

}  // namespace stridepack::fuzz

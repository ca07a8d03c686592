#include <utf8.h>

#include <algorithm>
#include <stdexcept>

#include "fuzz/targets.hpp"

namespace stridepack::fuzz {

void check_refusal(const support::Refusal& thrown, std::initializer_list<ErrorCode> codes) {
  constexpr std::size_t max_message_bytes = 4096;
  const bool right = std::ranges::find(codes, thrown.code) != codes.end() &&
                     thrown.message.size() <= max_message_bytes && utf8::is_valid(thrown.message) &&
                     std::ranges::none_of(thrown.message, [](unsigned char c) { return c < ' '; });
  if (!right) throw std::runtime_error("the wrong kind of error: " + thrown.message);
}

}  // namespace stridepack::fuzz

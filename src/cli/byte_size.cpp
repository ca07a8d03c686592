#include "byte_size.hpp"

#include <charconv>
#include <cmath>
#include <string>

#include "base/spelling.hpp"

namespace stridepack::cli {

std::optional<std::int64_t> parse_byte_size(std::string_view text) {
  double bytes = 0;
  const char* const begin = text.data();
  const auto [stop, error] = std::from_chars(begin, begin + text.size(), bytes);
  if (error != std::errc()) return std::nullopt;
  std::string unit = detail::lower_case(text.substr(stop - begin));
  unit.erase(0, unit.find_first_not_of(' '));
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const std::size_t power = std::string_view("kmgt").find(unit.front());
    const bool binary = unit.substr(1) == "i";
    if (power == std::string_view::npos || (unit.size() > 1 && !binary)) return std::nullopt;
    bytes *= std::pow(binary ? 1024 : 1000, power + 1);
  }
  return bytes >= 1 && bytes < 0x1p63 ? std::optional(std::llround(bytes)) : std::nullopt;
}

}  // namespace stridepack::cli

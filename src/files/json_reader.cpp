#include "files/json_reader.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

/// As in the reference implementation of safetensors.
constexpr int max_json_depth = 128;
/// The message of a syntax error spells out each one since the last token, in 8 bytes.
constexpr std::size_t max_json_breaks = 1'000'000;

}  // namespace

void JsonReader::parse(std::string_view json) {
  json = json.substr(0, json.find_last_not_of(" \t\r\n") + 1);
  // The parser would take a zero for the end.
  std::size_t breaks = 0;
  for (const char& c : json) {
    if (c == '\0') {
      fail(ErrorCode::format, "{} is not valid JSON at byte {}: a zero byte", subject_,
           first_byte_ + (&c - json.data()));
    }
    if (c == '"') breaks = 0;
    if (static_cast<std::uint8_t>(c) < ' ' && ++breaks > max_json_breaks) {
      fail(ErrorCode::limit, "{} has more than {} line breaks and tabs between two strings",
           subject_, max_json_breaks);
    }
  }
  nlohmann::json::sax_parse(json, this);
}

bool JsonReader::parse_error(std::size_t position, const std::string& /*token*/,
                             const nlohmann::json::exception& error) {
  // The library's message is "[identifier] place: cause; last read: a token of any length".
  std::string_view cause = error.what();
  cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
  cause.remove_prefix(cause.find(cause.find(": ") == std::string_view::npos ? "] " : ": ") + 2);
  fail(ErrorCode::format, "{} is not valid JSON at byte {}: {}", subject_,
       first_byte_ + position - 1, cause);
}

bool JsonReader::descend() {
  if (++depth_ > max_json_depth) {
    fail(ErrorCode::limit, "{} nests more than {} deep", subject_, max_json_depth);
  }
  return true;
}

bool JsonReader::ascend() {
  --depth_;
  return true;
}

}  // namespace stridepack::detail

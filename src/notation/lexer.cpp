#include "notation/lexer.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "base/abridged.hpp"
#include "base/fail.hpp"
#include "base/spelling.hpp"

namespace stridepack::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\uFEFF";

/// What text picks up in editors, web pages and PDFs. The dashes are the minus sign and en dash.
constexpr std::array wide_blanks{byte_order_mark, "\u00A0"sv, "\u2002"sv, "\u2003"sv, "\u2007"sv,
                                 "\u2009"sv,      "\u200B"sv, "\u202F"sv, "\u3000"sv};
constexpr std::array signs{"-"sv, "+"sv, "\u2212"sv, "\u2013"sv};

// Not <cctype>, whose answers depend on the locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_word(char c) { return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_'; }
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_printable(char c) { return c > ' ' && c <= '~'; }
bool is_ascii(char c) { return (c & 0x80) == 0; }

std::size_t leading(std::string_view text, auto belongs) {
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

/// The length of the one of `prefixes` that starts `text`, or 0.
std::size_t prefix_length(std::string_view text, std::span<const std::string_view> prefixes) {
  const auto found =
      std::ranges::find_if(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
  return found == prefixes.end() ? 0 : found->size();
}

}  // namespace

std::string Token::folded() const { return lower_case(text); }

std::string Token::quoted() const {
  constexpr std::size_t longest = 40;
  if (kind == Kind::end) return "the end of the text";
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

Lexer::Lexer(std::string_view text) : text_(text), rest_(text) {
  // Checked here, because a comment would hide it and the tokens before it would mislead.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    refuse(text.substr(zero), "found a zero byte, so this is UTF-16 or binary data: use UTF-8");
  }
  next_ = scan();
}

Token Lexer::take() { return std::exchange(next_, scan()); }

bool Lexer::take_if(char symbol) {
  if (!next_.is(symbol)) return false;
  next_ = scan();
  return true;
}

void Lexer::refuse(std::string_view at, const std::string& message, ErrorCode code) const {
  std::string_view before = text_.substr(0, at.data() - text_.data());
  before.remove_prefix(before.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  std::int64_t line = 1;
  std::int64_t column = 1;
  char previous = 0;
  for (const char c : before) {
    if (c == '\r' || c == '\n') {
      line += c == '\n' && previous == '\r' ? 0 : 1;
      column = 1;
    } else if (!is_continuation(c)) {
      ++column;
    }
    previous = c;
  }
  fail(code, "line {}, column {}: {}", line, column, message);
}

Token Lexer::scan() {
  skip_blanks();
  if (rest_.empty()) return {Token::Kind::end, rest_};
  const char first = rest_[0];
  if (is_digit(first)) return scan_number(0);
  if (is_word(first)) return {Token::Kind::name, consume(leading(rest_, is_word))};
  if (first == ',') return {Token::Kind::symbol, consume(1)};
  if (const std::size_t sign = prefix_length(rest_, signs); sign != 0) return scan_number(sign);
  if (!is_printable(first)) refuse_character();
  return {Token::Kind::symbol, consume(1)};
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    std::size_t length = leading(rest_, is_blank);
    if (rest_[0] == '#') length = std::min(rest_.find_first_of("\r\n"), rest_.size());
    if (!is_ascii(rest_[0])) length = prefix_length(rest_, wide_blanks);
    if (length == 0) return;
    rest_.remove_prefix(length);
  }
}

Token Lexer::scan_number(std::size_t sign_length) {
  const bool negative = sign_length != 0 && rest_[0] != '+';
  const auto in_number = [](char c) { return is_word(c) || c == '.'; };
  Token token{Token::Kind::number,
              consume(sign_length + leading(rest_.substr(sign_length), in_number))};

  std::string_view digits = token.text.substr(sign_length);
  if (digits.empty()) refuse(token.text, fmt::format("no digits follow {}", token.quoted()));
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(hexadecimal ? 2 : 0);
  std::uint64_t magnitude = 0;
  const char* const begin = digits.data();
  const char* const end = begin + digits.size();
  const auto [stop, error] = std::from_chars(begin, end, magnitude, hexadecimal ? 16 : 10);

  if (stop != end || digits.empty()) {
    refuse(token.text, fmt::format("{} is not an integer in plain digits", token.quoted()));
  }
  if (!hexadecimal && digits.size() > 1 && digits[0] == '0') {
    refuse(token.text, fmt::format("{} has a leading zero, so it could be octal or follow a "
                                   "thousands separator: write plain decimal digits",
                                   token.quoted()));
  }
  if (error != std::errc() || magnitude > std::uint64_t{INT64_MAX} + (negative ? 1 : 0)) {
    refuse(token.text, fmt::format("{} overflows a signed 64-bit integer", token.quoted()),
           ErrorCode::overflow);
  }
  token.value = static_cast<std::int64_t>(negative ? -magnitude : magnitude);
  return token;
}

std::string_view Lexer::consume(std::size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return taken;
}

void Lexer::refuse_character() const {
  if (utf8::find_invalid(rest_) != 0) {
    refuse(rest_, fmt::format("unexpected character U+{:04X}: outside comments, write printable "
                              "ASCII",
                              std::uint32_t{utf8::peek_next(rest_.begin(), rest_.end())}));
  }
  refuse(rest_, fmt::format("byte {:#04x} is not UTF-8", static_cast<std::uint8_t>(rest_[0])));
}

}  // namespace stridepack::detail

#include "notation/lexer.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/abridged.hpp"
#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "notation/vocabulary.hpp"

namespace stridepack::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view byte_order_mark = "\uFEFF";

/// What text picks up in editors, web pages and PDFs.
constexpr std::array wide_blanks{byte_order_mark, "\u00A0"sv, "\u2002"sv, "\u2003"sv, "\u2007"sv,
                                 "\u2009"sv,      "\u200B"sv, "\u202F"sv, "\u3000"sv};

/// The last three are the minus sign, the en dash and the multiplication sign.
constexpr auto long_symbols = std::to_array<std::pair<std::string_view, char>>({
    {"**", Token::power},
    {"<<", Token::shift},
    {"::", Token::colons},
    {"(/", Token::open_array},
    {"/)", Token::close_array},
    {"\u2212", '-'},
    {"\u2013", '-'},
    {"\u00D7", '*'},
});

// Not <cctype>, whose answers depend on the locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_word(char c) { return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_'; }
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_space(char c) { return is_blank(c) && !is_line_end(c); }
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

std::string_view after_spaces(std::string_view text) {
  return text.substr(leading(text, is_space));
}

std::size_t line_length(std::string_view text) {
  return leading(text, [](char c) { return !is_line_end(c); });
}

/// The length of Fortran's `&` or C's backslash that starts `text`, up to the code that continues.
std::size_t continuation_length(std::string_view text) {
  if (text[0] != '&' && text[0] != '\\') return 0;
  std::string_view rest = after_spaces(text.substr(1));
  if (rest.empty() || (!is_line_end(rest[0]) && rest[0] != '!')) return 0;
  rest.remove_prefix(line_length(rest));
  rest = after_spaces(rest.substr(leading(rest, is_line_end)));
  return text.size() - rest.size() + (text[0] == '&' && rest.starts_with('&') ? 1 : 0);
}

}  // namespace

std::string Token::folded() const { return lower_case(text); }

std::string quoted_token(std::string_view text) {
  constexpr std::size_t longest = 40;
  if (text.empty()) return "the end of the text";
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

Lexer::Lexer(std::string_view text, Directives& directives)
    : text_(text), directives_(&directives), rest_(text) {
  // Checked here, because a comment would hide it and the tokens before it would mislead.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    refuse(text.substr(zero), "found a zero byte, so this is UTF-16 or binary data: use UTF-8");
  }
  scan();
}

Token Lexer::peek(int distance) const {
  Lexer ahead = *this;
  for (int i = 0; i < distance; ++i) ahead.scan();
  return ahead.next_;
}

Token Lexer::take() {
  const Token taken = next_;
  scan();
  return taken;
}

bool Lexer::take_if(char symbol) {
  if (!next_.is(symbol)) return false;
  scan();
  return true;
}

void Lexer::paste(std::string_view text) {
  constexpr std::size_t deepest = 64;
  if (after_macros_.size() == deepest) {
    refuse(next_.text, fmt::format("macros are nested deeper than the limit of {}", deepest),
           ErrorCode::limit);
  }
  after_macros_.push_back(std::exchange(rest_, text));
  scan();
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

void Lexer::scan() {
  skip_blanks();
  if (rest_.empty()) return set_next(Token::Kind::end, 0);
  const char first = rest_[0];
  if (is_digit(first)) {
    const auto in_number = [](char c) { return is_word(c) || c == '.' || c == '\''; };
    return set_next(Token::Kind::number, leading(rest_, in_number));
  }
  if (is_word(first)) {
    std::size_t length = qualifier_length(rest_);
    length += leading(rest_.substr(length), is_word);
    // C's `halo->north` is one name.
    while (rest_.substr(length).starts_with("->")) {
      length += 2 + leading(rest_.substr(length + 2), is_word);
    }
    return set_next(Token::Kind::name, length);
  }
  if (first != ',' && !rest_.starts_with("(/*") && !rest_.starts_with("(//")) {
    for (const auto& [text, symbol] : long_symbols) {
      if (rest_.starts_with(text)) return set_next(Token::Kind::symbol, text.size(), symbol);
    }
  }
  if (!is_printable(first)) refuse_character();
  set_next(Token::Kind::symbol, 1, first);
}

void Lexer::set_next(Token::Kind kind, std::size_t length, char symbol) {
  next_ = {kind, symbol, next_.starts_line || length == 0, rest_.substr(0, length)};
  rest_.remove_prefix(length);
}

void Lexer::skip_blanks() {
  next_.starts_line = rest_.size() == text_.size();
  slashes_ = {};
  while (!rest_.empty() || !after_macros_.empty()) {
    if (rest_.empty()) {
      rest_ = after_macros_.back();
      after_macros_.pop_back();
      continue;
    }
    next_.starts_line |= is_line_end(rest_[0]);
    const std::size_t length = is_blank(rest_[0])   ? 1
                               : is_word(rest_[0])  ? 0
                               : is_ascii(rest_[0]) ? comment_length()
                                                    : prefix_length(rest_, wide_blanks);
    if (length == 0) return;
    rest_.remove_prefix(length);
  }
}

std::size_t Lexer::comment_length() {
  if (rest_.starts_with("/*")) {
    const std::size_t end = rest_.find("*/", 2);
    if (end != std::string_view::npos) return end + 2;
    if (after_macros_.empty()) refuse(rest_, "this comment has no '*/'");
    return rest_.size();
  }
  if (rest_[0] == '#') {
    note_directive(rest_.substr(0, line_length(rest_)));
  } else if (rest_.starts_with("//")) {
    if (!next_.starts_line && after_macros_.empty()) slashes_ = rest_.substr(0, 64);
  } else if (rest_[0] != '!' || (rest_.starts_with("!=") && !next_.starts_line)) {
    return continuation_length(rest_);
  }
  return line_length(rest_);
}

void Lexer::note_directive(std::string_view line) {
  constexpr std::string_view define = "#define";
  directives_->conditional |= line.starts_with("#if");
  if (!line.starts_with(define) || leading(line.substr(define.size()), is_space) == 0) return;
  line = after_spaces(line.substr(define.size()));
  const std::string_view name = line.substr(0, leading(line, is_word));
  line.remove_prefix(name.size());
  if (leading(line, is_space) == 0) return;
  line = after_spaces(line);
  std::string_view& known = directives_->macros.emplace(name, line).first->second;
  if (known != line) known = {};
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

#include "files/literal.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

/// A nested structure takes two levels.
constexpr int max_literal_depth = 128;
constexpr std::uint32_t last_code_point = 0x10FFFF;

class LiteralParser {
 public:
  LiteralParser(std::string_view text, Charset charset)
      : size_(text.size()), rest_(text), charset_(charset) {}

  Literal whole(int depth) {
    Literal result = value(depth);
    skip_blanks();
    if (!rest_.empty()) expected("the end");
    return result;
  }

 private:
  using Kind = Literal::Kind;

  [[noreturn]] void expected(std::string_view what) const {
    fail(ErrorCode::format, "expected {} at byte {} of the Python literal", what,
         size_ - rest_.size());
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f"), rest_.size()));
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool take_token(std::string_view token) {
    skip_blanks();
    return take(token);
  }

  Literal value(int depth) {
    if (take_token("(")) return items(Kind::tuple, ")", depth);
    if (take("[")) return items(Kind::list, "]", depth);
    if (take("{")) return items(Kind::dict, "}", depth);
    if (take("None")) return {};
    if (take("True")) return {Kind::boolean, 1};
    if (take("False")) return {Kind::boolean, 0};
    if (take("'") || take("u'")) return quoted(Kind::string, "'");
    if (take("\"") || take("u\"")) return quoted(Kind::string, "\"");
    if (take("b'")) return quoted(Kind::bytes, "'");
    if (take("b\"")) return quoted(Kind::bytes, "\"");
    return number();
  }

  Literal items(Kind kind, std::string_view closer, int depth) {
    if (depth >= max_literal_depth) {
      fail(ErrorCode::limit, "the Python literal nests more than {} deep", max_literal_depth);
    }
    Literal result{kind};
    while (!take_token(closer)) {
      result.items.push_back(value(depth + 1));
      if (kind == Kind::dict) {
        if (!take_token(":")) expected("':'");
        result.items.push_back(value(depth + 1));
      }
      if (take_token(",")) continue;
      if (!take(closer)) expected(fmt::format("',' or '{}'", closer));
      // Without a comma, parentheses make no tuple.
      if (kind == Kind::tuple && result.items.size() == 1) return std::move(result.items[0]);
      break;
    }
    return result;
  }

  /// Reads from at most `most` characters, and returns how many.
  template <class Integer>
  std::size_t digits(Integer& number, int base, std::size_t most) {
    const char* const begin = rest_.data();
    const auto [stop, error] =
        std::from_chars(begin, begin + std::min(most, rest_.size()), number, base);
    if (error == std::errc::result_out_of_range) expected("a number that fits 64 bits");
    rest_.remove_prefix(stop - begin);
    return stop - begin;
  }

  Literal number() {
    double real = 0;
    const char* const begin = rest_.data();
    const auto [stop, error] = std::from_chars(begin, begin + rest_.size(), real);
    const std::string_view spelling(begin, stop);
    if (error != std::errc() || !std::isfinite(real) ||
        spelling.find_first_of(".eE") == std::string_view::npos) {
      return integer();
    }
    take(spelling);
    return {.kind = Kind::real, .text = {spelling.begin(), spelling.end()}};
  }

  Literal integer() {
    Literal result{Kind::integer};
    const bool zero_first = rest_.starts_with('0');
    if (digits(result.number, 10, rest_.size()) == 0) expected("a value");
    // Python 2 reads it as octal, and Python 3 refuses it.
    if (zero_first && result.number != 0) expected("a number without a leading zero");
    take("L");
    return result;
  }

  Literal quoted(Kind kind, std::string_view quote) {
    Literal result{kind};
    while (!take(quote)) {
      if (rest_.empty() || rest_.starts_with('\n')) expected("a closing quote");
      if (take("\\\n")) continue;
      result.text += take("\\") ? escape(kind) : character();
      if (kind == Kind::bytes && result.text.back() > 0xFF) expected("a byte");
    }
    return result;
  }

  char32_t character() {
    const char* next = rest_.data();
    char32_t code_point = 0;
    try {
      code_point = charset_ == Charset::utf8 ? utf8::next(next, next + rest_.size())
                                             : static_cast<std::uint8_t>(*next++);
    } catch (const utf8::exception&) {
      expected("UTF-8");
    }
    rest_.remove_prefix(next - rest_.data());
    return code_point;
  }

  char32_t escape(Kind kind) {
    if (take("x")) return hexadecimal(2);
    if (kind == Kind::string) {
      if (take("u")) return hexadecimal(4);
      if (take("U")) return hexadecimal(8);
      if (rest_.starts_with('N')) expected("a character by its number, not its name,");
    }
    if (std::uint32_t octal = 0; digits(octal, 8, 3) != 0) return octal;
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    const std::size_t found = rest_.empty() ? std::string_view::npos : letters.find(rest_[0]);
    if (found == std::string_view::npos) return '\\';
    rest_.remove_prefix(1);
    return static_cast<char32_t>(meanings[found]);
  }

  char32_t hexadecimal(std::size_t length) {
    std::uint32_t code_point = 0;
    if (digits(code_point, 16, length) != length || code_point > last_code_point) {
      expected(fmt::format("a character in {} hexadecimal digits", length));
    }
    return code_point;
  }

  std::size_t size_;
  std::string_view rest_;
  Charset charset_;
};

void append_python_string(std::string& out, std::u32string_view text) {
  out += '\'';
  for (const std::uint32_t c : text) {
    if (c == '\'' || c == '\\') out += '\\';
    if (c >= ' ' && c <= '~') {
      out += static_cast<char>(c);
    } else if (c <= 0xFF) {
      out += fmt::format("\\x{:02x}", c);
    } else {
      out += c <= 0xFFFF ? fmt::format("\\u{:04x}", c) : fmt::format("\\U{:08x}", c);
    }
  }
  out += '\'';
}

void append_python(std::string& out, const Literal& literal) {
  using enum Literal::Kind;
  const auto append_items = [&](char opener, char closer) {
    out += opener;
    for (std::size_t i = 0; i < literal.items.size(); ++i) {
      if (i != 0) out += literal.kind == dict && i % 2 == 1 ? ": " : ", ";
      append_python(out, literal.items[i]);
    }
    if (literal.kind == tuple && literal.items.size() == 1) out += ',';
    out += closer;
  };
  switch (literal.kind) {
    case none:
      out += "None";
      break;
    case boolean:
      out += literal.number != 0 ? "True" : "False";
      break;
    case integer:
      out += std::to_string(literal.number);
      break;
    case real:
      out += to_utf8(literal.text);
      break;
    case bytes:
      out += 'b';
      [[fallthrough]];
    case string:
      return append_python_string(out, literal.text);
    case tuple:
      return append_items('(', ')');
    case list:
      return append_items('[', ']');
    case dict:
      return append_items('{', '}');
  }
}

}  // namespace

Literal parse_literal(std::string_view text, Charset charset, int depth) {
  return LiteralParser(text, charset).whole(depth);
}

std::string to_python(const Literal& literal) {
  std::string out;
  append_python(out, literal);
  return out;
}

std::string to_utf8(std::u32string_view text) {
  std::string out;
  for (const char32_t c : text) {
    utf8::append(c >= 0xD800 && c <= 0xDFFF ? U'\uFFFD' : c, std::back_inserter(out));
  }
  return out;
}

}  // namespace stridepack::detail

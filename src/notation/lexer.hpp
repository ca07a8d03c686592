// Splits the notation into tokens, and says where an error lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stridepack/error.hpp"

namespace stridepack::detail {

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, end };
  /// Letters stand for the symbols of two characters: `**`, `<<`, `::`, `(/` and `/)`.
  static constexpr char power = 'p', shift = 's', colons = 'c', open_array = 'a', close_array = 'z';

  Kind kind = Kind::end;
  char symbol = 0;
  bool starts_line = false;  ///< The end of the text does.
  std::string_view text;     ///< Points into the lexer's text, even at its end.

  [[nodiscard]] bool is(char other) const { return symbol == other; }
  [[nodiscard]] bool is_one_of(std::string_view symbols) const {
    return symbols.find(symbol) != std::string_view::npos;
  }
  /// Whether it is a name on the line of the token before it.
  [[nodiscard]] bool adds_name() const { return kind == Kind::name && !starts_line; }
  /// The text in lower case.
  [[nodiscard]] std::string folded() const;
};

/// A token's text for messages: in quotes, and cut short if it is long.
std::string quoted_token(std::string_view text);

/// What the comments that start with `#` have said, if they are read as C.
struct Directives {
  /// The text of each `#define`, or a null view if two of them differ.
  std::map<std::string_view, std::string_view> macros;
  bool conditional = false;  ///< Whether there was an `#if` of any kind.
};

/// Reads one token ahead. Both arguments must outlive it. A copy goes on independently.
class Lexer {
 public:
  Lexer(std::string_view text, Directives& directives);

  [[nodiscard]] const Token& peek() const { return next_; }
  /// The token that many after the next.
  [[nodiscard]] Token peek(int distance) const;
  Token take();
  /// Takes the next token only if it is `symbol`.
  bool take_if(char symbol);
  /// Reads a macro's text in place of the next token.
  void paste(std::string_view text);
  /// The start of a `//` comment that directly follows the last token taken, or else empty.
  [[nodiscard]] std::string_view slashes() const { return slashes_; }

  /// Throws `message` with the line and column of `at`, which points into the text.
  [[noreturn]] void refuse(std::string_view at, const std::string& message,
                           ErrorCode code = ErrorCode::syntax) const;

 private:
  void scan();
  void skip_blanks();
  std::size_t comment_length();
  void note_directive(std::string_view line);
  void set_next(Token::Kind kind, std::size_t length, char symbol = 0);
  [[noreturn]] void refuse_character() const;

  std::string_view text_;
  Directives* directives_;
  std::string_view rest_;
  std::vector<std::string_view> after_macros_;
  std::string_view slashes_;
  Token next_;
};

}  // namespace stridepack::detail

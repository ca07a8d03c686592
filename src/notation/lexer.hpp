// Splits the notation into tokens, and says where an error lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "stridepack/error.hpp"

namespace stridepack::detail {

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;   ///< Points into the lexer's text, even at its end.
  std::int64_t value = 0;  ///< Of a number.

  [[nodiscard]] bool is(char symbol) const { return kind == Kind::symbol && text[0] == symbol; }
  /// The text in lower case.
  [[nodiscard]] std::string folded() const;
  /// For messages: in quotes, and cut short if it is long.
  [[nodiscard]] std::string quoted() const;
};

/// Reads one token ahead. The text must outlive it. A copy goes on independently.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take();
  /// Takes the next token only if it is `symbol`.
  bool take_if(char symbol);

  /// Throws `message` with the line and column of `at`, which points into the text.
  [[noreturn]] void refuse(std::string_view at, const std::string& message,
                           ErrorCode code = ErrorCode::syntax) const;

 private:
  Token scan();
  void skip_blanks();
  Token scan_number(std::size_t sign_length);
  std::string_view consume(std::size_t length);
  [[noreturn]] void refuse_character() const;

  std::string_view text_;
  std::string_view rest_;
  Token next_;
};

}  // namespace stridepack::detail

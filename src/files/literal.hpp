// The Python literals that the header of a .npy file is made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stridepack::detail {

struct Literal {
  enum class Kind : std::uint8_t { none, boolean, integer, real, string, bytes, tuple, list, dict };

  [[nodiscard]] bool is_sequence() const { return kind == Kind::tuple || kind == Kind::list; }

  Kind kind = Kind::none;
  std::int64_t number = 0;
  /// Of a string, which may hold surrogates as UTF-8 cannot, of bytes, or the spelling of a real.
  std::u32string text = {};
  std::vector<Literal> items = {};  ///< Those of a dict are keys and values in turn.
};

enum class Charset : std::uint8_t { latin1, utf8 };

/// Also takes Python 2's `10L` and `u'a'`. Throws `format`, or `limit` for deep nesting, which
/// counts from `depth`.
Literal parse_literal(std::string_view text, Charset charset, int depth = 0);

/// What Python's `ascii` gives, but always with single quotes.
std::string to_python(const Literal& literal);

/// A surrogate becomes the replacement character.
std::string to_utf8(std::u32string_view text);

}  // namespace stridepack::detail

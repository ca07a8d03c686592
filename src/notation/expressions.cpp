// Values: numbers and their arithmetic, lists, names and casts. The functions that are not inlined
// keep the frames of the recursion small.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "notation/number.hpp"
#include "notation/parser.hpp"
#include "notation/vocabulary.hpp"

namespace stridepack::detail {
namespace {

constexpr int power_precedence = 4;

/// 0 for what is no operator.
int precedence_of(char symbol) {
  if (symbol == Token::power) return power_precedence;
  if (symbol == '*' || symbol == '/' || symbol == '%') return 3;
  if (symbol == '+' || symbol == '-') return 2;
  return symbol == Token::shift ? 1 : 0;
}

std::int64_t checked_power(std::int64_t base, std::int64_t exponent) {
  require_not_negative(exponent, "the exponent");
  std::int64_t result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = checked_multiply(result, base);
    if (exponent > 1) base = checked_multiply(base, base);
  }
  return result;
}

std::int64_t calculate(std::int64_t a, char symbol, std::int64_t b) {
  if (symbol == '+') return checked_add(a, b);
  if (symbol == '-') return checked_subtract(a, b);
  if (symbol == '*') return checked_multiply(a, b);
  if (symbol == Token::power) return checked_power(a, b);
  if (symbol == Token::shift) return checked_multiply(a, checked_power(2, b));
  if (b == 0) fail(ErrorCode::invalid_argument, "{} is divided by zero", a);
  if (symbol == '/') return b == -1 ? checked_subtract(0, a) : a / b;
  if (a < 0 || b < 0) {
    fail(ErrorCode::invalid_argument, "C and Python differ on the sign of {} % {}", a, b);
  }
  return a % b;
}

/// The constant that `token` is in the place of a parameter of `kind`, whatever the text defines.
std::optional<std::string_view> constant_in_place(const Token& token, Parameter::Kind kind) {
  using enum Parameter::Kind;
  if (kind != order && kind != distributions && kind != dargs) return std::nullopt;
  const std::string word = token.folded();
  const auto constant = find_constant(word);
  if (constant != word) return std::nullopt;
  const bool is_order = std::ranges::count(order_words, word) != 0;
  const auto place = is_order ? order : word == default_darg_word ? dargs : distributions;
  return place == kind ? constant : std::nullopt;
}

bool is_fortran_type(std::string_view word) {
  return word == "real" || word == "integer" || word == "complex" || word == "logical";
}

}  // namespace

Parser::Value Parser::read_value(Kind kind, int least_precedence) {
  // A constructor has a limit of its own, and takes up to two: an argument, and an item of it.
  constexpr int most_other_levels = 128;
  if (++open_values_ > 2 * std::ssize(open_calls_) + most_other_levels) {
    lexer_.refuse(lexer_.peek().text, "the text is nested too deeply", ErrorCode::limit);
  }
  Value value = read_operand(kind);
  if (!lexer_.peek().is(',') || !lexer_.slashes().empty()) read_operations(value, least_precedence);
  --open_values_;
  return value;
}

[[gnu::noinline]] void Parser::read_operations(Value& left, int least_precedence) {
  while (lexer_.peek().is('.')) read_member(left);
  if (left.get<std::int64_t>() != nullptr) refuse_floor_division();
  while (precedence_of(lexer_.peek().symbol) >= least_precedence) {
    const Token token = lexer_.take();
    if (left.get<std::monostate>() == nullptr && left.get<std::int64_t>() == nullptr) {
      lexer_.refuse(token.text,
                    "arithmetic is only for integers: write a list out, and repeat a type with "
                    "contiguous(count, T)");
    }
    const std::int64_t a = integer_of(left);
    const int precedence = std::min(power_precedence, precedence_of(token.symbol) + 1);
    const std::int64_t b = integer_of(read_value(Kind::integer, precedence));
    left.data = located(token.text, [&] { return calculate(a, token.symbol, b); });
  }
}

/// After an integer, `//` is surely a comment only if the text goes on as C would.
void Parser::refuse_floor_division() const {
  const std::string_view slashes = lexer_.slashes();
  if (slashes.empty()) return;
  std::string_view word = slashes.substr(std::min(slashes.find_first_not_of("/ "), slashes.size()));
  const bool before_number = word.find_first_of("(0123456789") == 0;
  word = word.substr(0, word.find_first_of(" ,;+-*/)]\r\n"));
  if (!lexer_.peek().is_one_of(",;)]}") || before_number || find_name(word) != nullptr) {
    lexer_.refuse(slashes,
                  "after an integer, '//' could be a comment or Python's division: write '#' for "
                  "the one, or '/' for the other");
  }
}

Parser::Value Parser::read_operand(Kind kind) {
  while (lexer_.peek().kind == Token::Kind::name) {
    if (constant_in_place(lexer_.peek(), kind) || !paste_macro()) return read_name(kind);
  }
  if (lexer_.peek().kind == Token::Kind::number) return read_number({});
  if (lexer_.peek().is('(')) return read_parentheses(kind);
  const std::string_view at = lexer_.peek().text;
  const char symbol = lexer_.peek().symbol;
  if (symbol == '[' || symbol == '{' || symbol == Token::open_array) {
    lexer_.take();
    const char close = symbol == '[' ? ']' : symbol == '{' ? '}' : Token::close_array;
    return read_list(kind, close, {at, std::make_shared<List>()});
  }
  if (symbol != '-' && symbol != '+') {
    const bool wants_type = kind == Kind::type || kind == Kind::types;
    refuse_found(at, wants_type ? "a type" : kind == Kind::order ? "an order" : "an integer");
  }
  lexer_.take();
  if (symbol == '-' && lexer_.peek().kind == Token::Kind::number &&
      !lexer_.peek(1).is(Token::power)) {
    return read_number(at);
  }
  const std::int64_t operand = integer_of(read_value(Kind::integer, power_precedence));
  return {at, located(at, [&] { return calculate(0, symbol, operand); })};
}

/// The minus sign is read with the digits, since the least integer has no opposite.
[[gnu::noinline]] Parser::Value Parser::read_number(std::string_view sign) {
  const std::string_view digits = lexer_.take().text;
  const std::string_view at = sign.empty() ? digits : sign;
  try {
    return {at, integer_literal(digits, !sign.empty())};
  } catch (const Error& error) {
    const std::string text = fmt::format("{}{}", sign.empty() ? "" : "-", digits);
    lexer_.refuse(at, fmt::format("{} {}", quoted_token(text), error.what()), error.code());
  }
}

/// A group, Python's tuple, or C's cast of a number or of a list in braces.
[[gnu::noinline]] Parser::Value Parser::read_parentheses(Kind kind) {
  const std::string_view at = lexer_.take().text;
  if (lexer_.peek().kind == Token::Kind::name && find_name(lexer_.peek().text) == nullptr) {
    Lexer ahead = lexer_;
    while (ahead.peek().kind == Token::Kind::name) ahead.take();
    if (ahead.take_if('[')) {
      lexer_ = ahead;
      const std::int64_t length = lexer_.peek().is(']') ? -1 : integer_of(read_value());
      expect(']');
      expect(')');
      Value list = read_value(kind, power_precedence);
      fill_to(list, length);
      return list;
    }
  }
  Value first = read_value(kind);
  if (lexer_.take_if(',')) {
    auto list = std::make_shared<List>();
    append(*list, std::move(first));
    return read_list(kind, ')', {at, std::move(list)});
  }
  expect(')');
  const Token& next = lexer_.peek();
  const bool casts =
      !next.starts_line && (next.kind != Token::Kind::symbol || next.is_one_of("(-+"));
  return casts && first.get<Datatype>() != nullptr ? read_cast(first) : first;
}

Parser::Value Parser::read_cast(const Value& type) {
  const Value operand = read_value(Kind::integer, power_precedence);
  Value number{type.at, integer_of(operand)};
  require_fit(number, type_of(type));
  return number;
}

[[gnu::noinline]] Parser::Value Parser::read_list(Kind kind, char close, Value list) {
  List& items = **list.get<SharedList>();
  while (!lexer_.take_if(close)) {
    append(items, read_value(kind));
    if (!lexer_.take_if(',') && !lexer_.peek().is(close)) {
      refuse_found(lexer_.peek().text, close == ']'   ? "',' or ']'"
                                       : close == '}' ? "',' or '}'"
                                                      : "',' or the end of the list");
    }
  }
  return list;
}

/// A `#define` may be meant as a comment, so it changes no name of the notation or of the text.
[[gnu::noinline]] bool Parser::paste_macro() {
  const Token& token = lexer_.peek();
  const auto macro = directives_.macros.find(token.text);
  if (macro == directives_.macros.end()) return false;
  const Value* known = find_name(token.text);
  if ((known != nullptr && (known->at == token.text || known->get<Datatype>() != nullptr)) ||
      find_predefined(token.folded()) ||
      (find_usage(token.folded()) != nullptr && lexer_.peek(1).is('('))) {
    return false;
  }
  if (macro->second.data() == nullptr) {
    lexer_.refuse(token.text, quoted_token(token.text) + " has two different '#define's: keep one");
  }
  spend(token.text, std::ssize(macro->second) + 1, 32);
  lexer_.paste(macro->second);
  return true;
}

Parser::Value Parser::read_name(Kind kind) {
  const Token name = lexer_.take();
  if (const auto constant = constant_in_place(name, kind)) return {name.text, *constant};
  const Value* known = find_name(name.text);
  const bool is_list = known != nullptr && known->get<SharedList>() != nullptr;
  if (is_list && !lexer_.peek().starts_line && lexer_.peek().is_one_of("[(")) {
    const Value list{name.text, known->data};
    return {name.text, item_of(list, read_index()).data};
  }
  if (lexer_.peek().is('(')) return read_call(name, nullptr);
  return known != nullptr ? Value{name.text, known->data} : read_builtin(name);
}

[[gnu::noinline]] Parser::Value Parser::read_builtin(const Token& first) {
  const std::string word = plain_name(first.text);
  if (word == "static_cast" && lexer_.take_if('<')) {
    const Value type = read_value();
    expect('>');
    return read_cast(type);
  }
  const std::string spelled = read_type_name(first);
  if (auto type = located(first.text, [&] { return find_type(spelled); }, ErrorCode::syntax)) {
    if (!lexer_.peek().starts_line && lexer_.peek().is('[')) {
      lexer_.refuse(lexer_.peek().text, "an array is written contiguous(count, T)");
    }
    return {first.text, std::move(*type)};
  }
  if (spelled != first.text) {
    lexer_.refuse(first.text, "unknown type " + quoted_token(spelled) + ", or a ',' is missing");
  }
  if (const auto constant = find_constant(word == "f" ? "fortran" : word)) {
    return {first.text, *constant};
  }
  if (const Usage* usage = find_usage(word)) {
    open_calls_.push_back(usage);
    expect('(');
  }
  if (word == "mpi_datatype_null") return {first.text, {}};
  refuse_unknown(first);
}

/// As one word: `long double`, `std::complex<float>`, or Fortran's `real*8` under MPI's name for
/// it.
std::string Parser::read_type_name(const Token& first) {
  const std::string word = plain_name(first.text);
  if (is_fortran_type(word) && lexer_.peek().is('*') &&
      lexer_.peek(1).kind == Token::Kind::number) {
    lexer_.take();
    return fmt::format("mpi_{}{}", word, lexer_.take().text);
  }
  std::string spelled(first.text);
  const bool bracketed = word == "complex" && lexer_.take_if('<');
  while (lexer_.peek().adds_name()) spelled += fmt::format("_{}", lexer_.take().text);
  if (bracketed) expect('>');
  return spelled;
}

}  // namespace stridepack::detail

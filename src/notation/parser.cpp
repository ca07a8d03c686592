// text = {name "=" type ";"} type [";"]
// type = name | constructor "(" arguments ")", where the usage decides how each one is read
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/spelling.hpp"
#include "datatype/predefined.hpp"
#include "notation/grammar.hpp"
#include "notation/lexer.hpp"
#include "notation/synonyms.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::detail {
namespace {

std::optional<Datatype> find_predefined(std::string_view word) {
  const auto* const found = std::ranges::find(basic_facts, word, &BasicFacts::name);
  if (found == basic_facts.end()) return std::nullopt;
  return Datatype(static_cast<Basic>(found - basic_facts.begin()));
}

const Usage* find_usage(std::string_view word) {
  const auto found =
      std::ranges::find(usages(), word, [](const Usage& usage) { return name(usage.constructor); });
  return found == usages().end() ? nullptr : &*found;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Datatype read_text() {
    while (at_definition()) read_definition();
    if (!defined_.empty() && next_is(Token::Kind::end)) {
      refuse_next("the type itself after the definitions, such as the last name");
    }
    Datatype type = read_type();
    lexer_.take_if(';');
    if (!next_is(Token::Kind::end)) refuse_next("the text to end after the type");
    return type;
  }

 private:
  [[nodiscard]] bool next_is(Token::Kind kind) const { return lexer_.peek().kind == kind; }

  [[nodiscard]] bool at_definition() const {
    Lexer ahead = lexer_;
    return ahead.take().kind == Token::Kind::name && ahead.peek().is('=');
  }

  void read_definition() {
    const Token token = lexer_.take();
    std::string word = token.folded();
    if (find_predefined(word) || find_usage(word) != nullptr) {
      lexer_.refuse(token.text, token.quoted() + " is built in: choose another name");
    }
    if (defined_.contains(word)) lexer_.refuse(token.text, token.quoted() + " is defined twice");
    expect('=');
    defined_.emplace(std::move(word), read_type());
    if (!next_is(Token::Kind::end)) expect(';');
  }

  Datatype read_type() {
    if (!next_is(Token::Kind::name)) refuse_next("a type");
    const Token token = lexer_.take();
    if (next_is(Token::Kind::name)) refuse_if_spaced(token);
    const std::string word = token.folded();
    if (const auto predefined = find_predefined(word)) return *predefined;
    if (const Usage* usage = find_usage(word)) return read_call(token, *usage);
    const auto found = defined_.find(word);
    if (found == defined_.end()) refuse_unknown(token);
    return found->second;
  }

  Datatype read_call(const Token& token, const Usage& usage) {
    if (std::ssize(open_calls_) == max_depth) {
      lexer_.refuse(token.text,
                    fmt::format("the type is nested deeper than the limit of {}", max_depth),
                    ErrorCode::limit);
    }
    open_calls_.push_back(&usage);
    std::vector<Argument> arguments;
    arguments.reserve(usage.parameters.size());
    for (const Parameter& parameter : usage.parameters) {
      expect(arguments.empty() ? '(' : ',');
      arguments.push_back(read_argument(parameter.kind));
    }
    lexer_.take_if(',');
    expect(')');
    open_calls_.pop_back();
    try {
      return construct(usage.constructor, std::move(arguments));
    } catch (const Error& error) {
      lexer_.refuse(token.text, error.what(), error.code());
    }
  }

  Argument read_argument(Parameter::Kind kind) {
    switch (kind) {
      case Parameter::Kind::integer:
        return read_integer();
      case Parameter::Kind::integers:
        return read_list<Integers>(&Parser::read_integer);
      case Parameter::Kind::dargs:
        return read_list<Integers>(&Parser::read_darg);
      case Parameter::Kind::order:
        return read_word<Order>(order_words);
      case Parameter::Kind::distributions:
        return read_list<std::vector<Distribution>>(&Parser::read_distribution);
      case Parameter::Kind::types:
        return read_list<std::vector<Datatype>>(&Parser::read_type);
      case Parameter::Kind::type:
        break;
    }
    return read_type();
  }

  template <class List, class Item>
  [[gnu::noinline]] List read_list(Item (Parser::*read_item)()) {
    List list;
    expect('[');
    while (!lexer_.take_if(']')) {
      list.push_back((this->*read_item)());
      if (!lexer_.take_if(',') && !lexer_.peek().is(']')) refuse_next("',' or ']'");
    }
    return list;
  }

  [[gnu::noinline]] std::int64_t read_integer() {
    if (!next_is(Token::Kind::number)) refuse_next("an integer");
    return lexer_.take().value;
  }

  std::int64_t read_darg() {
    if (lexer_.peek().folded() != default_darg_word) return read_integer();
    lexer_.take();
    return default_darg;
  }

  Distribution read_distribution() { return read_word<Distribution>(distribution_words); }

  template <class Enum>
  [[gnu::noinline]] Enum read_word(std::span<const std::string_view> words) {
    const auto found = std::ranges::find(words, lexer_.peek().folded());
    if (found == words.end()) refuse_next(fmt::format("'{}'", fmt::join(words, "' or '")));
    lexer_.take();
    return static_cast<Enum>(found - words.begin());
  }

  [[gnu::noinline]] void expect(char symbol) {
    if (!lexer_.take_if(symbol)) refuse_next(fmt::format("'{}'", symbol));
  }

  [[noreturn, gnu::noinline]] void refuse_next(std::string_view expected) const {
    std::string message =
        fmt::format("expected {}, but found {}", expected, lexer_.peek().quoted());
    if (!open_calls_.empty()) message += "; the form is " + synopsis(*open_calls_.back());
    lexer_.refuse(lexer_.peek().text, message);
  }

  /// Refuses a name of several words, such as `unsigned long`, that starts with `first`.
  [[gnu::noinline]] void refuse_if_spaced(const Token& first) const {
    constexpr int most_words = 4;
    Lexer ahead = lexer_;
    std::string joined = first.folded();
    for (int words = 1; words < most_words && ahead.peek().kind == Token::Kind::name; ++words) {
      joined += '_' + ahead.take().folded();
    }
    if (const auto meant = translation(joined)) {
      lexer_.refuse(first.text, fmt::format("a name is one word; did you mean '{}'?", *meant));
    }
  }

  [[noreturn, gnu::noinline]] void refuse_unknown(const Token& token) const {
    std::vector<std::string_view> known;
    if (lexer_.peek().is('(')) {
      for (const Usage& usage : usages()) known.push_back(name(usage.constructor));
    } else {
      for (const BasicFacts& basic : basic_facts) known.push_back(basic.name);
      for (const auto& [word, type] : defined_) known.emplace_back(word);
    }
    auto meant = translation(token.folded());
    if (!meant) meant = closest(token.folded(), known);
    lexer_.refuse(token.text,
                  fmt::format("unknown name {}{}", token.quoted(),
                              meant ? fmt::format("; did you mean '{}'?", *meant) : ""));
  }

  Lexer lexer_;
  std::map<std::string, Datatype> defined_;
  std::vector<const Usage*> open_calls_;
};

}  // namespace
}  // namespace stridepack::detail

namespace stridepack {

Datatype parse(std::string_view text) { return detail::Parser(text).read_text(); }

}  // namespace stridepack

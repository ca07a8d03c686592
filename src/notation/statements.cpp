// The text as a whole, and the statements that give names their values.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/spelling.hpp"
#include "notation/parser.hpp"
#include "notation/vocabulary.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::detail {
namespace {

/// What a declaration may have before its names, besides a type.
constexpr auto specifiers = std::to_array<std::string_view>(
    {"const", "static", "constexpr", "auto", "mpi_datatype", "datatype"});

constexpr auto fortran_types = std::to_array<std::string_view>(
    {"integer", "type", "real", "double", "complex", "logical", "character"});

/// They start lines of Python and Fortran that only make names available.
constexpr auto import_words =
    std::to_array<std::string_view>({"import", "from", "use", "implicit"});

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

Parser::Parser(std::string_view text)
    : lexer_(text, directives_), spare_bytes_((std::int64_t{1} << 26) + 64 * std::ssize(text)) {}

Datatype Parser::read_text() {
  while (lexer_.peek().kind != Token::Kind::end) {
    const std::optional<Value> value = read_statement();
    const bool ended = lexer_.peek().starts_line || lexer_.peek().is(';');
    while (lexer_.take_if(';')) continue;
    if (value && value->get<std::monostate>() == nullptr) {
      const Datatype& type = type_of(*value);
      if (lexer_.peek().kind == Token::Kind::end) return type;
      refuse_found(lexer_.peek().text, "the text to end after a type that is given no name");
    }
    if (!ended) refuse_found(lexer_.peek().text, "';'");
  }
  if (!last_named_) refuse_found(lexer_.peek().text, "a type");
  return *last_named_;
}

/// Returns the value of a statement that is only a value.
std::optional<Parser::Value> Parser::read_statement() {
  if (at_assignment()) {
    const Target target = read_target();
    expect('=');
    assign(target, read_value());
    return std::nullopt;
  }
  const std::string_view first = lexer_.peek().text;
  const std::string word = lower_case(first);
  const Token second = lexer_.peek(1);
  if (second.adds_name() && is_among(import_words, word)) {
    skip_statement();
    return std::nullopt;
  }
  if (second.adds_name() && word == "call") lexer_.take();
  if (read_declaration()) return std::nullopt;

  const bool is_call = lexer_.peek(1).is_one_of(".(");
  const bool only_commits = find_name(first) != nullptr && second.is('.') &&
                            lexer_.peek(2).folded() == "commit" && !lexer_.peek(5).is('.');
  Value value = read_value();
  if (!is_call && value.get<Datatype>() == nullptr) refuse_value(value, "a type");
  return only_commits ? std::nullopt : std::optional(std::move(value));
}

bool Parser::at_assignment() const {
  if (lexer_.peek().kind != Token::Kind::name) return false;
  const Token second = lexer_.peek(1);
  if (second.is('=')) return true;
  const Value* known = find_name(lexer_.peek().text);
  if (known == nullptr || known->get<Datatype>() != nullptr || !second.is_one_of("[("))
    return false;
  Lexer ahead = lexer_;
  ahead.take();
  int depth = 0;
  do {
    const Token token = ahead.take();
    depth += (token.is_one_of("[(") ? 1 : 0) - (token.is_one_of("])") ? 1 : 0);
  } while (depth > 0 && ahead.peek().kind != Token::Kind::end);
  return ahead.peek().is('=');
}

bool Parser::at_fortran_declaration() const {
  Lexer ahead = lexer_;
  do {
    ahead.take();
  } while (!ahead.peek().starts_line && !ahead.peek().is(';') && !ahead.peek().is(Token::colons));
  return ahead.peek().is(Token::colons);
}

/// Reads nothing unless the statement is a declaration.
bool Parser::read_declaration() {
  const Lexer start = lexer_;
  const std::string first = plain_name(lexer_.peek().text);
  const bool fortran = is_among(fortran_types, first) && at_fortran_declaration();
  std::string type_name;
  if (fortran) {
    // The data's own arrays say nothing about a datatype.
    if (first != "integer" && first != "type") {
      skip_statement();
      return true;
    }
    skip_past(Token::colons);
  } else {
    bool specified = false;
    while (lexer_.peek().kind == Token::Kind::name) {
      const std::string word = plain_name(lexer_.peek().text);
      const Token after = lexer_.peek(1);
      if (after.is('<') && (word == "array" || word == "vector")) {
        skip_past('>');
      } else if (!after.adds_name()) {
        break;
      } else if (const Token token = lexer_.take(); !is_among(specifiers, word)) {
        type_name += fmt::format("{}_", token.text);
      }
      specified = true;
    }
    const auto spells_type = [&] { return find_type(type_name + std::string(lexer_.peek().text)); };
    // Several words may also be only the name of a type, right or wrong.
    const auto only_type = [&] {
      const Token after = lexer_.peek(1);
      if (after.kind == Token::Kind::end) return true;
      return !type_name.empty() && !after.is_one_of("=,[") && spells_type().has_value();
    };
    if (!specified || located(lexer_.peek().text, only_type)) {
      lexer_ = start;
      return false;
    }
  }

  std::optional<Datatype> declared;
  if (!type_name.empty()) {
    type_name.pop_back();
    declared = located(start.peek().text, [&] { return find_type(type_name); });
    if (!declared) refuse_unknown(start.peek());
  }
  do {
    read_declarator(declared, !fortran && first != "integer");
  } while (lexer_.take_if(','));
  return true;
}

void Parser::read_declarator(const std::optional<Datatype>& declared, bool as_in_c) {
  if (lexer_.peek().kind != Token::Kind::name) refuse_found(lexer_.peek().text, "a name");
  const Token name = lexer_.take();
  std::int64_t length = -1;
  while (lexer_.take_if('[')) {
    if (!lexer_.peek().is(']')) length = integer_of(read_value());
    expect(']');
  }
  if (!lexer_.peek().starts_line && lexer_.peek().is('(')) {
    skip_past(')');
    if (lexer_.peek().is('{'))
      lexer_.refuse(name.text, "functions are not read: paste only the body");
  }

  Value value{name.text, {}};
  if (lexer_.take_if('=') || lexer_.peek().is('{')) value = read_value();
  const auto* list = value.get<SharedList>();
  if (list != nullptr && list->use_count() > 1) spend(name.text, (*list)->size(), 8);
  if (declared) require_fit(value, *declared);
  fill_to(value, length);
  assign({name, std::nullopt, false, as_in_c}, std::move(value));
}

Parser::Target Parser::read_target() {
  if (lexer_.peek().kind != Token::Kind::name) refuse_found(lexer_.peek().text, "a name");
  Target target{lexer_.take(), std::nullopt};
  target.in_brackets = lexer_.peek().is('[');
  if (lexer_.peek().is_one_of("[(")) target.index = read_index();
  return target;
}

/// From 0 in brackets, and from 1 in Fortran's parentheses.
std::int64_t Parser::read_index() {
  const bool fortran = lexer_.take().is('(');
  const Value index = read_value();
  expect(fortran ? ')' : ']');
  const std::int64_t first = fortran ? 1 : 0;
  if (integer_of(index) < first) refuse_found(index.at, fmt::format("an index from {}", first));
  return integer_of(index) - first;
}

void Parser::skip_statement() {
  do {
    lexer_.take();
  } while (!lexer_.peek().starts_line && !lexer_.peek().is(';'));
}

/// For what does not change a value. A colon would: it moves a Fortran array's first index.
void Parser::skip_past(char symbol) {
  const std::string_view from = lexer_.peek().text;
  while (!lexer_.take_if(symbol)) {
    if (lexer_.take().is(':')) lexer_.refuse(from, "only arrays that start at index 1 are read");
    if (lexer_.peek().starts_line || lexer_.peek().is(';')) {
      refuse_found(lexer_.peek().text, fmt::format("'{}'", symbol));
    }
  }
}

void Parser::assign(const Target& target, Value value) {
  const std::string_view text = target.name.text;
  const auto refuse_name = [&](std::string_view why) {
    lexer_.refuse(text, fmt::format("{} {}", quoted_token(text), why));
  };
  if (find_predefined(target.name.folded()) || qualifier_length(text) != 0) {
    refuse_name("is built in: choose another name");
  }
  const bool keeps_case = c_names_.contains(text) || (target.as_in_c && find_name(text) == nullptr);
  Value& known = keeps_case
                     ? c_names_.try_emplace(text, Value{text, {}}).first->second
                     : names_.try_emplace(target.name.folded(), Value{text, {}}).first->second;
  if (known.at != text && known.get<std::monostate>() == nullptr && !target.index) {
    refuse_name("is defined twice, since letter case does not tell names apart");
  }
  const auto* list = known.get<SharedList>();
  const bool replaces = target.index && list != nullptr
                            ? *target.index < (*list)->size() &&
                                  item_of(known, *target.index).get<std::monostate>() == nullptr
                            : known.get<std::monostate>() == nullptr;
  if (replaces && directives_.conditional) {
    refuse_name("is defined twice, and '#if' is only a comment: keep one branch");
  }
  if (target.in_brackets && list != nullptr && list->use_count() > 1) {
    refuse_name("shares its list with another name, which Python would change too and C++ not");
  }
  if (const auto* type = value.get<Datatype>()) last_named_ = *type;
  if (target.index) return set_item(known, *target.index, std::move(value));
  known = {text, std::move(value.data)};
}

const Parser::Value* Parser::find_name(std::string_view text) const {
  if (const auto found = c_names_.find(text); found != c_names_.end()) return &found->second;
  const auto found = names_.find(lower_case(text));
  return found == names_.end() ? nullptr : &found->second;
}

}  // namespace stridepack::detail

namespace stridepack {

Datatype parse(std::string_view text) { return detail::Parser(text).read_text(); }

}  // namespace stridepack

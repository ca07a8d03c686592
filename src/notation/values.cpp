// Values as what their places need, and the errors if they are not.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "datatype/dtypes.hpp"
#include "notation/parser.hpp"
#include "notation/vocabulary.hpp"

namespace stridepack::detail {

std::int64_t Parser::integer_of(const Value& value) const {
  const auto* number = value.get<std::int64_t>();
  if (number == nullptr) refuse_value(value, "an integer");
  return *number;
}

const Datatype& Parser::type_of(const Value& value) const {
  const auto* type = value.get<Datatype>();
  if (type == nullptr) refuse_value(value, "a type");
  return *type;
}

Argument Parser::argument_of(const Value& value, Kind kind) {
  const auto place_in = [this](std::span<const std::string_view> words, const Value& item) {
    const auto* word = item.get<std::string_view>();
    const auto found = word == nullptr ? words.end() : std::ranges::find(words, *word);
    if (found == words.end()) refuse_value(item, fmt::format("'{}'", fmt::join(words, "' or '")));
    return found - words.begin();
  };
  if (kind == Kind::integer) return integer_of(value);
  if (kind == Kind::type) return type_of(value);
  if (kind == Kind::order) return static_cast<Order>(place_in(order_words, value));

  const auto* shared = value.get<SharedList>();
  if (shared == nullptr) refuse_value(value, "a list");
  const List& list = **shared;
  if (shared->use_count() > 1) {
    spend(value.at, list.size(), kind == Kind::types ? sizeof(Datatype) : sizeof(std::int64_t));
  }
  if (kind == Kind::types) {
    std::vector<Datatype> types;
    types.reserve(list.rest.size());
    for (std::int64_t i = 0; i < list.size(); ++i) types.push_back(type_of(item_of(value, i)));
    return types;
  }
  if (kind == Kind::distributions) {
    std::vector<Distribution> distributions(list.size());
    for (std::int64_t i = 0; i < list.size(); ++i) {
      distributions[i] = static_cast<Distribution>(place_in(distribution_words, item_of(value, i)));
    }
    return distributions;
  }
  Integers numbers =
      shared->use_count() > 1 ? Integers(list.numbers) : std::move((*shared)->numbers);
  for (const Value& item : list.rest) {
    const auto* word = item.get<std::string_view>();
    const bool is_default = kind == Kind::dargs && word != nullptr && *word == default_darg_word;
    numbers.push_back(is_default ? default_darg : integer_of(item));
  }
  return numbers;
}

void Parser::append(List& list, Value item) const {
  if (const auto* number = item.get<std::int64_t>(); number != nullptr && list.rest.empty()) {
    return list.numbers.push_back(*number);
  }
  if (item.get<SharedList>() != nullptr) lexer_.refuse(item.at, "a list can't hold a list");
  list.rest.push_back(std::move(item));
}

Parser::Value Parser::item_of(const Value& list, std::int64_t index) const {
  const List& items = **list.get<SharedList>();
  if (index >= items.size()) {
    lexer_.refuse(list.at, fmt::format("the index is past the {} items of {}", items.size(),
                                       quoted_token(list.at)));
  }
  if (index < items.numbers.size()) return {list.at, items.numbers[index]};
  return items.rest[index - items.numbers.size()];
}

void Parser::set_item(Value& list, std::int64_t index, Value item) {
  if (item.get<SharedList>() != nullptr) lexer_.refuse(item.at, "a list can't hold a list");
  if (list.get<std::monostate>() != nullptr) list.data = std::make_shared<List>();
  const auto* shared = list.get<SharedList>();
  if (shared == nullptr) lexer_.refuse(item.at, quoted_token(list.at) + " is not a list");
  if (shared->use_count() > 1 || !(*shared)->numbers.empty()) {
    spend(item.at, (*shared)->size(), sizeof(Value));
    auto own = std::make_shared<List>();
    for (std::int64_t i = 0; i < (*shared)->size(); ++i) own->rest.push_back(item_of(list, i));
    list.data = std::move(own);
  }
  std::vector<Value>& items = (*list.get<SharedList>())->rest;
  if (index >= std::ssize(items)) {
    spend(item.at, index - std::ssize(items), sizeof(Value));
    while (std::ssize(items) <= index) items.emplace_back().at = list.at;
  }
  items[index] = std::move(item);
}

/// As C does for an array of a declared length. A negative one is none.
void Parser::fill_to(const Value& value, std::int64_t length) {
  const auto* list = value.get<SharedList>();
  if (list == nullptr || length < 0 || (*list)->size() == length) return;
  if ((*list)->size() > length || list->use_count() > 1) {
    lexer_.refuse(value.at, fmt::format("the array is declared with {} items, but given {}", length,
                                        (*list)->size()));
  }
  spend(value.at, length, sizeof(Value));
  while ((*list)->size() < length) append(**list, {value.at, std::int64_t{0}});
}

/// C would wrap an integer that does not fit, and divide floats without rounding.
void Parser::require_fit(const Value& value, const Datatype& type) const {
  if (const auto* list = value.get<SharedList>()) {
    for (std::int64_t i = 0; i < (*list)->size(); ++i) require_fit(item_of(value, i), type);
  }
  const auto* number = value.get<std::int64_t>();
  if (number == nullptr) return;
  const auto dtype =
      type.constructor() == Constructor::predefined ? dtype_of(type.basic()) : std::nullopt;
  const bool is_signed = dtype && facts(*dtype).kind == NumberKind::signed_integer;
  if (!dtype || (!is_signed && facts(*dtype).kind != NumberKind::unsigned_integer)) {
    lexer_.refuse(value.at, "only integer types can hold a number");
  }
  const std::int64_t high = *number >> std::min(63, bits(*dtype) - (is_signed ? 1 : 0));
  if (high != 0 && (high != -1 || !is_signed)) {
    lexer_.refuse(value.at, fmt::format("{} does not fit in {}", *number, name(*dtype)),
                  ErrorCode::overflow);
  }
}

void Parser::spend(std::string_view at, std::int64_t count, std::int64_t bytes_each) {
  if (count > spare_bytes_ / bytes_each) {
    lexer_.refuse(at, "named lists and macros expand past the limit for a text of this length",
                  ErrorCode::limit);
  }
  spare_bytes_ -= count * bytes_each;
}

void Parser::expect(char symbol) {
  if (!lexer_.take_if(symbol)) refuse_found(lexer_.peek().text, fmt::format("'{}'", symbol));
}

void Parser::refuse_found(std::string_view found, std::string_view expected) const {
  std::string message = fmt::format("expected {}, but found {}", expected, quoted_token(found));
  if (found == "'" || found == "\"") message += "; names take no quotes";
  if (found == "^") message += "; a power is written **";
  if (!open_calls_.empty()) message += "; the form is " + synopsis(*open_calls_.back());
  lexer_.refuse(found, message);
}

void Parser::refuse_value(const Value& value, std::string_view expected) const {
  if (value.get<std::monostate>() == nullptr) refuse_found(value.at, expected);
  lexer_.refuse(value.at, fmt::format("expected {}, but {} has not been given one", expected,
                                      quoted_token(value.at)));
}

void Parser::refuse_unknown(const Token& name) const {
  std::vector<std::string_view> defined;
  defined.reserve(names_.size() + c_names_.size());
  for (const auto& [word, value] : c_names_) defined.push_back(word);
  for (const auto& [word, value] : names_) defined.emplace_back(word);
  std::string help = advice(plain_name(name.text), lexer_.peek().is('('), std::move(defined));
  if (help.empty() && !open_calls_.empty()) {
    help = "; define it first. The form is " + synopsis(*open_calls_.back());
  }
  lexer_.refuse(name.text, fmt::format("unknown name {}{}", quoted_token(name.text), help));
}

}  // namespace stridepack::detail

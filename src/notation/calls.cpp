// Calls: the constructors in each language's form, and the few other functions that come with them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "notation/parser.hpp"
#include "notation/vocabulary.hpp"
#include "stridepack/constructors.hpp"

namespace stridepack::detail {
namespace {

using Measure = std::int64_t (Datatype::*)() const noexcept;

/// One of MPI's calls that give numbers of a type, or mpi4py's property if there is one number.
struct Query {
  std::string_view stem;
  Measure first;
  Measure second = nullptr;
};

constexpr auto queries = std::to_array<Query>({
    {"size", &Datatype::size},
    {"get_size", &Datatype::size},
    {"extent", &Datatype::extent},
    {"lb", &Datatype::lb},
    {"ub", &Datatype::ub},
    {"get_extent", &Datatype::lb, &Datatype::extent},
    {"get_true_extent", &Datatype::true_lb, &Datatype::true_extent},
});

const Query* find_query(std::string_view stem) {
  const auto* const found = std::ranges::find(queries, stem, &Query::stem);
  return found == queries.end() ? nullptr : found;
}

/// Unlike `MPI_DOUBLE`, `MPI_Aint` and its like are types of C too.
bool names_handle(std::string_view word) {
  return word.starts_with("mpi") && word != "mpi_aint" && word != "mpi_offset" &&
         word != "mpi_count";
}

}  // namespace

struct Parser::Call {
  const Usage* usage;
  std::vector<std::optional<Argument>> arguments;
  std::optional<Value> count;  ///< MPI's count of the items in each list.
  bool is_method;

  /// The first parameter without an argument, or else their number.
  [[nodiscard]] std::size_t next_slot() const {
    return std::ranges::find_if(arguments, [](const auto& given) { return !given; }) -
           arguments.begin();
  }
};

Parser::Value Parser::read_call(const Token& name, const Datatype* receiver) {
  const Usage* usage = find_usage(plain_name(name.text));
  return usage != nullptr ? read_constructor(name, *usage, receiver) : read_function(name);
}

Parser::Value Parser::read_constructor(const Token& name, const Usage& usage,
                                       const Datatype* receiver) {
  if (std::ssize(open_calls_) == max_depth) {
    lexer_.refuse(name.text,
                  fmt::format("the type is nested deeper than the limit of {}", max_depth),
                  ErrorCode::limit);
  }
  open_calls_.push_back(&usage);
  const auto call = std::make_unique<Call>(
      Call{&usage, decltype(Call::arguments)(usage.parameters.size()), {}, receiver != nullptr});
  if (receiver != nullptr && usage.parameters.back().kind == Kind::type) {
    call->arguments.back() = *receiver;
  }
  expect('(');
  do {
    if (lexer_.peek().is(')')) break;
    read_argument(*call);
  } while (call->next_slot() < call->arguments.size() && lexer_.take_if(','));
  return finish_constructor(name, *call);
}

void Parser::read_argument(Call& call) {
  const std::span<const Parameter> parameters = call.usage->parameters;
  std::size_t slot = call.next_slot();
  if (lexer_.peek().kind == Token::Kind::name && lexer_.peek(1).is('=')) {
    const std::string word = lexer_.peek().folded();
    const auto is_named = [&](const Parameter& parameter) {
      return word == parameter.keyword || word == parameter.label ||
             '[' + word + ']' == parameter.label;
    };
    slot = std::ranges::find_if(parameters, is_named) - parameters.begin();
    if (slot == parameters.size() || call.arguments[slot]) {
      refuse_found(lexer_.peek().text, "a parameter that has no argument yet");
    }
    lexer_.take();
    lexer_.take();
  }
  const bool addressed = parameters[slot].is_list() && lexer_.take_if('&');
  place_argument(call, slot, addressed ? read_address() : read_value(parameters[slot].kind));
}

/// In C, the address of a variable is a list of one, and that of a first item is its whole list.
[[gnu::noinline]] Parser::Value Parser::read_address() {
  const Target target = read_target();
  const Value* known = find_name(target.name.text);
  if (known == nullptr) refuse_unknown(target.name);
  if (target.index.value_or(0) != 0) {
    lexer_.refuse(target.name.text, "a list is read only from its start: write that part out");
  }
  Value value{target.name.text, known->data};
  if (target.index || value.get<SharedList>() != nullptr) return value;
  auto list = std::make_shared<List>();
  append(*list, value);
  return {value.at, std::move(list)};
}

[[gnu::noinline]] void Parser::place_argument(Call& call, std::size_t slot, const Value& value) {
  const std::span<const Parameter> parameters = call.usage->parameters;
  const Constructor constructor = call.usage->constructor;
  const bool at_first_list =
      std::ranges::find_if(parameters, &Parameter::is_list) == parameters.begin() + slot;
  if (at_first_list && !call.count && !call.is_method && value.get<std::int64_t>() != nullptr) {
    call.count = value;
    // Here MPI's count comes before the block length.
    if (slot == 1 && call.arguments[0]) {
      call.count->data = std::get<std::int64_t>(*call.arguments[0]);
      call.arguments[0] = integer_of(value);
    }
    return;
  }
  if (constructor == Constructor::resized && slot == 0 && !call.arguments.back() &&
      value.get<Datatype>() != nullptr) {
    slot = parameters.size() - 1;
  }
  if (const auto* list = value.get<SharedList>();
      list != nullptr && call.count && (*list)->size() != integer_of(*call.count)) {
    lexer_.refuse(value.at,
                  fmt::format("{}: the count is {}, but {} has {} items", name(constructor),
                              integer_of(*call.count), parameters[slot].label, (*list)->size()),
                  ErrorCode::invalid_argument);
  }
  call.arguments[slot] = argument_of(value, parameters[slot].kind);
}

[[gnu::noinline]] Parser::Value Parser::finish_constructor(const Token& name, Call& call) {
  std::vector<Argument> arguments;
  arguments.reserve(call.arguments.size());
  for (const Parameter& parameter : call.usage->parameters) {
    std::optional<Argument>& given = call.arguments[arguments.size()];
    if (!given && call.is_method && parameter.kind == Kind::order) given = Order::c;
    if (!given) refuse_found(lexer_.peek().text, fmt::format("',' and {}", parameter.label));
    arguments.push_back(std::move(*given));
  }
  Value made{name.text, located(name.text, [&] {
               return construct(call.usage->constructor, std::move(arguments));
             })};
  // Without `&`, only MPI's own names take a handle, so that a stray argument is not one.
  const bool has_handle = lexer_.peek().is(',') && !lexer_.peek(1).is(')') &&
                          (lexer_.peek(1).is('&') || plain_name(name.text).starts_with("mpi_"));
  if (has_handle) {
    read_output(made);
    read_call_end();
    made.data = {};
  } else {
    lexer_.take_if(',');
    expect(')');
  }
  open_calls_.pop_back();
  return made;
}

[[gnu::noinline]] Parser::Value Parser::read_function(const Token& name) {
  const std::string word = plain_name(name.text);
  if (word == "sizeof") {
    expect('(');
    const Value operand = read_value();
    expect(')');
    const auto* type = operand.get<Datatype>();
    if (type == nullptr || type->constructor() != Constructor::predefined ||
        find_name(operand.at) != nullptr || names_handle(plain_name(operand.at))) {
      lexer_.refuse(operand.at,
                    "sizeof takes a type of C, such as double. Of a datatype T, C gives the size "
                    "of the handle: write T.size or T.extent");
    }
    if (plain_name(operand.at) == "real" || plain_name(operand.at) == "integer") {
      lexer_.refuse(operand.at, quoted_token(operand.at) +
                                    " is no type of C: write the one that it stands for");
    }
    return {name.text, type->size()};
  }
  if (word == "real" || word == "integer" || word == "complex") {
    lexer_.refuse(name.text, "kinds depend on the compiler: give the bytes, as in real*8");
  }
  if (const auto type = located(name.text, [&] { return find_type(name.text); })) {
    expect('(');
    Value number{name.text, integer_of(read_value())};
    // What follows is the kind of Fortran's `int`.
    if (lexer_.peek().is(',')) {
      skip_past(')');
    } else {
      require_fit(number, *type);
      expect(')');
    }
    return number;
  }

  const std::string_view stem = word.starts_with("mpi_type_") ? function_stem(word) : "";
  const Query* query = find_query(stem);
  if (query == nullptr && stem != "dup" && stem != "commit" && stem != "free") refuse_unknown(name);
  expect('(');
  lexer_.take_if('&');
  const Datatype type = type_of(read_value());
  if (stem == "dup") read_output({name.text, type});
  if (query != nullptr) {
    for (const Measure measure : {query->first, query->second}) {
      if (measure != nullptr) read_output({name.text, (type.*measure)()});
    }
  }
  read_call_end();
  return {name.text, {}};
}

/// mpi4py's methods and properties, and `data` and `size` of C++'s containers.
void Parser::read_member(Value& object) {
  expect('.');
  if (lexer_.peek().kind != Token::Kind::name) refuse_found(lexer_.peek().text, "a method");
  const Token name = lexer_.take();
  const std::string word = name.folded();
  const auto* list = object.get<SharedList>();
  if (list != nullptr && word == "size") {
    object.data = (*list)->size();
  } else if (list == nullptr || word != "data") {
    const Datatype type = type_of(object);
    const Query* query = find_query(word);
    if (find_usage(word) != nullptr) {
      object.data = read_call(name, &type).data;
      return;
    }
    if (query != nullptr && query->second == nullptr) {
      object.data = (type.*query->first)();
    } else if (word == "free") {
      object.data = {};
    } else if (word != "commit" && word != "dup") {
      refuse_found(name.text, "a constructor, Commit, Dup, Free, size, extent, lb or ub");
    }
  }
  if (!lexer_.peek().starts_line && lexer_.take_if('(')) expect(')');
}

void Parser::read_output(const Value& value) {
  expect(',');
  const bool addressed = lexer_.take_if('&');
  Target target = read_target();
  target.as_in_c = addressed;
  assign(target, value);
}

/// Fortran's calls end with a variable for the error.
void Parser::read_call_end() {
  if (lexer_.take_if(',') && lexer_.peek().kind == Token::Kind::name) lexer_.take();
  expect(')');
}

}  // namespace stridepack::detail

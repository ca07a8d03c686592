// The parser, which works out each value as it reads it. Its functions are in four files.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "notation/grammar.hpp"
#include "notation/lexer.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

class Parser {
 public:
  explicit Parser(std::string_view text);

  Datatype read_text();

 private:
  using Kind = Parameter::Kind;
  struct List;
  using SharedList = std::shared_ptr<List>;

  /// A `string_view` is a constant's word. Nothing is what a name holds that is only declared, and
  /// what one of MPI's calls returns.
  struct Value {
    std::string_view at;  ///< Its first token.
    std::variant<std::monostate, std::int64_t, Datatype, std::string_view, SharedList> data;

    template <class T>
    [[nodiscard]] const T* get() const {
      return std::get_if<T>(&data);
    }
  };

  /// The integers that start it are kept compactly. No item is a list.
  struct List {
    Integers numbers;
    std::vector<Value> rest;

    [[nodiscard]] std::int64_t size() const { return numbers.size() + std::ssize(rest); }
  };

  /// A name, or an item of a named list, that is about to get a value.
  struct Target {
    Token name;
    std::optional<std::int64_t> index;
    bool in_brackets = false;  ///< Of the index, unlike Fortran's.
    bool as_in_c = false;      ///< Whether a new name keeps its letter case.
  };

  struct Call;

  // statements.cpp
  std::optional<Value> read_statement();
  [[nodiscard]] bool at_assignment() const;
  [[nodiscard]] bool at_fortran_declaration() const;
  bool read_declaration();
  void read_declarator(const std::optional<Datatype>& declared, bool as_in_c);
  Target read_target();
  std::int64_t read_index();
  void skip_statement();
  void skip_past(char symbol);
  void assign(const Target& target, Value value);
  [[nodiscard]] const Value* find_name(std::string_view text) const;

  // expressions.cpp. In the place of a parameter of `kind`, its constants hide the text's names.
  Value read_value(Kind kind = Kind::type, int least_precedence = 1);
  void read_operations(Value& left, int least_precedence);
  Value read_operand(Kind kind);
  Value read_number(std::string_view sign);
  Value read_parentheses(Kind kind);
  Value read_list(Kind kind, char close, Value list);
  Value read_name(Kind kind);
  bool paste_macro();
  Value read_builtin(const Token& first);
  std::string read_type_name(const Token& first);
  Value read_cast(const Value& type);
  void refuse_floor_division() const;

  // calls.cpp
  Value read_call(const Token& name, const Datatype* receiver);
  Value read_constructor(const Token& name, const Usage& usage, const Datatype* receiver);
  void read_argument(Call& call);
  Value read_address();
  void place_argument(Call& call, std::size_t slot, const Value& value);
  Value finish_constructor(const Token& name, Call& call);
  Value read_function(const Token& name);
  void read_member(Value& object);
  void read_output(const Value& value);
  void read_call_end();

  // values.cpp
  [[nodiscard]] std::int64_t integer_of(const Value& value) const;
  [[nodiscard]] const Datatype& type_of(const Value& value) const;
  Argument argument_of(const Value& value, Kind kind);
  void append(List& list, Value item) const;
  [[nodiscard]] Value item_of(const Value& list, std::int64_t index) const;
  void set_item(Value& list, std::int64_t index, Value item);
  void fill_to(const Value& value, std::int64_t length);
  void require_fit(const Value& value, const Datatype& type) const;
  void spend(std::string_view at, std::int64_t count, std::int64_t bytes_each);
  void expect(char symbol);
  [[noreturn]] void refuse_found(std::string_view found, std::string_view expected) const;
  [[noreturn]] void refuse_value(const Value& value, std::string_view expected) const;
  [[noreturn]] void refuse_unknown(const Token& name) const;

  /// Gives the errors of `work` the place of `at`.
  auto located(std::string_view at, const auto& work, std::optional<ErrorCode> code = {}) const {
    try {
      return work();
    } catch (const Error& error) {
      lexer_.refuse(at, error.what(), code.value_or(error.code()));
    }
  }

  Directives directives_;
  Lexer lexer_;
  /// By the name in lower case. Each value's `at` is the name as it was first spelled.
  std::map<std::string, Value> names_;
  /// Those of C's declarations and handles, as they are spelled. They come first.
  std::map<std::string_view, Value> c_names_;
  std::optional<Datatype> last_named_;
  std::vector<const Usage*> open_calls_;
  int open_values_ = 0;
  /// Named lists and macros can stand for far more than the text holds. This bounds how much.
  std::int64_t spare_bytes_;
};

}  // namespace stridepack::detail

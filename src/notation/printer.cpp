#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "datatype/node.hpp"
#include "notation/grammar.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::detail {
namespace {

class Printer {
 public:
  std::string print(const Datatype& root) && {
    count_uses(root);
    for (const Datatype* type : children_first_) {
      if (uses_[&type->node()] == 1) continue;
      const std::string label = fmt::format("t{}", labels_.size() + 1);
      text_ += label + " = ";
      write(*type);
      text_ += "; ";
      labels_.emplace(&type->node(), label);
    }
    write(root);
    return std::move(text_);
  }

 private:
  void count_uses(const Datatype& type) {
    if (type.constructor() == Constructor::predefined || ++uses_[&type.node()] > 1) return;
    for (const Datatype& child : children(type.node().shape)) count_uses(child);
    children_first_.push_back(&type);
  }

  void write(const Datatype& type) {
    if (type.constructor() == Constructor::predefined) {
      text_ += name(type.basic());
    } else if (const auto label = labels_.find(&type.node()); label != labels_.end()) {
      text_ += label->second;
    } else {
      write_call(type);
    }
  }

  void write_call(const Datatype& type) {
    const auto parameters = usage_of(type.constructor()).parameters;
    text_ += name(type.constructor());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      text_ += i == 0 ? "(" : ", ";
      const Argument& argument = type.arguments()[i];
      if (parameters[i].kind == Parameter::Kind::dargs) {
        write_list(std::get<Integers>(argument), [this](std::int64_t darg) { write_darg(darg); });
      } else {
        std::visit([this](const auto& value) { this->write(value); }, argument);
      }
    }
    text_ += ')';
  }

  void write(std::int64_t value) { text_ += fmt::format_int(value).c_str(); }
  void write(Order order) { text_ += order_words[static_cast<std::size_t>(order)]; }
  void write(Distribution distribution) {
    text_ += distribution_words[static_cast<std::size_t>(distribution)];
  }

  void write_darg(std::int64_t darg) {
    if (darg == default_darg) {
      text_ += default_darg_word;
    } else {
      write(darg);
    }
  }

  template <class List>
  void write(const List& list) {
    write_list(list, [this](const auto& item) { this->write(item); });
  }

  void write_list(const auto& list, const auto& write_item) {
    text_ += '[';
    for (std::int64_t i = 0; i < std::ssize(list); ++i) {
      if (i != 0) text_ += ", ";
      write_item(list[i]);
    }
    text_ += ']';
  }

  std::unordered_map<const Node*, std::int64_t> uses_;
  std::vector<const Datatype*> children_first_;
  std::unordered_map<const Node*, std::string> labels_;
  std::string text_;
};

}  // namespace
}  // namespace stridepack::detail

namespace stridepack {

std::string to_string(const Datatype& type) { return detail::Printer().print(type); }

}  // namespace stridepack

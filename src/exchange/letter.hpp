// What ranks tell each other at set-up: values as their bytes, read in the order written.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace stridepack::exchange {

template <class T>
  requires std::has_unique_object_representations_v<T>
void append(std::string& letter, const T& value) {
  letter.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void append_text(std::string& letter, std::string_view text) {
  append(letter, text.size());
  letter += text;
}

template <class T>
T take(std::string_view& letter) {
  T value{};
  letter.copy(reinterpret_cast<char*>(&value), sizeof value);
  letter.remove_prefix(sizeof value);
  return value;
}

inline std::string_view take_text(std::string_view& letter) {
  const auto length = take<std::size_t>(letter);
  const std::string_view text = letter.substr(0, length);
  letter.remove_prefix(length);
  return text;
}

}  // namespace stridepack::exchange

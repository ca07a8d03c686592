#include "layout.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <span>
#include <string_view>
#include <system_error>

#include "file.hpp"
#include "stridepack/error.hpp"
#include "stridepack/notation.hpp"

namespace stridepack::cli {
namespace {

/// Stops after a zero byte, which `parse` refuses, so a data file given by mistake fails at once.
std::string read_text(File& file) {
  std::string text;
  std::array<char, BUFSIZ> buffer{};
  while (const std::size_t got = file.read(std::as_writable_bytes(std::span(buffer)))) {
    const std::string_view piece(buffer.data(), got);
    text += piece;
    if (piece.find('\0') != std::string_view::npos) break;
  }
  return text;
}

Datatype parse_from(std::string_view source, std::string_view text, std::string_view hint = {}) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}, {}{}", source, error.what(), hint));
  }
}

}  // namespace

std::string layout_file_hint(const std::string& path) {
  return "\nTo read a layout from that file, write @" + path;
}

Datatype read_layout(const std::string& argument, const std::string& hint) {
  if (argument.starts_with('@')) {
    File file = open_input(argument.substr(1));
    return parse_from(file.name(), read_text(file));
  }
  std::error_code ignored;
  const bool names_file = std::filesystem::is_regular_file(argument, ignored);
  return parse_from("LAYOUT", argument, names_file ? layout_file_hint(argument) : hint);
}

}  // namespace stridepack::cli

// What `--json` prints.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>
#include <utility>

namespace stridepack::cli {

using Json = nlohmann::ordered_json;

/// One object in ASCII on standard output, printed a value at a time: as a tree, a long list would
/// take many times its own memory.
class JsonReport {
 public:
  void add(const char* key, const Json& value) {
    start(key);
    fmt::print("{}", text(value));
  }

  /// Each entry gets a line.
  template <class Entries, class Describe>
  void add_list(const char* key, const Entries& entries, const Describe& describe) {
    start(key);
    fmt::print("[");
    const char* separator = "";
    for (const auto& entry : entries) {
      fmt::print("{}\n    {}", std::exchange(separator, ","), text(describe(entry)));
    }
    fmt::print("\n  ]");
  }

  /// Needs at least one key.
  static void finish() { fmt::print("\n}}\n"); }

 private:
  static std::string text(const Json& value) { return value.dump(-1, ' ', true); }
  void start(const char* key) {
    fmt::print("{}\n  \"{}\": ", std::exchange(before_key_, ','), key);
  }

  char before_key_ = '{';
};

}  // namespace stridepack::cli

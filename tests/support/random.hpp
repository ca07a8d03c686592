// Seeded random values that do not depend on the standard library's distributions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace stridepack::support {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  /// From 1 to `high`, with every order of magnitude about as likely as the others.
  std::int64_t magnitude(std::int64_t high);
  bool one_in(std::int64_t n) { return between(1, n) == 1; }

  template <class T>
  T pick(std::span<const T> choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::span(choices));
  }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::int64_t i = std::ssize(values) - 1; i > 0; --i) {
      std::swap(values[i], values[between(0, i)]);
    }
  }

  void fill(std::span<std::byte> bytes);
  std::vector<std::byte> bytes(std::int64_t size);

 private:
  std::uint64_t next();

  std::uint64_t state_;
};

}  // namespace stridepack::support

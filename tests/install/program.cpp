// A user's program, built against the installed headers and library.
#include <array>
#include <iostream>
#include <stridepack/stridepack.hpp>

int main() {
  const std::array matrix = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  const auto type = stridepack::vector(3, 1, 3, stridepack::of<int>());
  std::array<int, 3> column{};
  stridepack::pack(type, matrix, column);
  for (const int value : column) std::cout << value << ' ';
  try {
    stridepack::pack(type, 2, matrix, column);
  } catch (const stridepack::Error&) {
    std::cout << "refused\n";
  }
}

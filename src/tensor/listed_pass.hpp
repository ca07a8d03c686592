// A gather or a scatter within one format, in one pass and with no table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "kernels/copy/indexed.hpp"
#include "tensor/axes.hpp"

namespace stridepack::detail {

class ListedPass {
 public:
  /// For whole bytes. Nothing unless an index picks one block, in each trip of at most one axis.
  static std::optional<ListedPass> of(const Axes& axes, int listed_side, bool large);

  /// The addresses are those of the first elements.
  void run(std::byte* from, std::byte* to, const Indices& indices, int threads) const;
  [[nodiscard]] std::string describe() const;

 private:
  IndexedGrid grid_;
  std::int64_t rows_ = 1;
  Direction direction_ = Direction::pack;
  IndexedMove move_ = nullptr;
};

}  // namespace stridepack::detail

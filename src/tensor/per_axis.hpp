// A list with room for one item for each axis, which never allocates.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>

#include "stridepack/layout.hpp"

namespace stridepack::detail {

/// Making or copying one takes time only for the items that it holds.
template <class T>
class PerAxis {
 public:
  PerAxis() {}  // NOLINT(modernize-use-equals-default): `{}` would then zero all of the room
  PerAxis(int size, const T& item) : size_(size) { std::ranges::fill(*this, item); }
  PerAxis(const PerAxis& other) { *this = other; }
  PerAxis& operator=(const PerAxis& other) {
    if (this == &other) return *this;
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) items_[i] = other.items_[i];
    return *this;
  }
  ~PerAxis() = default;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return items_.data(); }
  [[nodiscard]] const T* begin() const { return items_.data(); }
  [[nodiscard]] T* end() { return begin() + size_; }
  [[nodiscard]] const T* end() const { return begin() + size_; }
  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }

  void push_back(const T& item) {
    assert(size_ < max_rank);
    items_[size_++] = item;
  }

 private:
  int size_ = 0;
  std::array<T, max_rank> items_;
};

}  // namespace stridepack::detail

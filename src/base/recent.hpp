// The few values that were used last.
#pragma once

#include <algorithm>
#include <array>

namespace stridepack::detail {

template <class Value, int capacity>
class Recent {
 public:
  /// The latest that `suits`, or else the result of `make`, which may replace the oldest. It is
  /// valid until the next call.
  template <class Suits, class Make>
  Value& get(const Suits& suits, const Make& make) {
    auto found = std::find_if(values_.begin(), values_.begin() + size_, suits);
    if (found == values_.begin() + size_) {
      if (size_ == capacity) --found;
      *found = make();
      size_ = std::min(size_ + 1, capacity);
    }
    std::rotate(values_.begin(), found, found + 1);
    return values_.front();
  }

 private:
  std::array<Value, capacity> values_;
  int size_ = 0;
};

}  // namespace stridepack::detail

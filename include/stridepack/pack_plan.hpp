// A type, a count and a direction that are checked once, for messages so short that the call
// counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack {
namespace detail {

/// It keeps its datatype alive. Copies are cheap, and any number of threads may use one at once.
class STRIDEPACK_API MovePlan {
 public:
  // There is no move, so that no plan is ever left empty.
  MovePlan(const MovePlan&) = default;
  MovePlan& operator=(const MovePlan&) = default;
  ~MovePlan() = default;

  /// The length of the packed stream, in bytes.
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

 protected:
  MovePlan(const Datatype& type, std::int64_t count, bool packs);

  template <class Byte>
  [[gnu::always_inline]] std::int64_t move(BasicMemory<Byte> memory, const std::byte* packed,
                                           std::int64_t capacity) const {
    // Unsigned, so that a bound that overflows is beyond any size.
    const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
    const auto stream = reinterpret_cast<std::uintptr_t>(packed);
    const auto origin = static_cast<std::uintptr_t>(memory.origin_bytes());
    const auto room = static_cast<std::uintptr_t>(memory.size());
    const std::uintptr_t low = origin + low_;
    const bool plainly_fits =
        capacity >= size_ &&
        (!memory.checked() || (span_ <= room && low <= room - span_ &&
                               stream + size_ - 1 - (start + low) >= span_ + size_ - 1));
    if (!plainly_fits) [[unlikely]] {
      return move_checked(ConstMemory(memory), packed, capacity);
    }
    kernel_(reinterpret_cast<std::byte*>(start + origin), const_cast<std::byte*>(packed), table_,
            blocks_, block_bytes_, block_bytes_);
    return size_;
  }

 private:
  struct State;
  using Kernel = void (*)(std::byte*, std::byte*, const void*, std::int64_t, std::int64_t,
                          std::int64_t);

  [[gnu::cold]] std::int64_t move_checked(ConstMemory memory, const std::byte* packed,
                                          std::int64_t capacity) const;

  std::shared_ptr<const State> state_;
  std::int64_t size_ = 0;
  std::uintptr_t low_ = 0;  ///< The true bounds.
  std::uintptr_t span_ = 0;
  Kernel kernel_ = nullptr;
  const void* table_ = nullptr;
  std::int64_t blocks_ = 0;
  std::int64_t block_bytes_ = 0;
};

}  // namespace detail

/// A call is `pack(type, count, memory, packed)`, with the same checks. Those that need no memory
/// are made by the constructor.
class PackPlan : public detail::MovePlan {
 public:
  explicit PackPlan(const Datatype& type, std::int64_t count = 1) : MovePlan(type, count, true) {}

  std::int64_t operator()(const ConstMemory& memory, Bytes packed) const {
    return move(memory, packed.data(), packed.size());
  }
};

/// The same for `unpack(type, count, packed, memory)`.
class UnpackPlan : public detail::MovePlan {
 public:
  explicit UnpackPlan(const Datatype& type, std::int64_t count = 1)
      : MovePlan(type, count, false) {}

  std::int64_t operator()(ConstBytes packed, const Memory& memory) const {
    return move(memory, packed.data(), packed.size());
  }
};

}  // namespace stridepack

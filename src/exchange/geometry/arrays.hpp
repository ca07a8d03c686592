// The views that a step reads, or those that it writes, as the executor's arrays.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "base/scratch.hpp"
#include "exchange/plan.hpp"
#include "stridepack/field.hpp"
#include "tensor/copy_plan.hpp"

namespace stridepack::exchange {

/// What no datatype can address or convert is staged: it is copied to or from a buffer, which is
/// the last array. Layouts count from the byte in which a view's first element starts.
class Arrays {
 public:
  enum class Side : std::uint8_t { source, destination };

  Arrays() = default;
  /// Checks the views as `require_suitable` does.
  Arrays(std::vector<View> planned, Side side);

  /// For a part of a view that travels in the format `travelling`.
  Piece add_piece(int peer, int view, const Layout& part, Format travelling, Overflow overflow);

  /// Throws unless the views can stand in for the planned ones.
  void require_suitable(const Views& views) const;
  /// Throws `invalid_argument` unless the elements are numbers as a datatype knows them.
  void require_numbers() const;
  /// Until the next call, it keeps the views' memory alive.
  void use(const Views& views) noexcept;

  [[nodiscard]] std::span<const ConstMemory> readable() const { return readable_; }
  [[nodiscard]] std::span<const Memory> writable() const { return writable_; }

  /// Fills the buffer from a source, or empties it into a destination.
  void copy_staged();

 private:
  struct Staged {
    int view;
    std::size_t offset_bytes;
    detail::CopyPlan copy;
  };

  /// The stored bytes of a part that is not packed.
  Piece stored_piece(int peer, int array, const Layout& part);
  void point(std::size_t array, std::byte* first_byte) noexcept;

  std::vector<View> planned_;
  Side side_ = Side::source;
  /// By shape and strides. Pieces that lie alike share a datatype, which is then compiled once.
  std::map<std::tuple<Dtype, Shape, Shape>, Datatype> types_;
  std::vector<Staged> staged_;
  std::vector<std::byte> buffer_;
  std::unique_ptr<detail::Scratch> scratch_ = std::make_unique<detail::Scratch>();

  bool replaced_ = true;  ///< Whether the memory in use may be other than the planned views'.
  std::vector<ConstMemory> readable_;
  std::vector<Memory> writable_;
  std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace stridepack::exchange

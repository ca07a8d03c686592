// A piece of a plan, compiled and checked once, and then moved in the arrays of any step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/move.hpp"
#include "exchange/plan.hpp"
#include "exchange/step.hpp"
#include "stridepack/memory.hpp"
#include "transform/stream_cast.hpp"

namespace stridepack::exchange {

/// The next length that splits no element in a stream of one dtype.
constexpr std::int64_t whole_elements(std::int64_t bytes) {
  return detail::divide_up(bytes, detail::cache_line_bytes) * detail::cache_line_bytes;
}

class Mover {
 public:
  enum class Role : std::uint8_t { pack, unpack, accumulate };

  /// Throws as a convertor does. Only a piece that accumulates may hold a byte twice.
  Mover(Piece piece, Role role);

  [[nodiscard]] const Piece& piece() const { return piece_; }
  /// Whether it is cast or accumulated.
  [[nodiscard]] bool converts() const { return converts_; }
  /// The length of its stream.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  // The rest is for a piece that is not empty.

  [[nodiscard]] std::int64_t mean_block_bytes() const;
  /// The length of fragment, from `wanted` up, that suits its kernels.
  [[nodiscard]] std::int64_t fragment_bytes(std::int64_t wanted) const;
  /// The piece in its array of the step.
  [[nodiscard]] detail::TypedBuffer in(const Step& step) const {
    return at((role_ == Role::pack ? step.from : step.to)[piece_.array] + piece_.offset_bytes);
  }
  /// The piece with its datatype's origin at an address.
  [[nodiscard]] detail::TypedBuffer at(std::uintptr_t origin) const {
    detail::TypedBuffer buffer = buffer_;
    buffer.origin = origin;
    return buffer;
  }

  /// Throws `invalid_argument` unless the reduction or the cast suits the piece and its array.
  void require_values(const ConstMemory& array, Reduction reduction) const;

  void move(Step& step, std::byte* packed) const {
    if (converts_) return move(step, packed, 0, bytes_);
    move_all(in(step), packed, piece_.count);
  }
  /// A range of the stream, which starts at `packed`. It must split no element that is converted.
  void move(Step& step, std::byte* packed, std::int64_t begin, std::int64_t end) const;

 private:
  void cast(Step& step, const std::byte* packed, std::int64_t begin, std::int64_t end) const;
  void accumulate(Step& step, const std::byte* packed, std::int64_t begin, std::int64_t end) const;

  Piece piece_;
  Role role_;
  bool converts_;
  std::int64_t bytes_;
  detail::TypedBuffer buffer_;
  std::optional<detail::StreamCast> cast_;
  /// With which an accumulation writes what it has read and combined. Null if the piece overlaps
  /// itself, so that each block must be combined where it lies.
  const detail::BoundProgram* write_back_ = nullptr;
};

}  // namespace stridepack::exchange

// Casts of adjacent elements from one dtype to another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "kernels/cast/cast.hpp"
#include "kernels/cast/magnitudes.hpp"
#include "stridepack/dtype.hpp"

namespace stridepack::detail {

/// Throws `invalid_argument` if there is no such cast.
void require_cast(Dtype from, Dtype to);

/// Elements are in the machine's byte order, at any alignment. One under 8 bits takes a whole byte,
/// whose other bits are ignored when read and written as zeros.
class Caster {
 public:
  /// The dtypes differ. Throws as `require_cast`.
  Caster(Dtype from, Dtype to, Overflow overflow);

  /// The two sides do not overlap. Returns the index of the first element that `to` can't hold, or
  /// else `count`. After a failure, any of the `count` elements at `to` may have been written.
  std::int64_t operator()(std::byte* to, const std::byte* from, std::int64_t count) const;

 private:
  void add_real_steps(Dtype from, Dtype to, Overflow overflow);
  /// Makes the next step refuse what is beyond the range of `to`. It reads `from`.
  void guard_next_step(Dtype from, Dtype to);
  void add_step(CastKernel kernel) { steps_[step_count_++] = kernel; }
  /// Returns whether all of the scalars fitted.
  bool run(std::byte* to, const std::byte* from, std::int64_t scalars) const;
  bool run_padded(std::byte* to, const std::byte* from, std::int64_t scalars) const;
  bool run_in_pieces(std::byte* to, const std::byte* from, std::int64_t scalars) const;

  /// At most: to float32, to the part of a complex number, and to that number.
  std::array<CastKernel, 3> steps_{};
  int step_count_ = 0;
  /// For `Overflow::error`: the magnitudes that the input of one step must not have.
  struct Guard {
    int step = -1;
    FindMagnitude find = nullptr;
    std::uint64_t least = 0;
    std::uint64_t most = 0;
  } guard_;
  int parts_ = 1;       ///< The scalars of a source element.
  int from_bytes_ = 0;  ///< For each of those scalars.
  int to_bytes_ = 0;
  std::int64_t block_scalars_ = 0;  ///< The fewest that every step takes.
};

/// False only where `to` is sure to take every value.
bool cast_may_refuse(Dtype from, Dtype to, Overflow overflow);

/// One element as messages give it, such as "300" or "nan".
std::string value_text(Dtype dtype, const std::byte* element);

}  // namespace stridepack::detail

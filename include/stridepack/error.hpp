// The exception that stridepack throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "stridepack/api.hpp"

namespace stridepack {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  ///< A negative count, lists of unequal length, a subarray outside its array.
  overflow,          ///< A size or an offset does not fit in 64 bits.
  limit,             ///< A type is nested too deeply, or its program is too long.
  out_of_bounds,     ///< A buffer is too small, or a position lies outside the stream.
  overlap,           ///< A destination overlaps itself or its source.
  mismatch,          ///< Two signatures or checksums differ.
  value,             ///< An element does not fit its encoding.
  syntax,            ///< Bad notation.
  mpi,               ///< An MPI call failed, or a type has no exact counterpart.
};

class STRIDEPACK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace stridepack

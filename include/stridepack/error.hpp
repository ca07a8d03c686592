// The exception that stridepack throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "stridepack/api.h"

namespace stridepack {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  ///< A negative count, lists of unequal length, a subarray outside its array.
  overflow,          ///< A size or an offset does not fit in 64 bits.
  limit,             ///< A type is nested too deeply, or its program is too long.
  out_of_bounds,     ///< A buffer is too small, or a position lies outside the stream.
  overlap,           ///< A destination overlaps itself or its source.
  mismatch,          ///< Two signatures or checksums differ.
  value,             ///< An element does not fit its encoding or cast.
  syntax,            ///< Bad notation.
  mpi,               ///< An MPI call failed, or a type has no exact counterpart.
  io,                ///< The system could not open, read or write a file. It is an `IoError`.
  format,            ///< A file is truncated, rewritten, inconsistent or of another kind.
  cuda,              ///< A CUDA call failed, or there is no driver or GPU.
};

class STRIDEPACK_API Error : public std::runtime_error {
 public:
  /// A message of over 1,000 bytes loses its middle.
  Error(ErrorCode code, const std::string& message);

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

class STRIDEPACK_API IoError : public Error {
 public:
  IoError(const std::string& message, int error_number, std::string path)
      : Error(ErrorCode::io, message), error_number_(error_number), path_(std::move(path)) {}

  /// The value of `errno`.
  [[nodiscard]] int error_number() const noexcept { return error_number_; }
  /// As the caller gave it.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

 private:
  int error_number_;
  std::string path_;
};

}  // namespace stridepack

// Errors that are held back until other ranks have been told of them.
#pragma once

#include <new>
#include <optional>

#include "stridepack/error.hpp"

namespace stridepack::mpi {

using Failure = std::optional<Error>;

/// Calls `step` unless there has been a failure, and keeps what it throws.
template <class Step>
void attempt(Failure& failure, const Step& step) {
  if (failure) return;
  try {
    step();
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure = Error(ErrorCode::limit, "out of memory");
  }
}

inline void throw_if(const Failure& failure) {
  if (failure) throw Error(*failure);
}

}  // namespace stridepack::mpi

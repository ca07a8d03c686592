// Errors that are held back until other ranks have been told of them.
#pragma once

#include <new>
#include <optional>

#include "exchange/network.hpp"
#include "stridepack/api.h"
#include "stridepack/error.hpp"

namespace stridepack::exchange {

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

/// Collective. Throws the failure of the lowest rank that has one, as "on rank 3: ...".
STRIDEPACK_API void share_failure(Network& network, const Failure& own);

/// Collective. Calls `step`, which must not communicate. If it throws on any rank, all throw.
template <class Step>
void agree(Network& network, const Step& step) {
  Failure failure;
  attempt(failure, step);
  share_failure(network, failure);
}

}  // namespace stridepack::exchange

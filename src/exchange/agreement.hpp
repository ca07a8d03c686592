// Errors that are held back until other ranks have been told of them.
#pragma once

#include <functional>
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

/// For a step whose error nobody could act on.
template <class Step>
bool succeeds(const Step& step) try {
  step();
  return true;
} catch (const Error&) {
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

inline void throw_if(const Failure& failure) {
  if (failure) throw Error(*failure);
}

/// Collective. Calls `step`, which must not communicate. If it throws on any rank, all throw the
/// failure of the lowest, as "on rank 3: ...". But a rank keeps an `IoError` of its own, with its
/// path, and an exception of the caller's, as from a poll.
STRIDEPACK_API void agree(Network& network, const std::function<void()>& step);

}  // namespace stridepack::exchange

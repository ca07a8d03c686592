// Failures of the system calls that tests make.
#pragma once

#include <cerrno>
#include <system_error>

namespace stridepack::support {

/// Throws the cause that `errno` holds, unless the call succeeded.
inline void require_call(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace stridepack::support

// The process's own number, without a system call.
#pragma once

#include <pthread.h>
#include <unistd.h>

namespace stridepack::detail {

/// It is 0 until the library's statics have been made. It is the parent's in a child that runs no
/// fork handlers, which may then call nothing that allocates anyway.
inline pid_t known_process_id = [] {
  return pthread_atfork(nullptr, nullptr, [] { known_process_id = getpid(); }) == 0 ? getpid() : 0;
}();

inline pid_t process_id() { return known_process_id != 0 ? known_process_id : getpid(); }

}  // namespace stridepack::detail

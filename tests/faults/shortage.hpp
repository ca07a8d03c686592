// Running out of memory at each allocation in turn. Linking this replaces operator new.
#pragma once

#include <cstddef>
#include <functional>
#include <new>
#include <string>
#include <string_view>

#include "stridepack/memory.hpp"

namespace stridepack::support {

/// Runs `scenario` undisturbed, and then once for each allocation that it makes within `retried`,
/// which fails alone or with all after it. Returns the first fault: a leak of memory or of a file
/// descriptor, or another result than the undisturbed one. Returns "" if there is none.
std::string check_shortages(const std::function<std::string()>& scenario);

/// While one lives, the allocations of all threads count towards the failure.
class Shortage {
 public:
  Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  /// No more allocations fail in this run, if any has.
  ~Shortage();
};

/// Returns `call()`. If that runs out of memory, it calls `inspect()` and then `call()` again.
template <class Call, class Inspect = void (*)()>
auto retried(const Call& call, const Inspect& inspect = [] {}) {
  try {
    const Shortage shortage;
    return call();
  } catch (const std::bad_alloc&) {
    inspect();
  }
  return call();
}

/// Stands for some bytes in the result of a scenario.
std::string digest(ConstBytes bytes);

}  // namespace stridepack::support

// A flag that is set for the length of a call.
#pragma once

#include <utility>

namespace stridepack::mpi::preload {

/// The program's error handler may throw through the call.
class Raised {
 public:
  explicit Raised(bool& flag, bool value = true)
      : flag_(flag), before_(std::exchange(flag, value)) {}
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace stridepack::mpi::preload

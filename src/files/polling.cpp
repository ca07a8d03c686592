#include "files/polling.hpp"

#include <utility>

namespace stridepack::detail {
namespace {

/// Python's poll takes the GIL, for which a busy thread makes it wait 5 ms.
constexpr std::chrono::milliseconds poll_interval{50};

constinit thread_local Polling* innermost_polling = nullptr;

}  // namespace

Polling::Polling(std::function<void()> poll)
    : poll_(std::move(poll)),
      outer_(std::exchange(innermost_polling, poll_ ? this : nullptr)),
      due_(outer_ != nullptr ? outer_->due_ : std::chrono::steady_clock::now() + poll_interval) {}

Polling::~Polling() {
  innermost_polling = outer_;
  if (outer_ != nullptr) outer_->due_ = due_;
}

void Polling::now() {
  Polling* const polling = innermost_polling;
  if (polling == nullptr) return;
  polling->stopped_ = true;
  polling->poll_();
  polling->stopped_ = false;
  polling->due_ = std::chrono::steady_clock::now() + poll_interval;
}

void Polling::if_due() {
  if (innermost_polling != nullptr && std::chrono::steady_clock::now() >= innermost_polling->due_) {
    now();
  }
}

bool Polling::stopped() { return innermost_polling != nullptr && innermost_polling->stopped_; }

}  // namespace stridepack::detail

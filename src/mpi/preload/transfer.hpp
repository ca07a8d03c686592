// One message of a send, a receive or a collective call: staged where that pays, or else as given.
#pragma once

#include <cstdint>
#include <utility>

#include "mpi/host.hpp"
#include "mpi/preload/admission.hpp"
#include "mpi/preload/lifetime.hpp"
#include "mpi/preload/report.hpp"
#include "mpi/preload/stage.hpp"

namespace stridepack::mpi::preload {

/// Staging relies on a call's result to tell whether it failed. MPICH 5.0 returns success once the
/// program's error handler has run, and 4.0 is the last that is known not to.
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
inline constexpr bool stages_messages = false;
#else
inline constexpr bool stages_messages = true;
#endif

/// The quick way past a `Transfer`, for a message that it would leave to the host and not report.
[[gnu::always_inline]] inline bool surely_left(Role role, int count, MPI_Datatype type) noexcept {
  if (reporting) return false;
  if (!stages_messages || count <= 0) return true;
  KnownType* known = known_types.find(type);
  return known != nullptr && (known->is_predefined ||
                              known->declined_count(role).load(std::memory_order_relaxed) == count);
}

class Transfer {
 public:
  /// Decides whether staging pays, and touches nothing.
  Transfer(Call call, Role role, const Message& message, int peer) noexcept
      : message_(message), call_(call), role_(role) {
    if (!stages_messages) outcome_ = Outcome::unsupported_host;
    if (!stages_messages || peer == MPI_PROC_NULL) return;
    const auto [outcome, known] = admit(message, direction(), Use::transfer);
    outcome_ = outcome;
    if (known == nullptr) return;
    known_ = known;
    outcome_ = known->is_predefined ? Outcome::host_is_faster : weigh();
  }

  /// Whether the message is to be staged, or has been.
  [[nodiscard]] bool served() const { return outcome_ == Outcome::served; }
  /// The packed size of a message that is served.
  [[nodiscard]] int bytes() const { return static_cast<int>(message_.count * item_bytes_); }
  [[nodiscard]] std::int64_t item_bytes() const { return item_bytes_; }

  void decline(Outcome reason) noexcept {
    if (!served()) return;
    outcome_ = reason;
    stage_.reset();
  }

  /// Gets a stage and prepares it, if the message is to be served. It is left to the host on
  /// failure.
  void start() noexcept {
    if (served()) outcome_ = prepare();
  }

  /// The arguments for the host.
  [[nodiscard]] void* buffer() const {
    return stage_ ? stage_->buffer() : const_cast<void*>(message_.buffer);
  }
  [[nodiscard]] int count() const {
    return stage_ ? stage_->count() : static_cast<int>(message_.count);
  }
  [[nodiscard]] MPI_Datatype type() const { return stage_ ? stage_->type() : message_.type; }

  /// Null unless the message is staged.
  [[nodiscard]] Stage::Pointer& stage() { return stage_; }

  /// False if `finish` would do nothing.
  [[nodiscard]] bool needs_finish() const { return reporting || teaches(outcome_); }

  /// Reports the message, and learns from the host's verdict on it. Returns `result`.
  int finish(int result) const noexcept {
    if (needs_finish()) [[unlikely]] {
      account(result);
    }
    return result;
  }

 private:
  [[nodiscard]] Direction direction() const {
    return sends() ? Direction::pack : Direction::unpack;
  }
  [[nodiscard]] bool sends() const { return role_ == Role::send || role_ == Role::collective_send; }
  Outcome weigh() noexcept;
  Outcome prepare() noexcept;
  void account(int result) const noexcept;

  Message message_;
  Call call_;
  Role role_;
  Outcome outcome_ = Outcome::no_data;
  /// Good only until the host is called, since another thread may then free the type.
  KnownType* known_ = nullptr;
  std::int64_t item_bytes_ = 0;
  Stage::Pointer stage_;
  HandleWatch handles_;
};

}  // namespace stridepack::mpi::preload

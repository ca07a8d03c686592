// Whether stridepack may move a call's data.
#pragma once

#include <atomic>
#include <cstdint>

#include "mpi/host.hpp"
#include "mpi/preload/communicators.hpp"
#include "mpi/preload/devices.hpp"
#include "mpi/preload/lifetime.hpp"
#include "mpi/preload/report.hpp"
#include "mpi/preload/types.hpp"

namespace stridepack::mpi::preload {

/// The arguments of an MPI call that describe the program's data. None has been checked.
struct Message {
  const void* buffer;
  std::int64_t count;
  MPI_Datatype type;
  MPI_Comm comm;
};

struct Admission {
  Outcome outcome;
  KnownType* known = nullptr;  ///< Set if the outcome is `served`.
};

/// Admits a message only if the host would accept it, and would move the same bytes. Where the
/// data lies is left to `in_host_memory`.
inline Admission admit(const Message& message, Direction direction, Use use) noexcept {
  if (!active.load(std::memory_order_acquire)) return {Outcome::inactive};
  if (message.count <= 0) return {Outcome::no_data};
  KnownType* known = known_types.find(message.type);
  if (known == nullptr) [[unlikely]] {
    known = import_if_due(message.type);
    if (known == nullptr) return {Outcome::new_type};
  }
  const KnownType::Limit& limit = known->limit(direction);
  if (message.count > limit.max_count.load(std::memory_order_acquire)) {
    return {limit.reason.load(std::memory_order_relaxed)};
  }
  if (!is_valid(message.comm)) return {Outcome::new_communicator};
  if (message.buffer == nullptr && !known->accepts_bottom(use).load(std::memory_order_relaxed)) {
    return {Outcome::new_bottom};
  }
  return {Outcome::served, known};
}

/// Whether the CPU may touch both the data of an admitted message and `packed`.
inline bool in_host_memory(const Message& message, const KnownType& known,
                           const void* packed) noexcept {
  if (surely_no_gpu()) [[likely]] {
    return true;
  }
  const auto origin = reinterpret_cast<std::uintptr_t>(message.buffer);
  const auto last_item = origin + std::uintptr_t(message.count - 1) * known.type.extent();
  return all_host_memory({origin, origin + known.type.true_lb(),
                          last_item + known.type.true_ub() - 1,
                          reinterpret_cast<std::uintptr_t>(packed)});
}

/// Whether the host's success on a message with this outcome may get later ones admitted.
constexpr bool teaches(Outcome outcome) {
  return outcome == Outcome::new_type || outcome == Outcome::new_communicator ||
         outcome == Outcome::new_bottom;
}

/// Call when the host has moved `bytes` of a message that was not admitted, without an error.
inline void learn_from_host(const Message& message, Outcome outcome, std::int64_t bytes,
                            Use use) noexcept {
  if (!teaches(outcome) || bytes <= 0) return;
  if (outcome == Outcome::new_type && note_host_use(message.type, bytes) < min_uses) return;
  note_valid(message.comm);
  if (message.buffer == nullptr) {
    if (KnownType* known = known_types.find(message.type)) known->accepts_bottom(use) = true;
  }
}

}  // namespace stridepack::mpi::preload

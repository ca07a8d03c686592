// The program's datatypes, and when to compile them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "base/bounce.hpp"
#include "kernels/direction.hpp"
#include "preload/handle_table.hpp"
#include "preload/report.hpp"
#include "preload/seam.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {
class TypedPlan;
}

namespace stridepack::mpi::preload {

using stridepack::detail::Direction;

/// True from the end of `MPI_Init` to the start of `MPI_Finalize`, unless the program pauses it.
inline constinit std::atomic<bool> active = false;

/// A type's layout, or why it is left to the host.
struct Reading {
  Outcome outcome = Outcome::served;
  std::optional<Imported> layout = std::nullopt;
};

/// A type that is valid and committed. It is compiled once the time that this would have saved so
/// far, or will on the message at hand, covers the cost.
class KnownType {
 public:
  KnownType(MPI_Datatype handle, const Survey& survey, const std::optional<Reading>& reading);

  [[nodiscard]] std::int64_t size() const { return survey_.size; }

  /// `served` if it is compiled, and no move of that many items has failed.
  [[nodiscard]] Outcome verdict(Direction direction, std::int64_t count) const {
    const Limit& limit = limits_[static_cast<int>(direction)];
    return count <= limit.max_count.load(std::memory_order_acquire)
               ? Outcome::served
               : limit.reason.load(std::memory_order_relaxed);
  }

  /// For a verdict of `new_type`: notes a call that moves `bytes`, with `bytes_to_come` more in its
  /// message for certain. It may change the verdict.
  void note_use(bool starts_message, std::int64_t bytes, std::int64_t bytes_to_come) noexcept;
  /// Makes a call in which the host moves `bytes`. Under MPICH, whose survey sees only a type's
  /// outermost constructor, half of its time counts as what compiling would have saved.
  template <class Call>
  auto by_host(Outcome outcome, std::int64_t bytes, const Call& call) {
    constexpr std::int64_t min_timed_bytes = 1024;
    if (host_is_open_mpi || outcome != Outcome::new_type || bytes < min_timed_bytes) return call();
    const auto start = std::chrono::steady_clock::now();
    const auto result = call();
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
    saved_ns_.fetch_add(time.count() / 2, std::memory_order_relaxed);
    return result;
  }
  /// Settles the verdict at once.
  void compile() noexcept { compile_within(INT64_MAX); }
  /// Call while handling what a move of `count` items threw, so that no later one throws it again.
  Outcome note_failure(Direction direction, std::int64_t count) noexcept;

  // Once it is served:
  [[nodiscard]] const Datatype& type() const { return reading_->layout->type; }
  [[nodiscard]] bool has_pairs() const { return reading_->layout->has_pairs; }
  /// The start of the element that holds a position of the stream.
  [[nodiscard]] std::int64_t element_start(std::int64_t position) const {
    return elements_ == nullptr ? position & ~(element_bytes_ - 1) : locate(position);
  }

  void record(const Moved& moved) noexcept {
    if (reporting) [[unlikely]] {
      add_to_report(reading_->layout ? &type() : nullptr, line_, moved);
    }
  }

  [[nodiscard]] detail::BounceTrials& trials(Direction direction, std::int64_t fragment_bytes) {
    // A message starts with a fragment of up to this size, whose bytes cost more each.
    constexpr std::int64_t short_fragment_bytes = 4096;
    return trials_[static_cast<int>(direction)][fragment_bytes <= short_fragment_bytes ? 0 : 1];
  }

  /// The last count for which the host was as fast whatever the fragments, or 0.
  std::atomic<std::int64_t> declined_count = 0;
  /// Hosts differ in the types with which `MPI_Pack` accepts `MPI_BOTTOM`.
  std::atomic<bool> packs_from_bottom = false;
  /// Set by a seam that can't erase it in time: the handle may now be another type's.
  std::atomic<bool> freed = false;

 private:
  struct Limit {
    std::atomic<std::int64_t> max_count = 0;
    std::atomic<Outcome> reason = Outcome::new_type;
  };

  /// False if that is too little work.
  bool compile_within(std::int64_t max_work) noexcept;
  void find_elements();
  [[nodiscard]] std::int64_t locate(std::int64_t position) const;

  std::array<Limit, 2> limits_;
  std::array<std::array<detail::BounceTrials, 2>, 2> trials_;
  Survey survey_;
  std::optional<Reading> reading_;               ///< Set from the start if there is a report.
  std::int64_t element_bytes_ = 1;               ///< If all are of one type.
  const detail::TypedPlan* elements_ = nullptr;  ///< Otherwise.
  MPI_Datatype handle_;
  // These guide a choice of speed only, so racing updates may be lost.
  std::atomic<std::int64_t> messages_ = 0;
  std::atomic<std::int64_t> saved_ns_ = 0;
  /// When to try next. The thread that takes it has the type to itself.
  std::atomic<std::int64_t> due_ns_;
  std::atomic<ReportLine*> line_ = nullptr;
};

inline constinit HandleTable<MPI_Datatype, KnownType> known_types;

/// For a handle that comes from the program.
inline KnownType* find_unfreed(MPI_Datatype handle) noexcept {
  KnownType* const known = known_types.find(handle);
  return known != nullptr && !known->freed.load(std::memory_order_relaxed) ? known : nullptr;
}

/// The seam must erase it, or mark it freed, before the host can reuse the handle. Null for a type
/// without data, or without memory. After `read_now`, the host is asked nothing more about it.
KnownType* add_type(MPI_Datatype handle, bool read_now = false) noexcept;

/// Why the exception that is being handled leaves a call to the host.
Outcome current_failure() noexcept;

}  // namespace stridepack::mpi::preload

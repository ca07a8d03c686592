#include "mpi/preload/types.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "mpi/contents.hpp"
#include "mpi/import.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/lifetime.hpp"
#include "mpi/quirks.hpp"

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

// A type earns credit, in bytes, for the host's time on it, and an import may spend that credit.
// The figures keep compiling under a quarter of the host's time, for a vector of 16 doubles and a
// list of 8,000 floats under Open MPI 4.1 on an AVX2 EPYC.
constexpr int64_t credit_per_call = 1024;
constexpr int64_t credit_per_work = 128;
constexpr int64_t min_credit = 128 * work_per_type * credit_per_work;
/// This many types get `min_credit` for nothing, so that most programs never wait for a small one.
constexpr int head_starts = 256;

/// The fields guide a choice of speed only, so racing updates may be lost.
struct Usage {
  std::atomic<int64_t> uses;
  std::atomic<int64_t> credit;
  std::atomic<int64_t> credit_of_next_try;
};

constinit HandleTable<MPI_Datatype, Usage> usages;
constinit std::atomic<int> head_starts_left = head_starts;
constinit int keyval = MPI_KEYVAL_INVALID;

/// A program's own delete callback may still use a type, but an attribute set then is never
/// deleted.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool freeing = false;

/// The host calls this when the type is destroyed, before it can reuse the handle. `MPI_Type_free`
/// would be too soon: under MPICH, another thread may hold the same handle from `get_contents`.
int forget(MPI_Datatype handle, int /*keyval*/, void* /*value*/, void* /*state*/) {
  if (KnownType* known = known_types.find(handle)) {
    known->type = Datatype();
    known_types.erase(handle);
  }
  usages.erase(handle);
  return MPI_SUCCESS;
}

int copy_nothing(MPI_Datatype /*handle*/, int /*keyval*/, void* /*state*/, void* /*value*/,
                 void* /*copy*/, int* copied) {
  *copied = 0;
  return MPI_SUCCESS;
}

/// Why the exception that is being handled leaves a call to the host.
Outcome current_failure() noexcept try { throw; } catch (const Error& error) {
  switch (error.code()) {
    case ErrorCode::overlap:
      return Outcome::overlap;
    case ErrorCode::limit:
    case ErrorCode::overflow:
      return Outcome::past_limit;
    default:
      return Outcome::host_differs;
  }
} catch (...) {
  return Outcome::out_of_memory;
}

struct Verdict {
  Outcome outcome;
  Datatype type = Datatype();
};

Verdict judge(MPI_Datatype handle, int64_t credit) noexcept try {
  std::optional<Datatype> type = import_within(handle, credit / credit_per_work);
  if (!type) return {Outcome::new_type};
  const ElementQuirks quirks = element_quirks(*type);
  if (quirks.wide_reals) return {Outcome::wide_reals};
  if (quirks.off_grid_complex) return {Outcome::off_grid_complex};
  return {Outcome::served, std::move(*type)};
} catch (...) {
  return {current_failure()};
}

/// Arranges for `forget` to be called, if the type can be freed at all.
bool watch(MPI_Datatype handle) noexcept try {
  if (!Envelope(handle).predefined()) STRIDEPACK_CALL(Type_set_attr, handle, keyval, nullptr);
  return true;
} catch (...) {
  return false;
}

/// Null if the credit is too little.
[[gnu::noinline]] KnownType* import_now(MPI_Datatype handle, int64_t credit) noexcept {
  Verdict verdict = judge(handle, credit);
  if (verdict.outcome == Outcome::new_type) return nullptr;
  const bool is_first = known_types.insert(handle, [&](KnownType& known) {
    known.size = verdict.type.size();
    known.is_predefined = verdict.type.constructor() == Constructor::predefined;
    for (KnownType::Limit& limit : known.limits) {
      limit.max_count.store(verdict.outcome == Outcome::served ? INT64_MAX : 0,
                            std::memory_order_relaxed);
      limit.reason.store(verdict.outcome, std::memory_order_relaxed);
    }
    for (std::atomic<bool>& accepts : known.host_accepts_bottom)
      accepts.store(false, std::memory_order_relaxed);
    for (std::atomic<int64_t>& count : known.declined_counts)
      count.store(0, std::memory_order_relaxed);
    known.type = std::move(verdict.type);
  });
  if (is_first && !watch(handle)) known_types.erase(handle);
  return known_types.find(handle);
}

int free_type(MPI_Datatype* handle) {
  HandleWatch::note_release();
  if (handle != nullptr) usages.erase(*handle);
  const bool was_freeing = std::exchange(freeing, true);
  const int status = STRIDEPACK_HOST(Type_free)(handle);
  freeing = was_freeing;
  return status;
}

}  // namespace

Outcome KnownType::note_failure(Direction direction, int64_t count) noexcept {
  const Outcome outcome = current_failure();
  Limit& bound = limit(direction);
  bound.reason.store(outcome, std::memory_order_relaxed);
  // Any count from the first that fails will fail too.
  bound.max_count.store(std::min(count - 1, bound.max_count.load(std::memory_order_relaxed)));
  return outcome;
}

bool start_types() noexcept {
  return STRIDEPACK_HOST(Type_create_keyval)(copy_nothing, forget, &keyval, nullptr) == MPI_SUCCESS;
}

void stop_types() noexcept { STRIDEPACK_HOST(Type_free_keyval)(&keyval); }

KnownType* import_if_due(MPI_Datatype handle) noexcept {
  Usage* usage = usages.find(handle);
  if (usage == nullptr || usage->uses.load(std::memory_order_relaxed) < min_uses || freeing)
    return nullptr;
  int64_t credit = usage->credit.load(std::memory_order_relaxed);
  if (credit < min_credit && head_starts_left.load(std::memory_order_relaxed) > 0) {
    head_starts_left.fetch_sub(1, std::memory_order_relaxed);
    usage->credit.store(credit = min_credit, std::memory_order_relaxed);
  }
  // Doubling bounds the work of the tries that give up. Of racing threads, one tries.
  int64_t due = usage->credit_of_next_try.load(std::memory_order_relaxed);
  if (credit < due || !usage->credit_of_next_try.compare_exchange_strong(due, 2 * credit)) {
    return nullptr;
  }

  return import_now(handle, credit);
}

int64_t note_host_use(MPI_Datatype handle, int64_t bytes) noexcept {
  const int64_t earned = credit_per_call + bytes;
  if (Usage* usage = usages.find(handle)) {
    const int64_t uses = usage->uses.load(std::memory_order_relaxed) + 1;
    usage->uses.store(uses, std::memory_order_relaxed);
    usage->credit.store(usage->credit.load(std::memory_order_relaxed) + earned,
                        std::memory_order_relaxed);
    return uses;
  }
  if (!freeing) {
    usages.insert(handle, [&](Usage& fresh) {
      fresh.uses.store(1, std::memory_order_relaxed);
      fresh.credit.store(earned, std::memory_order_relaxed);
      fresh.credit_of_next_try.store(min_credit, std::memory_order_relaxed);
    });
  }
  return 1;
}

STRIDEPACK_INTERCEPT(Type_free, 1, free_type)

}  // namespace stridepack::mpi::preload

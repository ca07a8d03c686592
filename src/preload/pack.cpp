#include "preload/pack.hpp"
#include "preload/symbols.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <variant>

#include "preload/fragment.hpp"
#include "preload/raised.hpp"

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

/// Those that the host has accepted, and that have not been freed since.
constinit HandleTable<MPI_Comm, std::monostate> valid_communicators;
/// A delete callback may still use a communicator, but must not get it noted again.
constinit thread_local bool releasing = false;

/// The arguments of a call. None has been checked.
struct PackCall {
  void* buffer;
  int count;
  MPI_Datatype type;
  void* packed;
  int size;
  int* position;
  MPI_Comm comm;
};

/// Serves a call only if the host would accept it, and otherwise touches nothing.
template <Direction direction>
[[gnu::always_inline]] inline Outcome serve_call(const PackCall& call, KnownType& known) noexcept {
  if (call.count <= 0 || call.packed == nullptr || call.position == nullptr)
    return Outcome::unusual_call;
  const int64_t start = *call.position;
  int64_t bytes = 0;
  if (__builtin_mul_overflow(call.count, known.size(), &bytes) || start < 0 ||
      bytes > call.size - start || valid_communicators.find(call.comm) == nullptr ||
      (call.buffer == nullptr && !known.packs_from_bottom.load(std::memory_order_relaxed))) {
    return Outcome::unusual_call;
  }
  std::byte* const packed = static_cast<std::byte*>(call.packed) + start;
  TypedBuffer typed;
  const Outcome outcome =
      admit<direction>({known, call.buffer, call.count}, {packed, 0, bytes}, typed);
  if (outcome != Outcome::served) return outcome;
  *call.position = static_cast<int>(start + bytes);
  if (std::byte* const block = detail::single_block(typed)) {
    const auto [to, from] = detail::to_and_from(direction, block, packed);
    std::memmove(to, from, bytes);
    record_contiguous();
  } else {
    detail::move_all(typed, packed, call.count);
    known.record({Outcome::served, direction, call.count, 0, bytes});
  }
  return Outcome::served;
}

/// The host's success proves the type and the communicator valid.
template <Direction direction>
[[gnu::noinline]] int leave_to_host(const PackCall& call, KnownType* known, Outcome outcome) {
  const Raised judged(judged_already, known != nullptr);
  const int start = call.position != nullptr ? *call.position : 0;
  const auto by_host = [&] {
    return direction == Direction::pack
               ? STRIDEPACK_HOST(Pack)(call.buffer, call.count, call.type, call.packed, call.size,
                                       call.position, call.comm)
               : STRIDEPACK_HOST(Unpack)(call.packed, call.size, call.position, call.buffer,
                                         call.count, call.type, call.comm);
  };
  const int status = known != nullptr && outcome == Outcome::new_type
                         ? known->by_host(outcome, call.count * known->size(), by_host)
                         : by_host();
  if (status != MPI_SUCCESS || call.position == nullptr || *call.position <= start || !active) {
    return status;
  }
  if (!releasing && valid_communicators.find(call.comm) == nullptr) {
    valid_communicators.insert(call.comm);
  }
  if (known == nullptr) {
    note_packed_type(call.type);
  } else {
    if (call.buffer == nullptr) known->packs_from_bottom = true;
    known->record({outcome, direction, call.count, 0, int64_t{*call.position} - start});
  }
  return status;
}

template <Direction direction>
[[gnu::always_inline]] inline int convert(const PackCall& call) {
  KnownType* const known =
      active.load(std::memory_order_acquire) ? find_unfreed(call.type) : nullptr;
  const Outcome outcome =
      known != nullptr ? serve_call<direction>(call, *known) : Outcome::new_type;
  if (outcome == Outcome::served) [[likely]] {
    return MPI_SUCCESS;
  }
  return leave_to_host<direction>(call, known, outcome);
}

int pack_call(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
              int* position, MPI_Comm comm) {
  return convert<Direction::pack>(
      {const_cast<void*>(inbuf), incount, datatype, outbuf, outsize, position, comm});
}

int unpack_call(const void* inbuf, int insize, int* position, void* outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm) {
  return convert<Direction::unpack>(
      {outbuf, outcount, datatype, const_cast<void*>(inbuf), insize, position, comm});
}

/// Forgets the handle first, because the host may give it to another thread before it returns.
int release(int (*host)(MPI_Comm*), MPI_Comm* comm) {
  if (comm != nullptr) valid_communicators.erase(*comm);
  const Raised raised(releasing);
  return host(comm);
}

}  // namespace

void hook_pack_calls() {
  valid_communicators.insert(MPI_COMM_WORLD);
  valid_communicators.insert(MPI_COMM_SELF);
  hook("MPI_Comm_free", +[](MPI_Comm* comm) { return release(STRIDEPACK_HOST(Comm_free), comm); });
  hook(
      "MPI_Comm_disconnect",
      +[](MPI_Comm* comm) { return release(STRIDEPACK_HOST(Comm_disconnect), comm); });
  hook("MPI_Pack", pack_call);
  hook("MPI_Unpack", unpack_call);
}

}  // namespace stridepack::mpi::preload

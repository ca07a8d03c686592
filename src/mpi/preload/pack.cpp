// MPI_Pack and MPI_Unpack.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "mpi/host.hpp"
#include "mpi/preload/admission.hpp"
#include "mpi/preload/intercept.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::mpi::preload {
namespace {

/// The packed side of a call, unchecked.
struct Packed {
  const void* buffer;
  int size;
  int* position;
};

constexpr Call call_of(Direction direction) {
  return direction == Direction::pack ? Call::pack : Call::unpack;
}

template <Direction direction>
[[gnu::always_inline]] inline void move(const KnownType& known, const Message& message,
                                        std::span<std::byte> stream) {
  void* data = const_cast<void*>(message.buffer);
  if (known.is_predefined) {
    std::memmove(direction == Direction::pack ? stream.data() : data,
                 direction == Direction::pack ? data : stream.data(), stream.size());
  } else if (direction == Direction::pack) {
    pack(known.type, message.count, unchecked(message.buffer), stream);
  } else {
    unpack(known.type, message.count, stream, unchecked(data));
  }
}

/// Touches nothing unless it returns `served`.
template <Direction direction>
[[gnu::always_inline]] inline Outcome serve(const Message& message, const Packed& packed) noexcept {
  const auto [outcome, known] = admit(message, direction, Use::packing);
  if (known == nullptr) return outcome;
  if (packed.buffer == nullptr || packed.position == nullptr) return Outcome::erroneous;
  const std::int64_t start = *packed.position;
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(message.count, known->size, &bytes) || start < 0 ||
      bytes > packed.size - start) {
    return Outcome::erroneous;
  }
  const std::span stream(static_cast<std::byte*>(const_cast<void*>(packed.buffer)) + start, bytes);
  if (!in_host_memory(message, *known, stream.data())) return Outcome::device_memory;

  try {
    move<direction>(*known, message, stream);
  } catch (...) {
    return known->note_failure(direction, message.count);
  }
  *packed.position = static_cast<int>(start + bytes);
  record(call_of(direction), Outcome::served, bytes);
  return Outcome::served;
}

/// Not `noexcept`, because the program's error handler may throw through the host.
template <Direction direction>
[[gnu::noinline]] int leave_to_host(const Message& message, const Packed& packed, Outcome outcome) {
  const auto count = static_cast<int>(message.count);
  const int start = packed.position != nullptr ? *packed.position : 0;
  const int status = direction == Direction::pack
                         ? STRIDEPACK_HOST(Pack)(message.buffer, count, message.type,
                                                 const_cast<void*>(packed.buffer), packed.size,
                                                 packed.position, message.comm)
                         : STRIDEPACK_HOST(Unpack)(packed.buffer, packed.size, packed.position,
                                                   const_cast<void*>(message.buffer), count,
                                                   message.type, message.comm);
  if (status != MPI_SUCCESS || packed.position == nullptr) {
    record(call_of(direction), Outcome::erroneous, 0);
    return status;
  }
  const std::int64_t bytes = std::int64_t{*packed.position} - start;
  learn_from_host(message, outcome, bytes, Use::packing);
  record(call_of(direction), bytes == 0 ? Outcome::no_data : outcome, bytes);
  return status;
}

template <Direction direction>
[[gnu::always_inline]] inline int convert(const Message& message, const Packed& packed) {
  const Outcome outcome = serve<direction>(message, packed);
  if (outcome == Outcome::served) [[likely]] {
    return MPI_SUCCESS;
  }
  return leave_to_host<direction>(message, packed, outcome);
}

int pack_call(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
              int* position, MPI_Comm comm) {
  return convert<Direction::pack>({inbuf, incount, datatype, comm}, {outbuf, outsize, position});
}

int unpack_call(const void* inbuf, int insize, int* position, void* outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm) {
  return convert<Direction::unpack>({outbuf, outcount, datatype, comm}, {inbuf, insize, position});
}

}  // namespace

STRIDEPACK_INTERCEPT(Pack, 7, pack_call)
STRIDEPACK_INTERCEPT(Unpack, 7, unpack_call)

}  // namespace stridepack::mpi::preload

#include "preload/mpich/ucx.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "preload/fragment.hpp"

namespace stridepack::mpi::preload {
namespace {

using std::int64_t;

/// UCX's fragments are too short for a transpose, which needs dozens of columns at once. So a
/// longer range of such a stream is packed ahead, or is gathered before it is unpacked.
class Window {
 public:
  /// False if the fragment is as well moved by itself.
  bool pack(const TypedBuffer& typed, const Fragment& fragment) noexcept {
    if (fragment.begin < begin_ || fragment.end > end_) {
      if (!open(typed, fragment)) return false;
      end_ = std::min(typed.size, begin_ + capacity_);
      detail::move_range(typed, bytes_.get(), begin_, end_);
    }
    std::memcpy(fragment.packed, &bytes_[fragment.begin - begin_], fragment.bytes());
    return true;
  }

  /// The same. `flush` must follow.
  bool unpack(const TypedBuffer& typed, const Fragment& fragment) noexcept {
    if (fragment.begin != end_ || fragment.end > begin_ + capacity_) {
      flush();
      if (!open(typed, fragment)) return false;
    }
    std::memcpy(&bytes_[fragment.begin - begin_], fragment.packed, fragment.bytes());
    end_ = fragment.end;
    unflushed_ = typed;
    if (end_ == typed.size) flush();
    return true;
  }

  void flush() noexcept {
    if (unflushed_.program == nullptr) return;
    detail::move_range(std::exchange(unflushed_, {}), bytes_.get(), begin_, end_);
    begin_ = end_;
  }

 private:
  bool open(const TypedBuffer& typed, const Fragment& fragment) noexcept {
    const int64_t wanted = std::min(typed.program->piece_bytes(1), typed.size - fragment.begin);
    if (bytes_ == nullptr && wanted > 2 * fragment.bytes()) {
      capacity_ = wanted + fragment.bytes();
      bytes_.reset(new (std::nothrow) std::byte[capacity_]);
    }
    if (bytes_ == nullptr) capacity_ = 0;
    begin_ = end_ = fragment.begin;
    return fragment.bytes() <= capacity_;
  }

  std::unique_ptr<std::byte[]> bytes_;
  int64_t capacity_ = 0;
  int64_t begin_ = 0;
  int64_t end_ = 0;
  TypedBuffer unflushed_;
};

/// One send or receive.
struct Transfer {
  void* host_state;
  KnownType* known;  ///< It lasts until the host's `finish` releases the type.
  const void* buffer;
  int64_t count;
  Window window = {};
};

void* start(void* host_state, void* context, const void* buffer, std::size_t count) {
  KnownType* const known =
      active ? known_types.find(*static_cast<const MPI_Datatype*>(context)) : nullptr;
  auto* const transfer =
      new (std::nothrow) Transfer{host_state, known, buffer, static_cast<int64_t>(count)};
  // UCX has no way to report it, and the host's own callback would crash.
  if (transfer == nullptr) std::abort();
  return transfer;
}

/// A fragment to pack is cut to what the host would pack. The host moves only whole elements, and
/// is left to fail in its own way on anything else.
template <Direction direction>
Outcome serve(Transfer& transfer, Fragment& fragment) noexcept {
  KnownType& known = *transfer.known;
  const Message message{known, transfer.buffer, transfer.count};
  if (direction == Direction::pack) fragment.end = std::min(fragment.end, message.bytes());
  if (fragment.end > message.bytes() || fragment.bytes() <= 0) return Outcome::split_element;
  TypedBuffer typed;
  const Outcome outcome = admit<direction>(message, fragment, typed);
  if (outcome != Outcome::served) return outcome;
  if (known.has_pairs()) return Outcome::pairs;
  const int64_t end = known.element_start(fragment.end);
  if (known.element_start(fragment.begin) != fragment.begin || end <= fragment.begin ||
      (direction == Direction::unpack && end != fragment.end)) {
    return Outcome::split_element;
  }
  fragment.end = end;
  Window& window = transfer.window;
  if (!(direction == Direction::pack ? window.pack(typed, fragment)
                                     : window.unpack(typed, fragment))) {
    move_fragment<direction>(known, typed, fragment);
  }
  return Outcome::served;
}

/// Returns the bytes that were moved. `by_host` moves them instead if need be, and returns the
/// same.
template <Direction direction, class ByHost>
std::size_t move(Transfer& transfer, std::size_t offset, void* packed, std::size_t room,
                 const ByHost& by_host) {
  if (transfer.known == nullptr) return by_host();
  const auto begin = static_cast<int64_t>(offset);
  Fragment fragment{static_cast<std::byte*>(packed), begin,
                    begin + static_cast<int64_t>(std::min<std::size_t>(room, INT64_MAX - begin))};
  const Outcome outcome = serve<direction>(transfer, fragment);
  const int64_t bytes =
      outcome == Outcome::served
          ? fragment.bytes()
          : static_cast<int64_t>(transfer.known->by_host(outcome, fragment.bytes(), by_host));
  transfer.known->record({outcome, direction, transfer.count, begin, bytes});
  return bytes;
}

Transfer& transfer_of(void* state) { return *static_cast<Transfer*>(state); }

}  // namespace

constinit const GenericOps serving_ops = {
    .start_pack =
        [](void* context, const void* buffer, std::size_t count) {
          return start(host_ops.start_pack(context, buffer, count), context, buffer, count);
        },
    .start_unpack =
        [](void* context, void* buffer, std::size_t count) {
          return start(host_ops.start_unpack(context, buffer, count), context, buffer, count);
        },
    .packed_size = [](void* state) { return host_ops.packed_size(transfer_of(state).host_state); },
    .pack =
        [](void* state, std::size_t offset, void* to, std::size_t max_bytes) {
          Transfer& transfer = transfer_of(state);
          return move<Direction::pack>(transfer, offset, to, max_bytes, [&] {
            return host_ops.pack(transfer.host_state, offset, to, max_bytes);
          });
        },
    .unpack =
        [](void* state, std::size_t offset, const void* from, std::size_t bytes) {
          Transfer& transfer = transfer_of(state);
          std::int8_t status = 0;
          move<Direction::unpack>(transfer, offset, const_cast<void*>(from), bytes, [&] {
            status = host_ops.unpack(transfer.host_state, offset, from, bytes);
            return bytes;
          });
          return status;
        },
    .finish =
        [](void* state) {
          const std::unique_ptr<Transfer> transfer(&transfer_of(state));
          transfer->window.flush();
          host_ops.finish(transfer->host_state);
        },
};

}  // namespace stridepack::mpi::preload

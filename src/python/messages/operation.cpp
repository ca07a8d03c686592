#include "python/messages/operation.hpp"

#include <bit>

#include "base/bounce.hpp"
#include "base/scratch.hpp"

namespace stridepack::python {
namespace {

using std::int64_t;

constexpr int64_t max_spare_bytes = 32 << 20;
constexpr int64_t min_buffer_bytes = 4096;
/// A shorter copy is over sooner than the GIL changes hands.
constexpr int64_t min_bytes_without_gil = 16 << 10;

/// It is never destroyed, since a thread may still have the turn when the process ends.
struct Spares {
  static Spares& instance() {
    static auto* const spares = new Spares;
    return *spares;
  }

  std::vector<Buffer> buffers;
  int64_t bytes = 0;
  detail::Scratch scratch;
  detail::Scratch bounce;
};

}  // namespace

Operation::Operation(nb::object mailbox, bool is_receive, nb::handle given_peer,
                     nb::handle given_tag)
    : receives(is_receive),
      mailbox_object_(std::move(mailbox)),
      mailbox_(*nb::inst_ptr<Mailbox>(mailbox_object_)) {
  peer = mailbox_.rank_of(given_peer, receives);
  tag = mailbox_.tag_of(given_tag, receives);
  over = peer == host.proc_null;
}

std::list<Operation::Flight> Operation::new_flight(int64_t bytes, std::byte* lent) {
  take_gil();
  std::list<Flight> added(1);
  auto& [request, buffer, length, specification] = added.front();
  length = bytes;
  if (lent != nullptr) {
    specification = HostBuffer{lent, bytes}.specification();
    return added;
  }
  buffer = take_buffer(bytes);
  if (std::exchange(buffer.specified_bytes, bytes) != bytes) {
    buffer.specification = HostBuffer{buffer.data(), bytes}.specification();
  }
  specification = buffer.specification;
  return added;
}

Buffer Operation::take_buffer(int64_t bytes) {
  const auto capacity =
      static_cast<int64_t>(std::bit_ceil<std::uint64_t>(std::max(bytes, min_buffer_bytes)));
  Spares& spares = Spares::instance();
  const auto found = std::ranges::find(spares.buffers.rbegin(), spares.buffers.rend(), capacity,
                                       &Buffer::capacity);
  if (found == spares.buffers.rend()) {
    Buffer fresh{nullptr, capacity, {}};
    fresh.memory = std::make_unique_for_overwrite<std::byte[]>(capacity);
    return fresh;
  }
  Buffer buffer = std::move(*found);
  spares.buffers.erase(std::prev(found.base()));
  spares.bytes -= capacity;
  return buffer;
}

void Operation::land() {
  take_gil();
  Buffer buffer = std::move(flights_.front().buffer);
  flights_.pop_front();
  if (buffer.capacity == 0) return;
  Spares& spares = Spares::instance();
  spares.bytes += spares.buffers.emplace_back(std::move(buffer)).capacity;
  for (; spares.bytes > max_spare_bytes; spares.buffers.erase(spares.buffers.begin())) {
    spares.bytes -= spares.buffers.front().capacity;
  }
}

void Operation::copy_tile(const wire::TileCopier& copier, const wire::TileCopier::Tile& tile,
                          std::byte* packed) {
  if (tile.kind.bytes >= min_bytes_without_gil) drop_gil();
  copier.copy(tile, packed, Spares::instance().scratch);
}

void Operation::copy_piped_tile(const wire::TileCopier& copier, const wire::TileCopier::Tile& tile,
                                std::byte* shared, detail::Direction direction) {
  // A plain copy takes over the other core's cache lines faster than a kernel does.
  const bool verbatim = tile.kind.verbatim;
  std::byte* const own = verbatim ? tile.memory : Spares::instance().bounce.get(tile.kind.bytes);
  if (tile.kind.bytes >= min_bytes_without_gil) drop_gil();
  detail::SharedFragment{direction == detail::Direction::pack, shared, own, tile.kind.bytes}.bounce(
      [&](std::byte* packed) {
        if (!verbatim) copy_tile(copier, tile, packed);
      });
}

bool Operation::may_use(const Array& array) {
  if (detached && !abandoned && array.guard.is_valid()) {
    take_gil();
    if (!attempt([&] { array.use(false); })) abandoned = true;
  }
  return !abandoned;
}

void Operation::keep_failure() {
  take_gil();
  nb::object exception;
  try {
    throw;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    exception = nb::borrow(error.value());
  } catch (const Error& error) {
    exception = exception_of(error);
  } catch (const std::bad_alloc&) {
    exception = nb::handle(PyExc_MemoryError)();
  }
  if (!failure.is_valid()) failure = std::move(exception);
}

}  // namespace stridepack::python

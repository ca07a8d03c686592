// A send posts its head at once, so MPI keeps the order of messages. If it is abandoned, its
// remaining tiles are sent empty.
#include <algorithm>
#include <cstring>
#include <string>

#include "python/messages/operation.hpp"

namespace stridepack::python {
namespace {

using std::int64_t;
using wire::TileTransport;

// These were set by ping-pongs under Open MPI on a Zen 5.
constexpr int64_t max_bytes_in_head = 16 << 10;
constexpr int64_t min_piped_bytes = 2 << 10;
/// MPI may copy a block straight between the processes, which is faster once it leaves the cache.
constexpr int64_t max_piped_block_bytes = 16 << 20;
constexpr int64_t lent_tile_bytes = 8 << 20;

/// With several tiles, the two ends copy at the same time.
int64_t tile_bytes_for(const Layout& layout, TileTransport transport) {
  const int64_t bytes = layout.size_bytes();
  if (transport == TileTransport::pipe) {
    return std::clamp<int64_t>(bytes / 12, 8 << 10, wire::Pipe::shape.fragment_bytes);
  }
  return layout.contiguous() ? lent_tile_bytes : std::clamp<int64_t>(bytes / 4, 128 << 10, 1 << 20);
}

/// How one layout is sent by one transport.
struct Departure {
  static Departure of(const Array& source, TileTransport transport) {
    const Layout& layout = source.core.layout();
    wire::Description described =
        wire::describe(layout, transport, tile_bytes_for(layout, transport));
    if (source.has_records()) described.descr = text_of(source.record.attr("descr"));
    return {transport,
            source.record,
            described.encode(),
            wire::count_tiles(described),
            {described, layout, detail::Direction::pack}};
  }

  [[nodiscard]] bool suits(const Array& source, TileTransport wanted) const {
    return transport == wanted && same_layout(copier.layout(), source.core.layout()) &&
           record.is_valid() == source.has_records() &&
           (!record.is_valid() || record.equal(source.record));
  }

  TileTransport transport;
  nb::object record;
  std::string description;
  int64_t tiles;
  wire::TileCopier copier;
};

class Send : public Operation {
 public:
  Send(nb::object mailbox, Array source, nb::handle dest, nb::handle given_tag, bool attended)
      : Operation(std::move(mailbox), false, dest, given_tag),
        source_(std::move(source)),
        attended_(attended) {}

  void start(Earlier earlier) override {
    for (const auto& other : earlier) {
      if (shares_mailbox(*other) && other->peer == peer && other->tag == tag) other->flush();
    }
    wire::Envelope envelope = choose_transport();
    static auto* const departures = new Recent<Departure>;
    take_gil();
    departure_ = departures->get(
        [&](const auto& each) { return each->suits(source_, envelope.transport); },
        [&] { return std::make_shared<Departure>(Departure::of(source_, envelope.transport)); });
    if (pipe_ != nullptr) first_fragment_ = envelope.first_fragment = pipe_->reserve(tag, 0);
    post_head(envelope);
    if (pipe_ != nullptr) pipe_->reserve(tag, departure_->tiles);
  }

  bool advance(Earlier /*earlier*/) override {
    const int64_t sent_before = sent_;
    if (pipe_ != nullptr) {
      push_tile();
    } else if (!attended_) {
      flush();
    } else if (sent_ < departure_->tiles && flights_.size() < max_flights) {
      post_tile();
    }
    bool moved = sent_ != sent_before;
    // The pipe is kept full before the GIL is taken for the head.
    if (moved && pipe_ != nullptr && sent_ < departure_->tiles) return true;
    for (; has_flights() && has_finished(flights_.front().request); moved = true) land();
    over = sent_ == departure_->tiles && !has_flights();
    return moved;
  }

  void flush() override {
    while (pipe_ == nullptr && !over && sent_ < departure_->tiles) post_tile();
  }

  void give_up() override {
    if (pipe_ == nullptr) return flush();
    while (push_tile()) continue;
    if (sent_ == departure_->tiles) return;
    pipe_->close();
    detail::fail(ErrorCode::invalid_argument, "the send was not waited for");
  }

 private:
  wire::Envelope choose_transport() {
    const Layout& layout = source_.core.layout();
    const int64_t bytes = layout.size_bytes();
    const bool is_short = bytes <= max_bytes_in_head;
    wire::Envelope envelope{.transport = is_short ? TileTransport::head : TileTransport::messages};
    const bool suits_pipe =
        bytes >= min_piped_bytes && (bytes <= max_piped_block_bytes || !layout.contiguous());
    wire::Pipe* const pipe = attended_ && suits_pipe ? mailbox_.pipe_to(peer) : nullptr;
    if (pipe == nullptr) return envelope;
    envelope.pipe = pipe->name();
    if (pipe->admits(tag, is_short)) {
      envelope.transport = TileTransport::pipe;
      pipe_ = pipe;
    }
    return envelope;
  }

  void post_head(wire::Envelope& envelope) {
    const std::string& description = departure_->description;
    envelope.description_bytes = std::ssize(description);
    const int64_t front_bytes = int64_t{sizeof envelope} + std::ssize(description);
    const bool has_tile = envelope.transport == TileTransport::head && departure_->tiles != 0;
    post(front_bytes + (has_tile ? source_.core.layout().size_bytes() : 0), [&](std::byte* head) {
      std::memcpy(head, &envelope, sizeof envelope);
      std::ranges::copy(std::as_bytes(std::span(description)), head + sizeof envelope);
      if (has_tile) copy_tile(departure_->copier, next_tile(), head + front_bytes);
    });
    sent_ = has_tile ? 1 : 0;
  }

  void post_tile() {
    const auto tile = next_tile();
    if (!may_use(source_)) {
      post(0, [](std::byte*) {});
    } else if (tile.kind.verbatim) {
      post(tile.kind.bytes, [](std::byte*) {}, tile.memory);
    } else {
      post(tile.kind.bytes,
           [&](std::byte* packed) { copy_tile(departure_->copier, tile, packed); });
    }
    ++sent_;
  }

  template <class Fill>
  void post(int64_t bytes, const Fill& fill, std::byte* lent = nullptr) {
    std::list<Flight> added = new_flight(bytes, lent);
    const ReturnsWithGil returns;
    Flight& flight = added.front();
    fill(flight.buffer.data());
    flight.request = mpi4py::isend(mailbox_.comm(), flight.specification, peer, tag);
    flights_.splice(flights_.end(), added);
  }

  bool push_tile() {
    if (sent_ == departure_->tiles) return false;
    std::byte* const slot = pipe_->back(first_fragment_ + sent_);
    if (slot == nullptr) return false;
    const auto tile = next_tile();
    const int64_t bytes = may_use(source_) ? tile.kind.bytes : 0;
    if (bytes != 0) copy_piped_tile(departure_->copier, tile, slot, detail::Direction::pack);
    pipe_->push(bytes);
    ++sent_;
    return true;
  }

  wire::TileCopier::Tile next_tile() {
    return departure_->copier.tile(sent_, source_.core.origin());
  }

  Array source_;
  bool attended_;
  std::shared_ptr<Departure> departure_;
  wire::Pipe* pipe_ = nullptr;  ///< If that is the transport.
  int64_t first_fragment_ = 0;
  int64_t sent_ = 0;
};

}  // namespace

Array held_apart(const Array& source) {
  Array held{View::allocate(source.format(), source.core.shape()), source.record};
  if (source.has_records()) std::memset(held.core.origin(), 0, held.core.layout().size_bytes());
  copy_parts(source, held);
  return held;
}

std::shared_ptr<Operation> make_send(nb::object mailbox, Array source, nb::handle dest,
                                     nb::handle tag, bool attended) {
  // The gaps may be another array's fields.
  if (has_gaps(source)) source = held_apart(source);
  return std::make_shared<Send>(std::move(mailbox), std::move(source), dest, tag, attended);
}

}  // namespace stridepack::python

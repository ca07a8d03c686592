// A receive matches each MPI message by a probe, so none is ever too long for its buffer. After an
// error it still takes the remaining tiles, which would otherwise pass for the next message.
#include <algorithm>
#include <array>
#include <string>

#include "python/messages/operation.hpp"
#include "transform/caster.hpp"

namespace stridepack::python {
namespace {

using detail::fail;
using std::int64_t;
using wire::TileTransport;

/// Every MPI sends this much with the envelope, so a receive can't wait for the sender.
constexpr int64_t max_eager_bytes = 1024;

/// What follows from one description.
struct Arrival {
  static Arrival of(std::string_view encoded) {
    wire::Description described = wire::Description::decode(encoded);
    Array model{View(unchecked(nullptr), Layout(described.format, described.shape))};
    if (!described.descr.empty()) model.record = host.module.attr("record_of")(described.descr);
    const int64_t tiles = wire::count_tiles(described);
    return {std::string(encoded), std::move(described), tiles, std::move(model)};
  }

  nb::object new_array(bool for_torch) {
    nb::object& allocator = allocators[for_torch ? 1 : 0];
    if (!allocator.is_valid()) allocator = host.module.attr("allocator")(Array(model), for_torch);
    return allocator();
  }

  /// Throws unless the target can take the message.
  std::shared_ptr<wire::TileCopier> copier_into(const Array& target, Overflow overflow) {
    require_same_records(model, target);
    const Layout& layout = target.core.layout();
    return copiers.get(
        [&](const auto& each) {
          return each->overflow() == overflow && same_layout(each->layout(), layout);
        },
        [&] {
          detail::require_same_shape(model.shape(), target.shape(), "the message");
          detail::require_cast(described.format.dtype, layout.dtype());
          return std::make_shared<wire::TileCopier>(described, layout, detail::Direction::unpack,
                                                    overflow);
        });
  }

  std::string encoded;
  wire::Description described;
  int64_t tiles;
  Array model;  ///< Without memory.
  std::array<nb::object, 2> allocators = {};
  Recent<wire::TileCopier> copiers = {};
};

/// Whether every message for `narrow` is one for `wide`.
bool covers(int wide, int narrow, int any) { return wide == any || wide == narrow; }

class Receive : public Operation {
 public:
  Receive(nb::object mailbox, nb::handle source, nb::handle given_tag, ReceiveOptions options)
      : Operation(std::move(mailbox), true, source, given_tag), options_(std::move(options)) {
    result = options_.out;
  }

  bool advance(Earlier earlier) override {
    if (!matched && abandoned) return over = true;
    if (!matched && !match_head(earlier)) return false;
    bool moved = false;
    if (!opened_) {
      if (!has_finished(flights_.front().request)) return false;
      open();
      land();
      moved = opened_ = true;
    }
    if (taken_ < tiles_) moved = (pipe_ != nullptr ? pop_tile() : receive_tiles()) || moved;
    if (taken_ == tiles_) finish();
    return moved;
  }

 private:
  /// A message belongs to the earliest receive that suits it, which may be in need of more tiles.
  bool match_head(Earlier earlier) {
    const auto any_earlier = [&](const auto& meets) {
      return std::ranges::any_of(earlier, [&](const auto& other) {
        return shares_mailbox(*other) && !other->over && meets(*other);
      });
    };
    const auto claimed = [&](int source, int message_tag) {
      return any_earlier([&](const Operation& other) {
        return covers(other.peer, source, host.any_source) &&
               covers(other.tag, message_tag, host.any_tag);
      });
    };
    int source = peer;
    int message_tag = tag;
    const auto read_status = [&] {
      if (source == host.any_source) source = nb::cast<int>(mpi4py::get_source(host.probe_status));
      if (message_tag == host.any_tag)
        message_tag = nb::cast<int>(mpi4py::get_tag(host.probe_status));
    };
    if (claimed(source, message_tag)) return false;
    const bool wild = source == host.any_source || message_tag == host.any_tag;
    take_gil();
    if (wild && any_earlier([](const Operation&) { return true; })) {
      if (!is_true(mpi4py::iprobe(mailbox_.comm(), source, message_tag, host.probe_status))) {
        return false;
      }
      read_status();
      if (claimed(source, message_tag)) return false;
    }
    const nb::object message =
        mpi4py::improbe(mailbox_.comm(), source, message_tag, host.probe_status);
    if (message.is_none()) return false;
    read_status();
    peer = source;
    tag = message_tag;
    matched = true;
    receive(message, probed_bytes(), nullptr);
    return true;
  }

  static int64_t probed_bytes() {
    const auto bytes = nb::cast<int64_t>(mpi4py::get_count(host.probe_status, host.packed));
    if (bytes < 0) fail(ErrorCode::format, "a message of over 2 GiB is not from stridepack.send");
    return bytes;
  }

  /// Into a buffer, if there is no `memory`.
  void receive(nb::handle message, int64_t bytes, std::byte* memory) {
    flights_.splice(flights_.end(), new_flight(bytes, memory));
    Flight& flight = flights_.back();
    if (bytes <= max_eager_bytes) {
      mpi4py::recv(message, flight.specification);
    } else {
      flight.request = mpi4py::irecv(message, flight.specification);
    }
  }

  void open() {
    take_gil();
    const Flight& flight = flights_.front();
    wire::Head head;
    if (!attempt([&] { head = read_head({flight.buffer.data(), std::size_t(flight.bytes)}); })) {
      failure.attr("received") = nb::bytes(flight.buffer.data(), flight.bytes);
      return;
    }
    if (!abandoned) attempt([&] { choose_target(); });
    tiles_ = arrival_->tiles;
    if (head.envelope.transport == TileTransport::head && tiles_ != 0) unpack(head.tile);
  }

  wire::Head read_head(std::span<std::byte> message) {
    const wire::Head head = wire::Head::split(message);
    static auto* const arrivals = new Recent<Arrival>;
    arrival_ =
        arrivals->get([&](const auto& each) { return each->encoded == head.description; },
                      [&] { return std::make_shared<Arrival>(Arrival::of(head.description)); });
    head.require_whole(arrival_->model.core.layout(), arrival_->tiles);
    wire::Pipe* const pipe = mailbox_.pipe_from(peer, head.envelope.pipe);
    if (head.envelope.transport != TileTransport::pipe) return head;
    if (pipe == nullptr) fail(ErrorCode::format, "the message's shared memory is unknown");
    pipe_ = pipe;
    first_fragment_ = head.envelope.first_fragment;
    return head;
  }

  /// A message that does not suit `out` goes into a new array, which the error holds. So does one
  /// for records with gaps, at first.
  void choose_target() {
    const auto aim_at = [&](const Array& target) {
      copier_ = arrival_->copier_into(target, options_.overflow);
      target_ = &target;
    };
    const std::optional<Array>& out = options_.target;
    if (out && attempt([&] { aim_at(*out); }) && !has_gaps(*out)) return;
    copier_.reset();
    const nb::object array = arrival_->new_array(options_.for_torch);
    aim_at(fresh_.emplace(array_of(array)));
    if (failure.is_valid()) failure.attr("received") = array;
    if (!out) result = array;
  }

  bool writes() { return copier_ && may_use(*target_); }

  void unpack(std::span<std::byte> packed) {
    const bool unpacked =
        writes() && attempt([&] {
          const auto tile = copier_->tile(taken_, target_->core.origin());
          if (std::ssize(packed) != tile.kind.bytes) {
            fail(ErrorCode::mismatch, "{}",
                 packed.empty() ? "the sender did not finish the message"
                                : "another message with the same tag came amid this one");
          }
          if (pipe_ == nullptr) return copy_tile(*copier_, tile, packed.data());
          copy_piped_tile(*copier_, tile, packed.data(), detail::Direction::unpack);
        });
    if (!unpacked) copier_.reset();
    ++taken_;
  }

  bool pop_tile() {
    const auto fragment = pipe_->front(first_fragment_ + taken_);
    if (!fragment) return false;
    unpack(*fragment);
    pipe_->pop();
    return true;
  }

  bool receive_tiles() {
    const bool moved = posted_ < tiles_ && flights_.size() < max_flights && match_tile();
    if (!has_flights() || !has_finished(flights_.front().request)) return moved;
    const Flight& flight = flights_.front();
    if (flight.buffer.capacity != 0) {
      unpack({flight.buffer.data(), static_cast<std::size_t>(flight.bytes)});
    } else {
      ++taken_;
    }
    land();
    return true;
  }

  bool match_tile() {
    std::optional<wire::TileCopier::Tile> tile;
    if (writes()) tile.emplace(copier_->tile(posted_, target_->core.origin()));
    const nb::object message = mpi4py::improbe(mailbox_.comm(), peer, tag, host.probe_status);
    if (message.is_none()) return false;
    const int64_t bytes = probed_bytes();
    const bool lends = tile && tile->kind.verbatim && tile->kind.bytes == bytes;
    receive(message, bytes, lends ? tile->memory : nullptr);
    ++posted_;
    return true;
  }

  void finish() {
    if (fresh_ && options_.target && !failure.is_valid() && may_use(*options_.target)) {
      take_gil();
      copy_parts(*fresh_, *options_.target);
    }
    over = true;
  }

  ReceiveOptions options_;
  bool opened_ = false;
  std::shared_ptr<Arrival> arrival_;
  std::optional<Array> fresh_;
  const Array* target_ = nullptr;
  std::shared_ptr<wire::TileCopier> copier_;  ///< Null if tiles are thrown away.
  wire::Pipe* pipe_ = nullptr;                ///< If that is the transport.
  int64_t first_fragment_ = 0;
  int64_t tiles_ = 0;
  int64_t posted_ = 0;
  int64_t taken_ = 0;
};

}  // namespace

std::shared_ptr<Operation> make_receive(nb::object mailbox, nb::handle source, nb::handle tag,
                                        ReceiveOptions options) {
  return std::make_shared<Receive>(std::move(mailbox), source, tag, std::move(options));
}

}  // namespace stridepack::python

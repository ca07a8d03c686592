// Each stream is a header, a verdict, a fixed number of fragments, a trailer and a last verdict. An
// end that fails during the fragments still sends or receives them all, so no message is left over.
#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "base/pieces.hpp"
#include "mpi/communicator.hpp"
#include "mpi/stream/record.hpp"
#include "mpi/stream/task.hpp"
#include "mpi/stream/window.hpp"
#include "stridepack/copy.hpp"
#include "stridepack/mpi.hpp"
#include "stridepack/signature.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using exchange::attempt;
using exchange::Failure;
using exchange::throw_if;
using std::int64_t;

/// Tells apart the streams that a rank is sending at one time.
class StreamNumbers {
 public:
  class Lease {
   public:
    explicit Lease(StreamNumbers& numbers) : numbers_(numbers) {
      const std::scoped_lock lock(numbers_.mutex_);
      auto& used = numbers_.used_;
      number_ = static_cast<std::uint32_t>(std::ranges::find(used, false) - used.begin());
      if (number_ == used.size()) used.emplace_back();
      used[number_] = true;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::scoped_lock lock(numbers_.mutex_);
      numbers_.used_[number_] = false;
    }

    [[nodiscard]] std::uint32_t number() const { return number_; }

   private:
    StreamNumbers& numbers_;
    std::uint32_t number_;
  };

 private:
  std::mutex mutex_;
  std::vector<bool> used_;
};

/// One direction between two ranks.
struct Endpoint {
  /// Synchronous, so that fragments never pile up in the receiver's MPI library.
  void send_fragment(Operation& operation, int64_t bytes) const {
    STRIDEPACK_CALL(Issend, operation.payload.staging().data(), static_cast<int>(bytes), MPI_BYTE,
                    peer, tag, comm, operation.as_send());
  }

  void send(Operation& operation, const Record& record) const {
    const std::span buffer = operation.payload.staging();
    STRIDEPACK_CALL(Isend, buffer.data(), static_cast<int>(encode(record, buffer)), MPI_BYTE, peer,
                    tag, comm, operation.as_send());
  }

  void receive(Operation& operation) const {
    STRIDEPACK_CALL(Irecv, operation.payload.staging().data(), operation.payload.count(), MPI_BYTE,
                    peer, tag, comm, operation.as_receive());
  }

  MPI_Comm comm;
  int peer;
  int tag;
};

std::span<const std::byte> arrived(const Operation& operation, const MPI_Status& status) {
  return operation.payload.staging().first(message_bytes(status));
}

/// Throws the failure that a record reports, as that of the other end.
Record accept(const Operation& operation, const MPI_Status& status, const char* role) {
  Record record = decode(arrived(operation, status));
  if (record.failure) {
    fail(record.failure->code(), "the stream's {}, rank {}, failed: {}", role, status.MPI_SOURCE,
         record.failure->what());
  }
  return record;
}

void require_match(const Record& header, const Datatype& type, int64_t count) {
  // This can't overflow, since the items' size does not.
  const int64_t elements = count * type.elements();
  if (header.elements > elements) {
    fail(ErrorCode::out_of_bounds, "the message has {} elements, but the receive has room for {}",
         header.elements, elements);
  }
  if (signature_of_elements(type, header.elements) != header.signature) {
    fail(ErrorCode::mismatch, "the message's {} elements have another signature than the receive's",
         header.elements);
  }
  const Counts held = counts(type, header.bytes, header.encoding);
  if (held.elements != header.elements || !held.ends_on_element) {
    fail(ErrorCode::mismatch, "the message's {} elements take {} bytes, unlike the receiver's",
         header.elements, header.bytes);
  }
}

void require_intact(const Unpacker& unpacker, int64_t bytes, std::uint32_t checksum) {
  if (unpacker.position() != bytes || unpacker.checksum() != checksum) {
    fail(ErrorCode::mismatch,
         "the stream was damaged: {} bytes with CRC-32C {:08x} were sent, and {} with {:08x} "
         "arrived",
         bytes, checksum, unpacker.position(), unpacker.checksum());
  }
}

}  // namespace

/// The arguments of a task must outlive it.
class Channel::State {
 public:
  explicit State(MPI_Comm comm) : headers_(comm), bodies_(comm) {}

  void require_addresses(int destination, int send_tag, int source, int recv_tag) const {
    headers_.require_address(destination, send_tag);
    headers_.require_address(source == MPI_ANY_SOURCE ? 0 : source,
                             recv_tag == MPI_ANY_TAG ? 0 : recv_tag);
  }

  /// If a receive may write to the memory meanwhile, `overwritten` has it packed whole at once.
  Task send(const Datatype& type, int64_t count, const ConstMemory& memory, int destination,
            int tag, const StreamOptions& options, bool overwritten) {
    if (destination == MPI_PROC_NULL) co_return;
    const StreamNumbers::Lease lease(numbers_);
    const auto [forward, backward] = endpoints(destination, lease.number());
    Operation control(Payload::staged(max_record_bytes));
    Window window;
    Payload snapshot;
    std::optional<Packer> packer;
    Record record;
    record.stream = lease.number();
    attempt(record.failure, [&] {
      packer.emplace(type, count, memory,
                     Options{.checksum = Checksum::crc32c, .encoding = options.encoding});
      if (overwritten) {
        snapshot = Payload::staged(packer->size());
        pack(type, count, memory, snapshot.staging(), {.encoding = options.encoding});
        packer.emplace(byte, packer->size(), snapshot.staging(),
                       Options{.checksum = Checksum::crc32c});
      }
      const int64_t fragment_bytes =
          options.fragment_bytes.value_or(Window::default_fragment_bytes(packer->size()));
      window.allocate(packer->size(), fragment_bytes);
      record.encoding = options.encoding;
      record.fragment_bytes = static_cast<std::int32_t>(fragment_bytes);
      record.bytes = packer->size();
      record.elements = count * type.elements();
      record.signature = signature(type, count);
      if (options.share_memory) window.offer_ring(record);
    });
    Endpoint{headers_.get(), destination, tag}.send(control, record);
    co_await control;
    backward.receive(control);
    MPI_Status verdict = co_await control;
    throw_if(record.failure);
    if (accept(control, verdict, "receiver").segment < 0) window.drop_ring();

    const auto fill = [&](std::span<std::byte> fragment) {
      std::size_t bytes = 0;
      attempt(record.failure, [&] { bytes = packer->pack(fragment); });
      return static_cast<int64_t>(bytes);
    };
    if (exchange::Ring* const ring = window.ring()) {
      const Task::Condition has_room = [ring] { return ring->has_room(); };
      for (const detail::Piece piece : detail::Pieces(0, record.bytes, record.fragment_bytes)) {
        co_await has_room;
        int64_t bytes = 0;
        window.move_shared(true, ring->back().first(piece.length),
                           [&](auto fragment) { bytes = fill(fragment); });
        ring->push(bytes);
      }
    } else {
      for (int64_t i = 0; i < window.fragments() + Window::slots; ++i) {
        Operation& slot = window[i];
        if (slot.request != MPI_REQUEST_NULL) co_await slot;
        if (i < window.fragments()) forward.send_fragment(slot, fill(slot.payload.staging()));
      }
    }

    attempt(record.failure, [&] { record.checksum = packer->checksum(); });
    forward.send(control, record);
    co_await control;
    backward.receive(control);
    verdict = co_await control;
    throw_if(record.failure);
    accept(control, verdict, "receiver");
  }

  Task recv(const Datatype& type, int64_t count, const Memory& memory, int source, int tag,
            Status& result) {
    if (source == MPI_PROC_NULL) co_return;
    Operation control(Payload::staged(max_record_bytes));
    Endpoint{headers_.get(), source, tag}.receive(control);
    const MPI_Status envelope = co_await control;
    Record verdict;
    verdict.stream = stream_of(arrived(control, envelope));
    const auto [forward, backward] = endpoints(envelope.MPI_SOURCE, verdict.stream);
    Window window;
    std::optional<Unpacker> unpacker;
    Record header;
    attempt(verdict.failure, [&] {
      header = accept(control, envelope, "sender");
      unpacker.emplace(type, count, memory,
                       Options{.checksum = Checksum::crc32c, .encoding = header.encoding});
      require_match(header, type, count);
      window.allocate(header.bytes, header.fragment_bytes);
      window.take_ring(header, verdict);
    });
    backward.send(control, verdict);
    co_await control;
    throw_if(verdict.failure);

    const auto take = [&](std::span<const std::byte> fragment) {
      attempt(verdict.failure, [&] { unpacker->unpack(fragment); });
    };
    if (exchange::Ring* const ring = window.ring()) {
      const Task::Condition has_fragment = [ring] { return ring->front().has_value(); };
      for (int64_t i = 0; i < window.fragments(); ++i) {
        co_await has_fragment;
        window.move_shared(false, ring->front().value(), take);
        ring->pop();
      }
    } else {
      for (int64_t i = -Window::slots; i < window.fragments(); ++i) {
        Operation& slot = window[i + Window::slots];
        if (i >= 0) {
          const MPI_Status fragment = co_await slot;
          take(arrived(slot, fragment));
        }
        if (i + Window::slots < window.fragments()) forward.receive(slot);
      }
    }

    forward.receive(control);
    const MPI_Status trailer = co_await control;
    // The sender's own failure comes first, since it may be the cause of any other.
    Failure senders;
    attempt(senders, [&] { header.checksum = accept(control, trailer, "sender").checksum; });
    if (senders) verdict.failure = senders;
    attempt(verdict.failure, [&] { require_intact(*unpacker, header.bytes, header.checksum); });
    backward.send(control, verdict);
    co_await control;
    throw_if(verdict.failure);
    result = {envelope.MPI_SOURCE, envelope.MPI_TAG, header.bytes, unpacker->counts()};
  }

 private:
  /// From a stream's sender to its receiver, and back.
  struct Lanes {
    Endpoint forward;
    Endpoint backward;
  };

  [[nodiscard]] Lanes endpoints(int peer, std::uint32_t stream) const {
    if (stream > static_cast<std::uint32_t>(max_tag() - 1) / 2) {
      fail(ErrorCode::limit, "MPI has too few tags for stream number {}", stream);
    }
    const auto tag = static_cast<int>(2 * stream);
    return {{bodies_.get(), peer, tag}, {bodies_.get(), peer, tag + 1}};
  }

  Communicator headers_;  ///< With the user's tags.
  Communicator bodies_;   ///< With tags from stream numbers.
  StreamNumbers numbers_;
};

Channel::Channel(MPI_Comm comm) : state_(std::make_unique<State>(comm)) {}
Channel::Channel(Channel&& other) noexcept = default;
Channel& Channel::operator=(Channel&& other) noexcept = default;
Channel::~Channel() = default;

void Channel::send(const Datatype& type, int64_t count, const ConstMemory& memory, int destination,
                   int tag, const StreamOptions& options) const {
  sendrecv(type, count, memory, destination, tag, byte, 0, unchecked(nullptr), MPI_PROC_NULL, 0,
           options);
}

Status Channel::recv(const Datatype& type, int64_t count, const Memory& memory, int source,
                     int tag) const {
  return sendrecv(byte, 0, unchecked(nullptr), MPI_PROC_NULL, 0, type, count, memory, source, tag);
}

Status Channel::sendrecv(const Datatype& send_type, int64_t send_count,
                         const ConstMemory& send_memory, int destination, int send_tag,
                         const Datatype& recv_type, int64_t recv_count, const Memory& recv_memory,
                         int source, int recv_tag, const StreamOptions& options) const {
  require_running();
  if (!state_) fail(ErrorCode::invalid_argument, "the channel was moved from");
  state_->require_addresses(destination, send_tag, source, recv_tag);
  // Each stream finds its own bad arguments again, and tells the other end.
  bool overwritten = source != MPI_PROC_NULL && destination != MPI_PROC_NULL;
  exchange::succeeds([&] {
    overwritten = overwritten && detail::may_share(send_type, send_count, send_memory, recv_type,
                                                   recv_count, recv_memory);
  });
  Status status;
  Task::run({state_->recv(recv_type, recv_count, recv_memory, source, recv_tag, status),
             state_->send(send_type, send_count, send_memory, destination, send_tag, options,
                          overwritten)});
  return status;
}

}  // namespace stridepack::mpi

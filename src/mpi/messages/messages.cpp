#include <exception>
#include <optional>
#include <utility>

#include "mpi/host.hpp"
#include "mpi/messages/operation.hpp"
#include "stridepack/copy.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {
namespace {

using detail::fail;
using std::int64_t;

void begin_call() {
  require_running();
  staging_policy();  // A bad setting is refused before a message has been matched.
  reap_orphans();
}

int64_t count_for(int peer, int64_t count) { return peer == MPI_PROC_NULL ? 0 : count; }

/// Unpacks the message if it was staged.
Status deliver(Unpacker& unpacker, const Payload& payload, const MPI_Status& status,
               int64_t bytes) {
  if (payload.staging().empty()) {
    unpacker.seek(bytes);
  } else {
    unpacker.unpack(payload.staging().first(bytes));
  }
  return {status.MPI_SOURCE, status.MPI_TAG, bytes, unpacker.counts()};
}

Status announced(const Datatype& type, int source, const MPI_Status& status) {
  if (source == MPI_PROC_NULL) return {};
  const int64_t bytes = message_bytes(status);
  return {status.MPI_SOURCE, status.MPI_TAG, bytes, counts(type, bytes)};
}

[[noreturn]] void refuse_long_message(const MPI_Status& status, int64_t capacity_bytes) {
  fail(ErrorCode::out_of_bounds,
       "the message from rank {} with tag {} is longer than the {} bytes of the receive",
       status.MPI_SOURCE, status.MPI_TAG, capacity_bytes);
}

/// For a message of `bytes`, which may be more than the `room_bytes` of `count` items.
Payload receiving(const Datatype& type, int64_t count, const ConstMemory& memory,
                  int64_t room_bytes, int64_t bytes) {
  // MPICH fails, or even crashes, on a message that ends inside an element of its type.
  const bool whole =
      bytes == room_bytes || (bytes < room_bytes && counts(type, bytes).ends_on_element);
  Payload payload = whole ? Payload::fastest(type, count, bytes) : Payload::staged(bytes);
  payload.prefer_pipeline(memory);
  return payload;
}

/// Probes first, so that the host never sees a message that is too long for its buffer. A matched
/// message can't be put back, so the payload is made before that, as it may run out of memory.
Status receive(Unpacker& unpacker, const Datatype& type, int64_t count, const Memory& memory,
               int source, int tag, MPI_Comm comm) {
  if (source == MPI_PROC_NULL) return {};
  MPI_Status status;
  int64_t expected_bytes = unpacker.size();
  if (expected_bytes > StagingPolicy::small_message_bytes) {
    STRIDEPACK_CALL(Probe, source, tag, comm, &status);
    expected_bytes = message_bytes(status);
  } else if (expected_bytes != 0) {
    counts(type, 1);  // Compiles what the status of a short message needs.
  }
  Payload payload = receiving(type, count, memory, unpacker.size(), expected_bytes);

  MPI_Message message = MPI_MESSAGE_NULL;
  STRIDEPACK_CALL(Mprobe, source, tag, comm, &message, &status);
  const int64_t bytes = message_bytes(status);
  if (bytes > expected_bytes || (bytes < expected_bytes && payload.handle() != MPI_PACKED)) {
    payload = receiving(type, count, memory, unpacker.size(), bytes);
  }
  STRIDEPACK_CALL(Mrecv, payload.buffer(memory), payload.count(), payload.handle(), &message,
                  MPI_STATUS_IGNORE);
  if (bytes > unpacker.size()) refuse_long_message(status, unpacker.size());
  return deliver(unpacker, payload, status, bytes);
}

Payload copied(const Datatype& type, int64_t count, const ConstMemory& memory) {
  // The packer checks the memory before a buffer is allocated for it.
  Packer packer(type, count, memory);
  Payload payload = Payload::staged(packer.size());
  packer.pack(payload.staging());
  return payload;
}

Payload copied_if_faster(const Datatype& type, int64_t count, const ConstMemory& memory) {
  Payload payload = Payload::fastest(type, count, packed_size(type, count));
  if (payload.staging().empty()) {
    const Packer checked(type, count, memory);
  } else {
    pack(type, count, memory, payload.staging());
  }
  return payload;
}

void start_send(Operation& operation, const ConstMemory& memory, int destination, int tag,
                MPI_Comm comm) {
  const Payload& payload = operation.payload;
  STRIDEPACK_CALL(Isend, payload.buffer(memory), payload.count(), payload.handle(), destination,
                  tag, comm, operation.as_send());
}

}  // namespace

class Request::Pending {
 public:
  Pending(Payload payload, const ConstMemory& memory, int destination, int tag, MPI_Comm comm)
      : operation_(std::move(payload)) {
    start_send(operation_, memory, destination, tag, comm);
  }

  Pending(const Datatype& type, int64_t count, const Memory& memory, int source, int tag,
          MPI_Comm comm)
      : unpacker_(std::in_place, type, count, memory),
        operation_(Payload::fastest(type, count, unpacker_->size())) {
    Payload& payload = operation_.payload;
    if (payload.handle() == MPI_PACKED || !payload.staging().empty() ||
        type.size() == type.true_extent()) {
      payload.make_noncontiguous(memory);
    }
    STRIDEPACK_CALL(Irecv, payload.buffer(memory), payload.count(), payload.handle(), source, tag,
                    comm, operation_.as_receive());
  }

  /// Whether `finish` would return at once.
  bool test() {
    int finished = 0;
    result_ = MPI_Test(&operation_.request, &finished, &status_);
    return finished != 0 || result_ != MPI_SUCCESS;
  }

  Status finish() {
    if (operation_.request != MPI_REQUEST_NULL && result_ == MPI_SUCCESS) {
      result_ = MPI_Wait(&operation_.request, &status_);
    }
    int error_class = MPI_SUCCESS;
    if (result_ != MPI_SUCCESS) MPI_Error_class(result_, &error_class);
    if (error_class != MPI_ERR_TRUNCATE) require_success(result_, "a request");
    if (!unpacker_) return {};
    const int64_t bytes = message_bytes(status_);
    if (error_class == MPI_ERR_TRUNCATE || bytes > unpacker_->size()) {
      refuse_long_message(status_, unpacker_->size());
    }
    return deliver(*unpacker_, operation_.payload, status_, bytes);
  }

 private:
  std::optional<Unpacker> unpacker_;
  Operation operation_;
  MPI_Status status_{};
  int result_ = MPI_SUCCESS;
};

Request::Request() noexcept = default;
Request::Request(std::unique_ptr<Pending> pending) noexcept : pending_(std::move(pending)) {}
Request::Request(Request&& other) noexcept = default;
Request& Request::operator=(Request&& other) noexcept = default;
Request::~Request() = default;

Status Request::wait() {
  if (const std::unique_ptr<Pending> pending = std::move(pending_)) {
    begin_call();
    status_ = pending->finish();
  }
  return status_;
}

bool Request::test() {
  if (!pending_) return true;
  require_running();
  if (!pending_->test()) return false;
  wait();
  return true;
}

std::vector<Status> wait_all(std::span<Request> requests) {
  std::vector<Status> statuses(requests.size());
  std::exception_ptr first_error;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    try {
      statuses[i] = requests[i].wait();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  return statuses;
}

void send(const Datatype& type, int64_t count, const ConstMemory& memory, int destination, int tag,
          MPI_Comm comm) {
  begin_call();
  const Payload payload = copied_if_faster(type, count_for(destination, count), memory);
  STRIDEPACK_CALL(Send, payload.buffer(memory), payload.count(), payload.handle(), destination, tag,
                  comm);
}

Status recv(const Datatype& type, int64_t count, const Memory& memory, int source, int tag,
            MPI_Comm comm) {
  begin_call();
  Unpacker unpacker(type, count_for(source, count), memory);
  return receive(unpacker, type, count, memory, source, tag, comm);
}

Status probe(const Datatype& type, int source, int tag, MPI_Comm comm) {
  begin_call();
  MPI_Status status;
  STRIDEPACK_CALL(Probe, source, tag, comm, &status);
  return announced(type, source, status);
}

std::optional<Status> iprobe(const Datatype& type, int source, int tag, MPI_Comm comm) {
  begin_call();
  int arrived = 0;
  MPI_Status status;
  STRIDEPACK_CALL(Iprobe, source, tag, comm, &arrived, &status);
  if (arrived == 0) return std::nullopt;
  return announced(type, source, status);
}

Status sendrecv(const Datatype& send_type, int64_t send_count, const ConstMemory& send_memory,
                int destination, int send_tag, const Datatype& recv_type, int64_t recv_count,
                const Memory& recv_memory, int source, int recv_tag, MPI_Comm comm) {
  begin_call();
  recv_count = count_for(source, recv_count);
  Unpacker unpacker(recv_type, recv_count, recv_memory);
  // MPI checks the source and the tag before a message has left.
  int arrived = 0;
  STRIDEPACK_CALL(Iprobe, source, recv_tag, comm, &arrived, MPI_STATUS_IGNORE);
  send_count = count_for(destination, send_count);
  Operation sending(copied_if_faster(send_type, send_count, send_memory));
  if (sending.payload.staging().empty() &&
      detail::may_share(send_type, send_count, send_memory, recv_type, recv_count, recv_memory)) {
    sending.payload = copied(send_type, send_count, send_memory);
  }
  start_send(sending, send_memory, destination, send_tag, comm);
  Status status;
  try {
    status = receive(unpacker, recv_type, recv_count, recv_memory, source, recv_tag, comm);
  } catch (...) {
    // The host may still be reading the caller's memory.
    if (sending.payload.staging().empty()) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
    throw;
  }
  STRIDEPACK_CALL(Wait, &sending.request, MPI_STATUS_IGNORE);
  return status;
}

Request isend(const Datatype& type, int64_t count, const ConstMemory& memory, int destination,
              int tag, MPI_Comm comm) {
  begin_call();
  return Request(std::make_unique<Request::Pending>(
      copied(type, count_for(destination, count), memory), memory, destination, tag, comm));
}

Request isend_in_place(const Datatype& type, int64_t count, const ConstMemory& memory,
                       int destination, int tag, MPI_Comm comm) {
  begin_call();
  return Request(std::make_unique<Request::Pending>(
      copied_if_faster(type, count_for(destination, count), memory), memory, destination, tag,
      comm));
}

Request irecv(const Datatype& type, int64_t count, const Memory& memory, int source, int tag,
              MPI_Comm comm) {
  begin_call();
  if (source == MPI_PROC_NULL) return {};
  return Request(std::make_unique<Request::Pending>(type, count, memory, source, tag, comm));
}

}  // namespace stridepack::mpi

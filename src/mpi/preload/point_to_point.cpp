// Sends and receives. A staged call keeps its peer, tag, communicator and size, so the host still
// does all the matching and raises all the errors.
#include <utility>

#include "mpi/host.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/requests.hpp"
#include "mpi/preload/transfer.hpp"

namespace stridepack::mpi::preload {
namespace {

/// The least `MPI_TAG_UB` that the standard allows.
constexpr int surely_valid_tag = 32767;

/// Delivers a blocking receive when it goes out of scope, even if an error handler throws.
class Arrival {
 public:
  Arrival(Stage* stage, MPI_Status* status)
      : stage_(stage), status_(stage != nullptr && status == MPI_STATUS_IGNORE ? &own_ : status) {}
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;
  ~Arrival() {
    if (stage_ != nullptr) stage_->deliver(succeeded_ ? status_ : nullptr);
  }

  /// To pass to the host.
  [[nodiscard]] MPI_Status* status() const { return status_; }

  int note(int result) {
    succeeded_ = result == MPI_SUCCESS;
    return result;
  }

 private:
  Stage* stage_;
  MPI_Status* status_;
  bool succeeded_ = false;
  MPI_Status own_;
};

template <Call call>
int send(decltype(&PMPI_Send) host, const void* buffer, int count, MPI_Datatype type, int peer,
         int tag, MPI_Comm comm) {
  const FreedReceiveCheck check;
  if (surely_left(Role::send, count, type)) return host(buffer, count, type, peer, tag, comm);
  Transfer out(call, Role::send, {buffer, count, type, comm}, peer);
  out.start();
  return out.finish(host(out.buffer(), out.count(), out.type(), peer, tag, comm));
}

int finish_posting(Transfer& transfer, int result, const MPI_Request* request) {
  if (transfer.stage() && result == MPI_SUCCESS) attach(*request, std::move(transfer.stage()));
  return transfer.finish(result);
}

template <Call call>
int post_send(decltype(&PMPI_Isend) host, const void* buffer, int count, MPI_Datatype type,
              int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  if (surely_left(Role::send, count, type))
    return host(buffer, count, type, peer, tag, comm, request);
  Transfer out(call, Role::send, {buffer, count, type, comm}, peer);
  out.start();
  return finish_posting(out, host(out.buffer(), out.count(), out.type(), peer, tag, comm, request),
                        request);
}

int post_receive(void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                 MPI_Request* request) {
  const auto host = STRIDEPACK_HOST(Irecv);
  if (surely_left(Role::receive, count, type))
    return host(buffer, count, type, peer, tag, comm, request);
  Transfer in(Call::irecv, Role::receive, {buffer, count, type, comm}, peer);
  if (!stages_nonblocking_receives) in.decline(Outcome::inexact_receive);
  if (frees_receives.load(std::memory_order_relaxed)) in.decline(Outcome::frees_receives);
  in.start();
  return finish_posting(in, host(in.buffer(), in.count(), in.type(), peer, tag, comm, request),
                        request);
}

/// What MPICH does with a message that is too long, or that ends inside an item, depends on the
/// layout and on the transport. So this waits for the message, narrows `peer` and `tag` to it, and
/// says whether it is neither. With other threads, one of those could take the message first.
bool await_whole_items(const Transfer& in, int& peer, int& tag, MPI_Comm comm) {
  const bool valid = (peer == MPI_ANY_SOURCE || (peer >= 0 && peer < peer_count(comm))) &&
                     (tag == MPI_ANY_TAG || (tag >= 0 && tag <= surely_valid_tag));
  MPI_Status status;
  if (multithreaded || !valid || STRIDEPACK_HOST(Probe)(peer, tag, comm, &status) != MPI_SUCCESS) {
    return false;
  }
  peer = status.MPI_SOURCE;
  tag = status.MPI_TAG;
  int bytes = 0;
  STRIDEPACK_HOST(Get_count)(&status, MPI_BYTE, &bytes);
  return bytes >= 0 && bytes <= in.bytes() && bytes % in.item_bytes() == 0;
}

int receive(void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
            MPI_Status* status) {
  const FreedReceiveCheck check;
  const auto host = STRIDEPACK_HOST(Recv);
  if (surely_left(Role::receive, count, type))
    return host(buffer, count, type, peer, tag, comm, status);
  Transfer in(Call::recv, Role::receive, {buffer, count, type, comm}, peer);
  if (!host_is_open_mpi && in.served() &&
      (status == nullptr || !await_whole_items(in, peer, tag, comm))) {
    in.decline(Outcome::inexact_receive);
  }
  in.start();
  Arrival arrival(in.stage().get(), status);
  return in.finish(
      arrival.note(host(in.buffer(), in.count(), in.type(), peer, tag, comm, arrival.status())));
}

int send_and_receive(const void* send_buffer, int send_count, MPI_Datatype send_type,
                     int destination, int send_tag, void* buffer, int count, MPI_Datatype type,
                     int source, int tag, MPI_Comm comm, MPI_Status* status) {
  const FreedReceiveCheck check;
  const auto host = STRIDEPACK_HOST(Sendrecv);
  if (surely_left(Role::send, send_count, send_type) && surely_left(Role::receive, count, type)) {
    return host(send_buffer, send_count, send_type, destination, send_tag, buffer, count, type,
                source, tag, comm, status);
  }
  Transfer out(Call::sendrecv_out, Role::send, {send_buffer, send_count, send_type, comm},
               destination);
  Transfer in(Call::sendrecv_in, Role::receive, {buffer, count, type, comm}, source);
  if (!host_is_open_mpi) in.decline(Outcome::inexact_receive);
  if (send_buffer == buffer && send_type == type) {
    out.decline(Outcome::erroneous);
    in.decline(Outcome::erroneous);
  }
  out.start();
  in.start();
  Arrival arrival(in.stage().get(), status);
  const int result = host(out.buffer(), out.count(), out.type(), destination, send_tag, in.buffer(),
                          in.count(), in.type(), source, tag, comm, arrival.status());
  return in.finish(out.finish(arrival.note(result)));
}

}  // namespace

STRIDEPACK_WRAP(Send, 6, send<Call::send>)
STRIDEPACK_WRAP(Bsend, 6, send<Call::bsend>)
STRIDEPACK_WRAP(Rsend, 6, send<Call::rsend>)
STRIDEPACK_WRAP(Ssend, 6, send<Call::ssend>)
STRIDEPACK_WRAP(Isend, 7, post_send<Call::isend>)
STRIDEPACK_WRAP(Ibsend, 7, post_send<Call::ibsend>)
STRIDEPACK_WRAP(Irsend, 7, post_send<Call::irsend>)
STRIDEPACK_WRAP(Issend, 7, post_send<Call::issend>)
STRIDEPACK_INTERCEPT(Recv, 7, receive)
STRIDEPACK_INTERCEPT(Irecv, 7, post_receive)
STRIDEPACK_INTERCEPT(Sendrecv, 12, send_and_receive)

}  // namespace stridepack::mpi::preload

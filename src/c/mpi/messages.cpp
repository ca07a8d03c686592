// Sends and receives, for C.
#include <memory>
#include <utility>

#include "c/boundary.hpp"
#include "c/memory.hpp"
#include "stridepack/mpi.h"
#include "stridepack/mpi_messages.hpp"

namespace mpi = stridepack::mpi;
using namespace stridepack::c;

struct stridepack_mpi_request {
  mpi::Request request;
};

namespace {

/// With `MPI_PROC_NULL` the memory is ignored.
template <class CMemory>
auto message_memory(const stridepack_datatype* type, int64_t count, const CMemory& memory,
                    int peer) {
  return peer == MPI_PROC_NULL ? memory_of(CMemory{}) : moved_memory(type_of(type), count, memory);
}

template <class Receive>
stridepack_status report_received(stridepack_mpi_received* received, const Receive& receive) {
  return produce_if_wanted(received, [&]() -> stridepack_mpi_received {
    const mpi::Status status = receive();
    return {status.source, status.tag, status.bytes, counts_for_c(status.counts)};
  });
}

/// The handle is allocated before the message starts.
template <class Start, class CMemory>
stridepack_status new_request(const Start& start, const stridepack_datatype* type, int64_t count,
                              const CMemory& memory, int peer, int tag, MPI_Comm comm,
                              stridepack_mpi_request** result) {
  return produce(result, [&] {
    return new stridepack_mpi_request{
        start(type_of(type), count, message_memory(type, count, memory, peer), peer, tag, comm)};
  });
}

}  // namespace

stridepack_status stridepack_mpi_send(const stridepack_datatype* type, int64_t count,
                                      stridepack_const_memory memory, int destination, int tag,
                                      MPI_Comm comm) {
  return guarded([&] {
    mpi::send(type_of(type), count, message_memory(type, count, memory, destination), destination,
              tag, comm);
  });
}

stridepack_status stridepack_mpi_recv(const stridepack_datatype* type, int64_t count,
                                      stridepack_memory memory, int source, int tag, MPI_Comm comm,
                                      stridepack_mpi_received* received) {
  return report_received(received, [&] {
    return mpi::recv(type_of(type), count, message_memory(type, count, memory, source), source, tag,
                     comm);
  });
}

stridepack_status stridepack_mpi_sendrecv(const stridepack_datatype* send_type, int64_t send_count,
                                          stridepack_const_memory send_memory, int destination,
                                          int send_tag, const stridepack_datatype* recv_type,
                                          int64_t recv_count, stridepack_memory recv_memory,
                                          int source, int recv_tag, MPI_Comm comm,
                                          stridepack_mpi_received* received) {
  return report_received(received, [&] {
    const stridepack::Datatype& sent = type_of(send_type, "send_type");
    const stridepack::Datatype& wanted = type_of(recv_type, "recv_type");
    return mpi::sendrecv(
        sent, send_count, message_memory(send_type, send_count, send_memory, destination),
        destination, send_tag, wanted, recv_count,
        message_memory(recv_type, recv_count, recv_memory, source), source, recv_tag, comm);
  });
}

stridepack_status stridepack_mpi_probe(const stridepack_datatype* type, int source, int tag,
                                       MPI_Comm comm, stridepack_mpi_received* received) {
  return report_received(received, [&] { return mpi::probe(type_of(type), source, tag, comm); });
}

stridepack_status stridepack_mpi_isend(const stridepack_datatype* type, int64_t count,
                                       stridepack_const_memory memory, int destination, int tag,
                                       MPI_Comm comm, stridepack_mpi_request** result) {
  return new_request(mpi::isend, type, count, memory, destination, tag, comm, result);
}

stridepack_status stridepack_mpi_isend_in_place(const stridepack_datatype* type, int64_t count,
                                                stridepack_const_memory memory, int destination,
                                                int tag, MPI_Comm comm,
                                                stridepack_mpi_request** result) {
  return new_request(mpi::isend_in_place, type, count, memory, destination, tag, comm, result);
}

stridepack_status stridepack_mpi_irecv(const stridepack_datatype* type, int64_t count,
                                       stridepack_memory memory, int source, int tag, MPI_Comm comm,
                                       stridepack_mpi_request** result) {
  return new_request(mpi::irecv, type, count, memory, source, tag, comm, result);
}

stridepack_status stridepack_mpi_request_wait(stridepack_mpi_request** request,
                                              stridepack_mpi_received* received) {
  return report_received(received, [&] {
    const std::unique_ptr<stridepack_mpi_request> owned(
        std::exchange(required(request, "request"), nullptr));
    return owned ? owned->request.wait() : mpi::Status();
  });
}

stridepack_status stridepack_mpi_request_test(stridepack_mpi_request* request, bool* result) {
  return produce(result, [&] { return request == nullptr || request->request.test(); });
}

void stridepack_mpi_request_free(stridepack_mpi_request* request) { delete request; }

// Sends and receives.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "mpi/host_types.hpp"
#include "mpi/mock_gpu.hpp"
#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

void every_mode(int length) {
  std::vector<char> attached(2 * (length * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  Field out(length, 1);
  const auto exchange = [&](const auto& send) {
    Field in(length, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), 1, in.type, peer, 0, world, &request);
    catch_up();
    const int result = send();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    note(fmt::format("mode: {}; {} {}", verdict(result), in.hash(), out.hash()));
  };
  for (auto* send : {MPI_Send, MPI_Bsend, MPI_Rsend, MPI_Ssend}) {
    exchange([&] { return send(out.data(), 1, out.type, peer, 0, world); });
  }
  for (auto* post : {MPI_Isend, MPI_Ibsend, MPI_Irsend, MPI_Issend}) {
    exchange([&] {
      MPI_Request request = MPI_REQUEST_NULL;
      post(out.data(), 1, out.type, peer, 0, world, &request);
      return MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &size);
}

/// Empty, short, ending inside an element or inside a stage's tail, exact, and too long.
void every_size(int length) {
  const int room = 4 * length;
  for (const int bytes : {0, 4, 30, room - 4, room - 1, room, room + 4, room + 100000}) {
    // MPICH 5 crashes on such a message if it arrives before its receive.
    if (!open_mpi && MPI_VERSION >= 5 && bytes % sizeof(int) != 0) continue;
    Field out(length + 10000, 3);
    Field in(length, 4);
    if (first) MPI_Send(out.data(), bytes, MPI_BYTE, peer, 1, world);
    if (!first) receive_and_note("size", in, peer, MPI_ANY_TAG);
    MPI_Status status{};
    const int result = MPI_Sendrecv(out.data(), bytes, MPI_BYTE, peer, 2, in.data(), 1, in.type,
                                    peer, 2, world, &status);
    note(fmt::format("size, both ways: {}; {}; {}", verdict(result),
                     describe(status, in.type, result), in.hash()));
  }
  // A staged send must not make the host overrun a plain receive.
  Field out(length, 5);
  Field in(length, 6);
  const int result = MPI_Sendrecv(out.data(), 1, out.type, peer, 3, in.data(), 10, MPI_INT, peer, 3,
                                  world, MPI_STATUS_IGNORE);
  note(fmt::format("plain receive: {}; {}", verdict(result), in.hash()));
}

/// Whether a truncated receive is filled must not depend on what the message holds.
void truncated_patterns() {
  Field out(lengths[1], 13);
  for (const unsigned pattern : {0U, 0xffffffffU, 0xe5d193b7U}) {
    Field in(lengths[0], 14);
    std::ranges::fill(out.cells, static_cast<int>(pattern));
    if (first) MPI_Send(out.data(), 1, out.type, peer, 4, world);
    if (!first) receive_and_note("pattern", in, peer, 4);
  }
}

void wildcards_and_probes(int length) {
  Field out(length, 7);
  Field in(length, 8);
  MPI_Barrier(world);
  if (first) {
    for (const int tag : {5, 6, 7}) MPI_Send(out.data(), 1, out.type, peer, tag, world);
  } else {
    receive_and_note("wildcards", in, MPI_ANY_SOURCE, 5);
    MPI_Status status{};
    MPI_Probe(peer, MPI_ANY_TAG, world, &status);
    note("probe: " + describe(status, in.type));
    receive_and_note("probed", in, peer, status.MPI_TAG);
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Mprobe(peer, MPI_ANY_TAG, world, &message, &status);
    MPI_Mrecv(in.data(), 1, in.type, &message, &status);
    note("matched: " + describe(status, in.type) + in.hash());
  }
  note("to nobody: " + verdict(MPI_Send(out.data(), 1, out.type, MPI_PROC_NULL, 0, world)));
  receive_and_note("from nobody", in, MPI_PROC_NULL, 0);
  MPI_Sendrecv(out.data(), 1, out.type, rank, 8, in.data(), 1, in.type, rank, 8, world,
               MPI_STATUS_IGNORE);
  note("to itself: " + in.hash());
}

void bad_arguments() {
  Field field(lengths[0], 9);
  for (const auto& [other, tag] : {std::pair(ranks, 0), std::pair(peer, -77)}) {
    MPI_Request request = MPI_REQUEST_NULL;
    note(verdict(MPI_Send(field.data(), 1, field.type, other, tag, world)));
    note(verdict(MPI_Isend(field.data(), 1, field.type, other, tag, world, &request)));
    note(verdict(MPI_Irecv(field.data(), 1, field.type, other, tag, world, &request)));
    note(verdict(MPI_Recv(field.data(), 1, field.type, other, tag, world, MPI_STATUS_IGNORE)));
  }
  note(verdict(MPI_Send(field.data(), -1, field.type, peer, 0, world)));
  note(verdict(MPI_Send(field.data(), 1, field.type, peer, 0, MPI_COMM_NULL)));
  note(verdict(MPI_Send(field.data(), 1, MPI_DATATYPE_NULL, peer, 0, world)));
  note("bad arguments: " + field.hash());
}

void throwing_handler() {
  Field out(lengths[1], 10);
  Field in(lengths[0], 11);
  for (const bool blocking : {true, false}) {
    MPI_Send(out.data(), 1, out.type, peer, 9, world);
    throw_on_error = true;
    try {
      MPI_Request request = MPI_REQUEST_NULL;
      if (blocking) MPI_Recv(in.data(), 1, in.type, peer, 9, world, MPI_STATUS_IGNORE);
      if (!blocking) MPI_Irecv(in.data(), 1, in.type, peer, 9, world, &request);
      MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    } catch (const int code) {
      note(fmt::format("thrown: {}; {}", verdict(code), in.hash()));
    }
    throw_on_error = false;
    in = Field(lengths[0], 12);
  }
}

}  // namespace

void receive_and_note(const char* name, Field& in, int source, int tag) {
  MPI_Status status{};
  status.MPI_ERROR = 12345;
  const int result = MPI_Recv(in.data(), 1, in.type, source, tag, world, &status);
  note(fmt::format("{}: {}; {}; error field {}; {}", name, verdict(result),
                   describe(status, in.type, result), result == MPI_SUCCESS ? status.MPI_ERROR : 0,
                   in.hash()));
}

void point_to_point() {
  for (const int length : lengths) {
    every_mode(length);
    every_size(length);
    wildcards_and_probes(length);
  }
  truncated_patterns();
  bad_arguments();
  // MPICH holds a lock while it calls the handler.
  if (open_mpi && waitall_may_fail) throwing_handler();
}

void random_types() {
  support::HostTypes types;
  for (int seed = 0; seed < support::seeds(200); ++seed) {
    support::Random random(seed);
    std::string text;
    MPI_Datatype type = support::committed(types.random(random, 2, text));
    constexpr int count = 16;
    support::Arena out(type, count, random);
    support::Arena in(type, count, random);
    if (!out.usable() || out.packed_size == 0) continue;
    for (int round = 0; round < 5; ++round) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Status status{};
      std::ranges::rotate(out.bytes, out.bytes.begin() + 1 + rank);
      MPI_Isend(out.origin(), count - round % 2, type, peer, 0, world, &request);
      const int result = MPI_Recv(in.origin(), count, type, peer, 0, world, &status);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      note(fmt::format("{}: {}; {}; {}", text, verdict(result), describe(status, MPI_BYTE, result),
                       hash_of(in.bytes.data(), in.bytes.size())));
    }
  }
}

/// Sends from memory that the mock runtime claims, and receives into it.
void gpu_memory() {
  Field device(2 * lengths[0], 70);
  MPI_Datatype type = column(lengths[0]);
  void* runtime = dlopen(std::getenv("MOCK_CUDA"), RTLD_NOW);
  *static_cast<MockGpu*>(dlsym(runtime, "mock_gpu")) = {device.data(),
                                                        device.cells.size() * sizeof(int)};
  int* in = &device.cells[3 * lengths[0]];
  MPI_Sendrecv(device.data(), 1, type, peer, 0, in, 1, type, peer, 0, world, MPI_STATUS_IGNORE);
  const std::vector counts(ranks, 1);
  const std::vector displacements = {0, 4};
  const std::vector types(ranks, type);
  MPI_Alltoallw(device.data(), counts.data(), displacements.data(), types.data(), in, counts.data(),
                displacements.data(), types.data(), world);
  note(device.hash());
}

}  // namespace stridepack::transcript
